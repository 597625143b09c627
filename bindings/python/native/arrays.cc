#include "arrays.h"

#include <algorithm>

namespace native {
namespace {

// What the capsule of __array_struct__ points to.
struct ArrayInterface {
  enum Flag : uint16_t { kAligned = 0x100, kNotSwapped = 0x200, kWritable = 0x400 };

  int two;
  int rank;
  char kind;
  int element_bytes;
  int flags;
  Py_intptr_t* shape;
  Py_intptr_t* strides;
  void* data;
  PyObject* description;
};

// By weft_dtype. ml_dtypes gives bf16 the kind V.
constexpr char kKinds[] = " fffViuiuiuiub";

weft_dtype dtype_of(const ArrayInterface& array) {
  for (weft_dtype dtype = WEFT_F32; dtype <= WEFT_BOOL; ++dtype) {
    const bool has_size = weft_dtype_size(dtype) == static_cast<size_t>(array.element_bytes);
    if (kKinds[dtype] == array.kind && has_size) return dtype;
  }
  return 0;
}

// `release` is called with the keeper once weft is done with the memory.
Owned<weft_tensor> wrap_array(weft_context* context, PyObject* given, bool is_written,
                              Reference& keeper, void (*release)(void*)) {
  static PyObject* const attribute = PyUnicode_InternFromString("__array_struct__");
  keeper.reset(PyObject_GetAttr(given, attribute));
  const auto* array =
      static_cast<ArrayInterface*>(keeper ? PyCapsule_GetPointer(keeper.get(), nullptr) : nullptr);
  if (array == nullptr) {
    PyErr_Clear();
    return nullptr;
  }
  const int needed = ArrayInterface::kAligned | ArrayInterface::kNotSwapped |
                     (is_written ? ArrayInterface::kWritable : 0);
  const weft_dtype dtype = dtype_of(*array);
  // Other dtypes have the kind V too, so the package checks those before it passes them as bits.
  if (dtype == 0 || (dtype == WEFT_BF16 && release == nullptr) ||
      (array->flags & needed) != needed || array->rank > WEFT_MAX_RANK) {
    return nullptr;
  }
  int64_t shape[WEFT_MAX_RANK];
  int64_t strides[WEFT_MAX_RANK];
  int64_t bytes = array->element_bytes;
  int64_t dense = array->element_bytes;
  for (int axis = array->rank; axis-- > 0; dense *= std::max<int64_t>(shape[axis], 1)) {
    shape[axis] = array->shape[axis];
    strides[axis] = shape[axis] > 1 && array->strides != nullptr ? array->strides[axis] : dense;
    if (strides[axis] < 0 || strides[axis] % array->element_bytes != 0) return nullptr;
    bytes += (shape[axis] - 1) * strides[axis];
  }
  const bool is_empty = std::count(shape, shape + array->rank, 0) > 0;
  weft_wrap_options options;
  weft_wrap_options_init(&options, sizeof options);
  options.read_only = is_written ? 0 : 1;
  options.byte_strides = is_empty ? nullptr : strides;
  options.release = release;
  options.release_data = keeper.get();
  weft_tensor* tensor = nullptr;
  check(weft_tensor_wrap(context, dtype, shape, static_cast<size_t>(array->rank), array->data,
                         is_empty ? 0 : static_cast<size_t>(bytes), &options, &tensor));
  return Owned<weft_tensor>(tensor);
}

// A mapped tensor, which becomes the base of an array.
struct View {
  PyObject base;
  weft_tensor* tensor;
  ArrayInterface array;
  Py_intptr_t shape[WEFT_MAX_RANK];
  Py_intptr_t strides[WEFT_MAX_RANK];
};
PyTypeObject* view_type = nullptr;

void free_view(PyObject* self) {
  const auto* view = reinterpret_cast<View*>(self);
  if (view->array.two != 0) weft_error_release(weft_tensor_unmap(view->tensor, view->array.data));
  weft_tensor_release(view->tensor);
  PyObject_Free(self);
  Py_DECREF(view_type);
}

PyObject* interface_of(PyObject* self, void* /*closure*/) {
  return PyCapsule_New(&reinterpret_cast<View*>(self)->array, nullptr, nullptr);
}

// The two forms of DLPack's capsule.
template <class Managed, auto kImport, auto kExport>
struct Capsule {
  static constexpr bool kIsVersioned = std::is_same_v<Managed, DLManagedTensorVersioned>;
  static constexpr const char* kName = kIsVersioned ? "dltensor_versioned" : "dltensor";
  static constexpr const char* kUsed = kIsVersioned ? "used_dltensor_versioned" : "used_dltensor";

  static Owned<weft_tensor> take(weft_context* context, PyObject* capsule) {
    auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule, kName));
    if (managed == nullptr) throw Raised();
    weft_tensor* tensor = nullptr;
    check(kImport(context, managed, &tensor));
    PyCapsule_SetName(capsule, kUsed);
    return Owned<weft_tensor>(tensor);
  }

  static Reference make(weft_tensor* tensor) {
    Managed* managed = nullptr;
    check(kExport(tensor, &managed));
    PyObject* capsule = PyCapsule_New(managed, kName, [](PyObject* self) {
      if (PyCapsule_IsValid(self, kName) != 0) discard(PyCapsule_GetPointer(self, kName));
    });
    if (capsule == nullptr) discard(managed);
    return own(capsule);
  }

  // Each struct as far as its deleter.
  static void discard(void* managed) {
    struct Versioned {
      uint32_t version[2];
      void* manager;
      void (*deleter)(void*);
    };
    struct Legacy {
      void* data;
      int32_t device_rank_and_dtype[4];
      int64_t* shape_and_strides[2];
      uint64_t offset;
      void* manager;
      void (*deleter)(void*);
    };
    static_cast<std::conditional_t<kIsVersioned, Versioned, Legacy>*>(managed)->deleter(managed);
  }
};
using NewCapsule =
    Capsule<DLManagedTensorVersioned, weft_tensor_from_dlpack, weft_tensor_to_dlpack>;
using OldCapsule =
    Capsule<DLManagedTensor, weft_tensor_from_dlpack_legacy, weft_tensor_to_dlpack_legacy>;

}  // namespace

void add_view_type() {
  static PyGetSetDef attributes[] = {{"__array_struct__", interface_of}, {}};
  static PyType_Slot slots[] = {
      {Py_tp_dealloc, reinterpret_cast<void*>(free_view)}, {Py_tp_getset, attributes}, {}};
  static PyType_Spec spec = {"weft._native.View", sizeof(View), 0,
                             Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
  view_type = reinterpret_cast<PyTypeObject*>(own(PyType_FromSpec(&spec)).release());
}

Owned<weft_tensor> borrow_array(weft_context* context, PyObject* array, bool is_written,
                                Reference& keeper) {
  return wrap_array(context, array, is_written, keeper, nullptr);
}

void* data_of(PyObject* array) {
  const Reference capsule = own(PyObject_GetAttrString(array, "__array_struct__"));
  const auto* found = static_cast<ArrayInterface*>(PyCapsule_GetPointer(capsule.get(), nullptr));
  if (found == nullptr) throw Raised();
  return found->data;
}

Reference array_of(Owned<weft_tensor> tensor, bool is_writable) {
  const Reference base = own(PyType_GenericAlloc(view_type, 0));
  View& view = *reinterpret_cast<View*>(base.get());
  view.tensor = tensor.release();
  void* data = nullptr;
  int64_t strides[WEFT_MAX_RANK];
  check(weft_tensor_map(view.tensor, WEFT_ACCESS_READ, &data, strides));
  const weft_dtype dtype = weft_tensor_dtype(view.tensor);
  const size_t rank = weft_tensor_rank(view.tensor);
  std::copy_n(weft_tensor_shape(view.tensor), rank, view.shape);
  std::copy_n(strides, rank, view.strides);
  view.array = {.two = 2,
                .rank = static_cast<int>(rank),
                .kind = dtype == WEFT_BF16 ? 'u' : kKinds[dtype],
                .element_bytes = static_cast<int>(weft_dtype_size(dtype)),
                .flags = ArrayInterface::kAligned | ArrayInterface::kNotSwapped |
                         (is_writable ? ArrayInterface::kWritable : 0),
                .shape = view.shape,
                .strides = view.strides,
                .data = data};
  PyObject* const convert = dtype == WEFT_BF16 ? hooks.widen_bf16 : hooks.as_array;
  return own(PyObject_CallFunctionObjArgs(convert, base.get(), nullptr));
}

Reference wrap(Arguments arguments) {
  Reference keeper;
  Owned<weft_tensor> tensor =
      wrap_array(object_of<weft_context>(arguments[0]), arguments[1], false, keeper, drop_keeper);
  if (tensor) static_cast<void>(keeper.release());
  return handle_for(std::move(tensor));
}

Reference to_array(Arguments arguments) {
  return array_of(Owned<weft_tensor>(weft_tensor_retain(object_of<weft_tensor>(arguments[0]))),
                  false);
}

Reference describe(Arguments arguments) {
  const weft_tensor* tensor = object_of<weft_tensor>(arguments[0]);
  const auto rank = static_cast<Py_ssize_t>(weft_tensor_rank(tensor));
  const Reference shape = own(PyTuple_New(rank));
  for (Py_ssize_t axis = 0; axis < rank; ++axis) {
    PyTuple_SetItem(shape.get(), axis,
                    own(PyLong_FromLongLong(weft_tensor_shape(tensor)[axis])).release());
  }
  return own(Py_BuildValue("iO", weft_tensor_dtype(tensor), shape.get()));
}

Reference from_dlpack(Arguments arguments) {
  const bool is_versioned = PyCapsule_IsValid(arguments[1], NewCapsule::kName) != 0;
  const auto take = is_versioned ? NewCapsule::take : OldCapsule::take;
  return handle_for(take(object_of<weft_context>(arguments[0]), arguments[1]));
}

Reference to_dlpack(Arguments arguments) {
  const auto make = arguments[1] == Py_True ? NewCapsule::make : OldCapsule::make;
  return make(object_of<weft_tensor>(arguments[0]));
}

}  // namespace native
