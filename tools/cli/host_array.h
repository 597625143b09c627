// A tensor's values in the command's own memory, on their way between a file and a model.
#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <vector>
#include <weft/weft.hpp>

#include "errors.h"

namespace weft::cli {

struct HostArray {
  weft_dtype dtype = WEFT_F32;
  Shape shape;
  std::string bytes;  // row-major, in this machine's byte order

  size_t size() const { return bytes.size() / weft_dtype_size(dtype); }
  // Element `index`. Integers beyond 2^53 are rounded.
  double number(size_t index) const;
  // The same as text, with integers exact.
  std::string text(size_t index) const;
  // "f32[1,3]"
  std::string type() const;

  template <class Element>
  Element get(size_t index) const {
    Element value;
    std::memcpy(&value, bytes.data() + index * sizeof value, sizeof value);
    return value;
  }
  template <class Element>
  void set(size_t index, Element value) {
    std::memcpy(bytes.data() + index * sizeof value, &value, sizeof value);
  }
};

bool is_float(weft_dtype dtype);
// "[1,3]"
std::string shape_text(std::span<const int64_t> shape);
// The position of element `index`, as "[0,2]".
std::string index_text(const Shape& shape, size_t index);
// Fails on a rank or a size that no tensor can have.
size_t byte_size(weft_dtype dtype, const Shape& shape);
HostArray zeros(weft_dtype dtype, const Shape& shape);

HostArray to_array(const Tensor& tensor);
Tensor to_tensor(const Context& context, const HostArray& array);

// Runs library ops on arrays. It has a CPU context of its own, so that preparing an input neither
// builds device programs nor counts towards a model's memory.
class HostOps {
 public:
  HostOps();
  weft_scope* scope() const { return scope_; }
  weft_tensor* constant(const HostArray& array) const;
  // The values of an op's result, or the scope's error.
  HostArray read(weft_tensor* result) { return to_array(scope_.keep(result)); }
  // A serialised ONNX TensorProto. `name`, unless null, receives the name stored in it.
  HostArray parse_onnx(std::string_view bytes, std::string* name = nullptr) const;

 private:
  Context context_;
  Scope scope_;
};

// As weft_cast.
HostArray cast(HostArray array, weft_dtype dtype);
// Floats to floats, and integers to integers; fails on a value outside the range of `dtype`. f64
// and i64 also convert to any other dtype that holds each value exactly.
HostArray convert(HostArray array, weft_dtype dtype);

}  // namespace weft::cli
