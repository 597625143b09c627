// The functions of <weft/dlpack.h>.
#include <weft/dlpack.h>

#include <algorithm>

#include "capi/dlpack_abi.h"
#include "capi/guard.h"
#include "src/runtime/literal.h"

using namespace weft;
using namespace weft::capi;

namespace {

struct DlType {
  weft_dtype dtype;
  dl::TypeCode code;
};

constexpr DlType kDlTypes[] = {
    {WEFT_F16, dl::kFloat},    {WEFT_F32, dl::kFloat},    {WEFT_F64, dl::kFloat},
    {WEFT_BF16, dl::kBfloat},  {WEFT_I8, dl::kInt},       {WEFT_I16, dl::kInt},
    {WEFT_I32, dl::kInt},      {WEFT_I64, dl::kInt},      {WEFT_U8, dl::kUnsigned},
    {WEFT_U16, dl::kUnsigned}, {WEFT_U32, dl::kUnsigned}, {WEFT_U64, dl::kUnsigned},
    {WEFT_BOOL, dl::kBool}};

DType dtype_of_view(const char* op, const dl::View& view) {
  for (const auto [dtype, code] : kDlTypes) {
    if (view.type_code == code && view.bits == 8 * weft_dtype_size(dtype) && view.lanes == 1) {
      return static_cast<DType>(dtype);
    }
  }
  fail(Code::kUnsupported, op, ": source has elements of type code ", int{view.type_code}, " with ",
       int{view.bits}, " bits and ", int{view.lanes}, " lanes, which is no dtype of weft");
}

// Takes `source` over only if it succeeds.
template <class Managed>
weft_tensor* import_view(const char* op, const ContextPtr& context, Managed& source,
                         bool read_only) {
  const dl::View& view = source.view;
  const int32_t kind = view.device_kind;
  if (kind != dl::kCpu && kind != dl::kCudaHost && kind != dl::kRocmHost) {
    fail(Code::kUnsupported, op, ": source is on a device of type ", kind, ", not in host memory");
  }
  if (view.rank < 0) invalid(op, ": source has the rank ", view.rank);
  const auto rank = static_cast<size_t>(view.rank);
  const DType dtype = dtype_of_view(op, view);
  const Dims dims = to_dims(op, "shape", view.shape, rank);
  Dims strides = to_dims(op, "strides", view.strides, view.strides != nullptr ? rank : 0);
  const bool is_empty = std::ranges::count(dims, 0) > 0;
  for (int axis = 0; axis < strides.size(); ++axis) {
    // Where it is never used, libraries leave any value in a stride.
    const bool is_unused = is_empty || dims[axis] == 1;
    strides[axis] = is_unused ? 0 : checked_mul(strides[axis], size_of(dtype), op);
  }
  if (view.byte_offset > PTRDIFF_MAX) invalid(op, ": source has the offset ", view.byte_offset);
  std::byte* data = nullptr;
  if (view.data != nullptr) data = static_cast<std::byte*>(view.data) + view.byte_offset;

  // DLPack does not tell the size of the memory.
  const TensorDesc desc = describe_memory(op, dtype, dims, strides, data, PTRDIFF_MAX);
  const auto buffer = std::make_shared<BorrowedBuffer>(data, byte_range(desc).count);
  Owned<weft_tensor> handle = make_handle<weft_tensor>(context, Tensor{desc, buffer, 0},
                                                       !read_only && !may_alias_itself(desc));
  const auto give_back = [](void* pointer) {
    auto* managed = static_cast<Managed*>(pointer);
    if (managed->deleter != nullptr) managed->deleter(managed);
  };
  buffer->call_when_done(give_back, &source);
  return handle.release();
}

template <class Managed>
struct Exported {
  Managed managed{};
  ContextPtr context;
  Tensor tensor;
};

template <class Managed>
Managed& export_view(const weft_tensor& handle, const Tensor& source, bool copies) {
  auto owner = std::make_unique<Exported<Managed>>();
  owner->context = handle.context;
  owner->tensor = source;
  if (copies) {
    const Engine& engine = handle.engine();
    owner->tensor = copy_as(engine.on_host(), to_host(engine, source),
                            TensorDesc::row_major(source.dtype(), source.dims()));
  }
  const Tensor& tensor = owner->tensor;
  const auto dtype = static_cast<weft_dtype>(tensor.dtype());
  Managed& managed = owner->managed;
  managed.view = {.data = tensor.count() > 0 ? tensor.data() : nullptr,
                  .device_kind = dl::kCpu,
                  .rank = tensor.rank(),
                  .type_code = std::ranges::find(kDlTypes, dtype, &DlType::dtype)->code,
                  .bits = static_cast<uint8_t>(8 * size_of(tensor.dtype())),
                  .lanes = 1,
                  .shape = tensor.dims().begin(),
                  .strides = tensor.desc.strides.begin()};
  managed.deleter = [](Managed* self) {
    std::default_delete<Exported<Managed>>()(static_cast<Exported<Managed>*>(self->owner));
  };
  managed.owner = owner.release();
  return managed;
}

}  // namespace

weft_error* weft_tensor_from_dlpack(weft_context* context, DLManagedTensorVersioned* source,
                                    weft_tensor** tensor) {
  return guard([&] {
    const char* op = "tensor_from_dlpack";
    weft_tensor*& result = output(op, "tensor", tensor);
    require_part("dlpack");
    const ContextPtr& owner = require(op, "context", context).context;
    dl::Versioned& managed = require(op, "source", reinterpret_cast<dl::Versioned*>(source));
    if (managed.major_version != dl::kMajorVersion) {
      fail(Code::kUnsupported, op, ": source is of DLPack ", managed.major_version, ".",
           managed.minor_version, ", but weft reads version ", dl::kMajorVersion);
    }
    result = import_view(op, owner, managed, (managed.flags & dl::kReadOnly) != 0);
  });
}

weft_error* weft_tensor_from_dlpack_legacy(weft_context* context, DLManagedTensor* source,
                                           weft_tensor** tensor) {
  return guard([&] {
    const char* op = "tensor_from_dlpack_legacy";
    weft_tensor*& result = output(op, "tensor", tensor);
    require_part("dlpack");
    const ContextPtr& owner = require(op, "context", context).context;
    dl::Legacy& managed = require(op, "source", reinterpret_cast<dl::Legacy*>(source));
    result = import_view(op, owner, managed, false);
  });
}

weft_error* weft_tensor_to_dlpack(weft_tensor* tensor, DLManagedTensorVersioned** result) {
  return guard([&] {
    const char* op = "tensor_to_dlpack";
    DLManagedTensorVersioned*& exported = output(op, "result", result);
    require_part("dlpack");
    const Tensor& source = data_of(op, "tensor", tensor);
    const bool copies = !source.buffer->on_host();
    auto& managed = export_view<dl::Versioned>(*tensor, source, copies);
    managed.major_version = dl::kMajorVersion;
    if (!tensor->is_writable) managed.flags = dl::kReadOnly;
    if (copies) managed.flags = dl::kIsCopy;
    exported = reinterpret_cast<DLManagedTensorVersioned*>(&managed);
  });
}

weft_error* weft_tensor_to_dlpack_legacy(weft_tensor* tensor, DLManagedTensor** result) {
  return guard([&] {
    const char* op = "tensor_to_dlpack_legacy";
    DLManagedTensor*& exported = output(op, "result", result);
    require_part("dlpack");
    const Tensor& source = data_of(op, "tensor", tensor);
    const bool copies = !source.buffer->on_host() || !tensor->is_writable;
    exported =
        reinterpret_cast<DLManagedTensor*>(&export_view<dl::Legacy>(*tensor, source, copies));
  });
}
