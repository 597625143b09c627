// The C++ wrapper's tensors, ragged batches and scopes.
#ifndef WEFT_CPP_TENSOR_HPP_
#define WEFT_CPP_TENSOR_HPP_

#include <iosfwd>
#include <type_traits>

#include "context.hpp"

namespace weft {
inline namespace v1 {

using Shape = std::vector<int64_t>;
using Index = std::vector<int64_t>;
// The axes from the fastest-varying in memory to the slowest. Empty means row-major.
using Layout = std::vector<int32_t>;

// Elements of the 16-bit float dtypes. weft_cast converts them.
struct Float16 {
  uint16_t bits;
};
struct BFloat16 {
  uint16_t bits;
};

template <class T>
constexpr weft_dtype dtype_of() {
  if constexpr (std::is_same_v<T, bool>) {
    return WEFT_BOOL;
  } else if constexpr (std::is_same_v<T, float>) {
    return WEFT_F32;
  } else if constexpr (std::is_same_v<T, double>) {
    return WEFT_F64;
  } else if constexpr (std::is_same_v<T, Float16>) {
    return WEFT_F16;
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return WEFT_BF16;
  } else {
    static_assert(std::is_integral_v<T> && sizeof(T) <= 8, "no weft dtype holds this type");
    constexpr bool kSigned = std::is_signed_v<T>;
    if (sizeof(T) == 1) return kSigned ? WEFT_I8 : WEFT_U8;
    if (sizeof(T) == 2) return kSigned ? WEFT_I16 : WEFT_U16;
    if (sizeof(T) == 4) return kSigned ? WEFT_I32 : WEFT_U32;
    return kSigned ? WEFT_I64 : WEFT_U64;
  }
}

namespace detail {

// A list for a C function that reads `rank` entries, or takes NULL for the default.
template <class T>
const T* per_axis(const std::vector<T>& list, size_t rank, const char* what) {
  if (list.empty()) return nullptr;
  if (list.size() != rank) {
    invalid(std::string(what) + " has " + std::to_string(list.size()) +
            " entries, but the rank is " + std::to_string(rank));
  }
  return list.data();
}

}  // namespace detail

class Tensor : public Handle<Tensor, weft_tensor, weft_tensor_retain, weft_tensor_release> {
 public:
  // `data` is in logical row-major order whatever the layout. Without it the tensor holds zeros.
  static Tensor create(const Context& context, weft_dtype dtype, const Shape& shape,
                       const void* data = nullptr, size_t bytes = 0, const Layout& layout = {}) {
    const int32_t* axes = detail::per_axis(layout, shape.size(), "tensor: the layout");
    Tensor tensor;
    check(weft_tensor_create_with_layout(context, dtype, shape.data(), shape.size(), axes, data,
                                         bytes, tensor.put()));
    return tensor;
  }
  // Borrows the caller's memory.
  static Tensor wrap(const Context& context, weft_dtype dtype, const Shape& shape, void* data,
                     size_t bytes, const weft_wrap_options& options = wrap_options()) {
    Tensor tensor;
    check(weft_tensor_wrap(context, dtype, shape.data(), shape.size(), data, bytes, &options,
                           tensor.put()));
    return tensor;
  }

  weft_dtype dtype() const { return weft_tensor_dtype(get()); }
  size_t rank() const { return weft_tensor_rank(get()); }
  Shape shape() const { return {weft_tensor_shape(get()), weft_tensor_shape(get()) + rank()}; }
  int64_t element_count() const { return weft_tensor_element_count(get()); }
  size_t byte_size() const { return weft_tensor_byte_size(get()); }
  bool is_symbolic() const { return weft_tensor_is_symbolic(get()) != 0; }
  Layout layout() const {
    Layout axes(rank());
    check(weft_tensor_layout(get(), axes.data(), axes.size()));
    return axes;
  }

  void read(void* data, size_t bytes) const { check(weft_tensor_read(get(), data, bytes)); }
  void write(const void* data, size_t bytes) { check(weft_tensor_write(get(), data, bytes)); }
  // All elements in logical row-major order. T must be the tensor's element type.
  template <class T>
  std::vector<T> to_vector() const {
    require_dtype(dtype_of<T>());
    using Stored = std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>;
    std::vector<Stored> values(byte_size() / sizeof(Stored));
    read(values.data(), byte_size());
    if constexpr (std::is_same_v<T, bool>) {
      return {values.begin(), values.end()};
    } else {
      return values;
    }
  }

  // Like ==, it looks at dtype, shape and bits, and not at the layout.
  uint64_t hash() const {
    uint64_t value = 0;
    check(weft_tensor_hash(get(), &value));
    return value;
  }
  std::string to_string(uint32_t flags = 0) const {
    weft_string* text = nullptr;
    check(weft_tensor_format(get(), flags, &text));
    return take_string(text);
  }

  friend bool operator==(const Tensor& a, const Tensor& b) {
    int equal = 0;
    check(weft_tensor_equal(a, b, &equal));
    return equal != 0;
  }
  friend bool operator!=(const Tensor& a, const Tensor& b) { return !(a == b); }
  template <class Traits>
  friend std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out,
                                                      const Tensor& tensor) {
    return out << tensor.to_string();
  }

 protected:
  void require_dtype(weft_dtype wanted) const {
    if (dtype() == wanted) return;
    const std::string actual = get() == nullptr ? "null" : weft_dtype_name(dtype());
    detail::invalid("tensor: accessed as " + std::string(weft_dtype_name(wanted)) + ", but it is " +
                    actual);
  }
};

// A tensor's memory, mapped for as long as this object lives.
class Mapping {
 public:
  Mapping(Tensor tensor, weft_access access)
      : tensor_(std::move(tensor)), byte_strides_(tensor_.rank()) {
    check(weft_tensor_map(tensor_, access, &data_, byte_strides_.data()));
  }
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() {
    if (mapped_) weft_error_release(weft_tensor_unmap(tensor_, data_));
  }

  void* data() const { return data_; }
  const std::vector<int64_t>& byte_strides() const { return byte_strides_; }
  // Unmaps early, and throws a device's error, which the destructor has to drop.
  void unmap() {
    if (std::exchange(mapped_, false)) check(weft_tensor_unmap(tensor_, data_));
  }

 private:
  Tensor tensor_;
  std::vector<int64_t> byte_strides_;
  void* data_ = nullptr;
  bool mapped_ = true;
};

namespace detail {

inline std::vector<weft_tensor*> pointers(const std::vector<Tensor>& tensors) {
  return {tensors.begin(), tensors.end()};
}

}  // namespace detail

class Batch : public Handle<Batch, weft_batch, weft_batch_retain, weft_batch_release> {
 public:
  Batch() = default;
  Batch(const Context& context, const std::vector<Tensor>& samples, const char* axes = nullptr) {
    check(
        weft_batch_create(context, detail::pointers(samples).data(), samples.size(), axes, put()));
  }

  size_t size() const { return weft_batch_size(get()); }
  const char* layout() const { return weft_batch_layout(get()); }
  Tensor sample(size_t index) const {
    if (index >= size()) {
      detail::invalid("batch: no sample " + std::to_string(index) + " among " +
                      std::to_string(size()));
    }
    return Tensor::retain(weft_batch_sample(get(), index));
  }

  // Runs a batch op of weft.h, given the arguments between its batch and its result:
  // batch.call(weft_batch_crop, windows, count).
  template <class Op, class... Args>
  Batch call(Op op, const Args&... args) const {
    Batch result;
    check(op(get(), args..., result.put()));
    return result;
  }
  Tensor stack(const char* axes = nullptr) const {
    Tensor result;
    check(weft_batch_stack(get(), axes, result.put()));
    return result;
  }
};

class Scope : public Handle<Scope, weft_scope, weft_scope_retain, weft_scope_release> {
 public:
  Scope() = default;
  explicit Scope(const Context& context) { check(weft_scope_create(context, put())); }

  // Runs or records an op of weft.h, given the arguments after its scope:
  // scope.call(weft_binary, WEFT_ADD, a, b). After it throws, reset() the scope.
  template <class Op, class... Args>
  Tensor call(Op op, const Args&... args) {
    return keep(op(get(), args...));
  }
  // Retains the result of C calls on this scope, or throws the first error that they met.
  Tensor keep(weft_tensor* result) {
    check(weft_scope_error(get()));
    if (result == nullptr) detail::invalid("scope: the scope or the result is null");
    return Tensor::retain(result);
  }
  // A model's input. An axis with a name is dynamic; nullptr names none.
  Tensor input(const std::string& name, weft_dtype dtype, const Shape& shape,
               const std::vector<const char*>& dim_names = {}) {
    const char* const* names = detail::per_axis(dim_names, shape.size(), "input: dim_names");
    return call(weft_input, name.c_str(), dtype, shape.data(), names, shape.size());
  }
  void reset() { weft_scope_reset(get()); }
};

}  // namespace v1
}  // namespace weft

#endif  // WEFT_CPP_TENSOR_HPP_
