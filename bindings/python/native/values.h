// Numbers, text, lists and structs, between Python and C.
#pragma once

#include <algorithm>
#include <cstring>
#include <limits>
#include <utility>
#include <vector>

#include "arrays.h"
#include "structs.h"

namespace native {

// Reads Python's values, and keeps alive what the results point to.
class Reader {
 public:
  template <std::integral T>
  void read(PyObject* object, T& value) {
    const Reference whole = own(PyNumber_Index(object));
    const auto store = [&](auto wide) {
      if (PyErr_Occurred() != nullptr) throw Raised();
      if (!std::in_range<T>(wide)) raise(PyExc_OverflowError, "an integer is out of range");
      value = static_cast<T>(wide);
    };
    std::is_signed_v<T> ? store(PyLong_AsLongLong(whole.get()))
                        : store(PyLong_AsUnsignedLongLong(whole.get()));
  }

  template <std::floating_point T>
  void read(PyObject* object, T& value) {
    value = static_cast<T>(PyFloat_AsDouble(object));
    if (PyErr_Occurred() != nullptr) throw Raised();
  }

  // From str, bytes or None.
  void read(PyObject* object, const char*& text) {
    text = nullptr;
    if (object == Py_None) return;
    Reference bytes = PyUnicode_Check(object)
                          ? own(PyUnicode_AsEncodedString(object, "utf-8", "surrogateescape"))
                          : share(object);
    char* characters = nullptr;
    if (PyBytes_AsStringAndSize(bytes.get(), &characters, nullptr) != 0) throw Raised();
    text = characters;
    objects_.push_back(std::move(bytes));
  }

  // From (dtype, shape, a dense array or None). weft refuses a shape with too many axes.
  void read(PyObject* object, weft_operand& operand) {
    PyObject* shape = nullptr;
    PyObject* array = nullptr;
    if (PyArg_ParseTuple(object, "iOO", &operand.dtype, &shape, &array) == 0) throw Raised();
    const int64_t* extents = nullptr;
    read(shape, extents);
    operand.rank = length_of<int32_t>(shape);
    std::copy_n(extents, std::min(operand.rank, WEFT_MAX_RANK), operand.shape);
    operand.data = array != Py_None ? data_of(array) : nullptr;
  }

  // From (name, type, a list of values).
  void read(PyObject* object, weft_attribute& attribute) {
    PyObject* name = nullptr;
    PyObject* list = nullptr;
    if (PyArg_ParseTuple(object, "OiO", &name, &attribute.type, &list) == 0) throw Raised();
    read(name, attribute.name);
    attribute.values = attribute_values(attribute.type, list);
    attribute.count = length_of<uint32_t>(list);
  }

  template <class T>
    requires Object<std::remove_const_t<T>>
  void read(PyObject* object, T*& handle) {
    using Plain = std::remove_const_t<T>;
    handle = object_of<Plain>(object);
    if constexpr (std::is_same_v<Plain, weft_scope> || std::is_same_v<Plain, weft_session>) {
      keep(std::make_shared<Turn>(handle_of(object, release<Plain>)));
    }
  }

  // From a sequence or None.
  template <class T>
    requires(std::is_scalar_v<T> || std::is_same_v<T, weft_operand> ||
             std::is_same_v<T, weft_attribute>)
  void read(PyObject* object, const T*& first) {
    first = nullptr;
    if (object == Py_None) return;
    PyObject* const items = objects_.emplace_back(own(PySequence_Tuple(object))).get();
    const auto count = static_cast<size_t>(PyTuple_Size(items));
    T* const values = keep(std::make_shared<std::vector<T>>(count + 1))->data();
    for (size_t i = 0; i < count; ++i)
      read(PyTuple_GetItem(items, static_cast<Py_ssize_t>(i)), values[i]);
    first = values;
  }

  // From a dict.
  template <class T>
    requires requires(T& options) { set_defaults(options); }
  void read(PyObject* object, const T*& result) {
    T& options = *keep(std::make_shared<T>());
    set_defaults(options);
    visit_fields(options, [&](const char* name, auto& field) {
      if (PyObject* given = PyDict_GetItemString(object, name)) read_field(name, given, field);
    });
    result = &options;
  }

 private:
  template <class T>
  static T length_of(PyObject* sequence) {
    const Py_ssize_t length = PySequence_Size(sequence);
    if (length < 0) throw Raised();
    if (!std::in_range<T>(length)) raise(PyExc_OverflowError, "a list is too long");
    return static_cast<T>(length);
  }

  template <class T>
  const void* items_of(PyObject* list) {
    const T* first = nullptr;
    read(list, first);
    return static_cast<const void*>(first);
  }

  const void* attribute_values(weft_attribute_type type, PyObject* list) {
    switch (type) {
      case WEFT_ATTRIBUTE_FLOAT:
      case WEFT_ATTRIBUTE_FLOATS: return items_of<float>(list);
      case WEFT_ATTRIBUTE_INT:
      case WEFT_ATTRIBUTE_INTS: return items_of<int64_t>(list);
      case WEFT_ATTRIBUTE_TENSOR: return items_of<weft_operand>(list);
      default: return items_of<const char*>(list);
    }
  }

  template <class T>
  T* keep(std::shared_ptr<T> value) {
    return static_cast<T*>(values_.emplace_back(std::move(value)).get());
  }

  template <class T>
  void read_field(const char* /*name*/, PyObject* object, T& field) {
    read(object, field);
  }

  template <class T, size_t kCount>
  void read_field(const char* name, PyObject* object, T (&field)[kCount]) {
    if (PySequence_Size(object) != static_cast<Py_ssize_t>(kCount)) {
      PyErr_Clear();
      PyErr_Format(PyExc_ValueError, "%s must be %zu numbers, but is %R", name, kCount, object);
      throw Raised();
    }
    for (size_t i = 0; i < kCount; ++i) {
      read(own(PySequence_GetItem(object, static_cast<Py_ssize_t>(i))).get(), field[i]);
    }
  }

  std::vector<Reference> objects_;
  std::vector<std::shared_ptr<void>> values_;
};

template <std::integral T>
Reference to_python(T value) {
  if constexpr (std::is_signed_v<T>)
    return own(PyLong_FromLongLong(value));
  else
    return own(PyLong_FromUnsignedLongLong(value));
}

inline Reference to_python(double value) { return own(PyFloat_FromDouble(value)); }

// A model's names may be any bytes.
inline Reference to_python(const char* text) {
  if (text == nullptr) return share(Py_None);
  return own(
      PyUnicode_DecodeUTF8(text, static_cast<Py_ssize_t>(std::strlen(text)), "surrogateescape"));
}

inline void append(const Reference& list, const Reference& item) {
  if (PyList_Append(list.get(), item.get()) != 0) throw Raised();
}

template <class T, size_t kCount>
  requires(!std::is_same_v<T, char>)
Reference to_python(const T (&values)[kCount]) {
  Reference list = own(PyList_New(0));
  for (const T& value : values) append(list, to_python(value));
  return list;
}

template <class T>
  requires std::is_class_v<T>
Reference to_python(T& info) {
  Reference dict = own(PyDict_New());
  visit_fields(info, [&](const char* name, const auto& field) {
    if (PyDict_SetItemString(dict.get(), name, to_python(field).get()) != 0) throw Raised();
  });
  return dict;
}

}  // namespace native
