// weft::Array<T>: a tensor whose element type is known at compile time.
//
// It is a Tensor, so ops and models take it, and a recorded op keeps a snapshot of it as a constant
// of the graph. Values come and go in logical row-major order; the layout only says where they lie.
#ifndef WEFT_CPP_ARRAY_HPP_
#define WEFT_CPP_ARRAY_HPP_

#include <cstring>
#include <exception>
#include <initializer_list>

#include "tensor.hpp"

namespace weft {
inline namespace v1 {

// Values in braces, nested to any depth: 7 has rank 0, {7} rank 1, and {{}, {}} shape [2,0].
template <class T>
class Nested {
 public:
  Nested() : shape_{0} {}
  Nested(T value) : values_{value} {}
  Nested(std::initializer_list<Nested> items) {
    if (items.size() != 0) shape_ = items.begin()->shape_;
    for (const Nested& item : items) {
      if (item.shape_ != shape_) {
        detail::invalid("array: a ragged list holds items of shapes " + text(shape_) + " and " +
                        text(item.shape_));
      }
      values_.insert(values_.end(), item.values_.begin(), item.values_.end());
    }
    shape_.insert(shape_.begin(), static_cast<int64_t>(items.size()));
  }

 private:
  template <class>
  friend class Array;

  static std::string text(const Shape& shape) {
    std::string list;
    for (const int64_t extent : shape) list += (list.empty() ? "" : ",") + std::to_string(extent);
    return "[" + list + "]";
  }

  Shape shape_;
  std::vector<T> values_;
};

// Copies share their elements, as all handles do; relayout() makes an independent array.
template <class T>
class Array : public Tensor {
 public:
  Array(const Context& context, const Nested<T>& values, const Layout& layout = {})
      : Array(from_values(context, values.shape_, values.values_, layout)) {}

  // The routine behind every way to make an array.
  static Array from_values(const Context& context, const Shape& shape, const std::vector<T>& values,
                           const Layout& layout = {}) {
    const auto& flat = stored(values);
    const T none{};  // with a null address, an empty list would ask for zeros
    const void* data = flat.empty() ? static_cast<const void*>(&none) : flat.data();
    const size_t bytes = flat.size() * sizeof flat[0];
    return from_tensor(context, create(context, dtype_of<T>(), shape, data, bytes, layout));
  }
  static Array zeros(const Context& context, const Shape& shape, const Layout& layout = {}) {
    return from_tensor(context, create(context, dtype_of<T>(), shape, nullptr, 0, layout));
  }
  // The same tensor, which must hold T. An op's result stays read-only.
  static Array from_tensor(const Context& context, const Tensor& tensor) {
    Array array;
    array.context_ = context;
    static_cast<Tensor&>(array) = tensor;
    array.require_dtype(dtype_of<T>());
    return array;
  }

  std::vector<T> values() const { return to_vector<T>(); }
  T at(const Index& index) const {
    T value{};
    check(weft_tensor_get(get(), index.data(), index.size(), dtype_of<T>(), &value));
    return value;
  }
  template <class... Positions>
  T operator()(Positions... positions) const {
    return at(Index{static_cast<int64_t>(positions)...});
  }
  void set(const Index& index, T value) {
    check(weft_tensor_set(get(), index.data(), index.size(), dtype_of<T>(), &value));
  }

  // Replace every element, and keep shape and layout.
  void refill(const Nested<T>& nested) {
    if (nested.shape_ != shape()) {
      detail::invalid("array: cannot refill shape " + Nested<T>::text(shape()) + " from shape " +
                      Nested<T>::text(nested.shape_));
    }
    refill_values(nested.values_);
  }
  void refill_values(const std::vector<T>& list) {
    const auto& flat = stored(list);
    write(flat.data(), flat.size() * sizeof flat[0]);
  }

  // Calls visitor(index, value) for each element, in row-major order.
  template <class Visitor>
  void visit(Visitor&& visitor) const {
    Visit<Visitor> state{visitor, {}, nullptr};
    check(weft_tensor_visit(get(), Visit<Visitor>::step, &state));
    if (state.thrown) std::rethrow_exception(state.thrown);
  }

  // A writable copy in another layout.
  Array relayout(const Layout& minor_to_major) const {
    return from_values(context_, shape(), values(), minor_to_major);
  }

 private:
  template <class Visitor>
  struct Visit {
    Visitor& visitor;
    Index index;
    std::exception_ptr thrown;  // an exception may not cross the C library

    static int step(void* user_data, const int64_t* position, size_t axes, const void* element) {
      Visit& self = *static_cast<Visit*>(user_data);
      try {
        T value;
        std::memcpy(&value, element, sizeof value);
        self.index.assign(position, position + axes);
        self.visitor(std::as_const(self.index), value);
        return 0;
      } catch (...) {
        self.thrown = std::current_exception();
        return 1;
      }
    }
  };

  Array() = default;

  // std::vector<bool> packs bits, where a tensor wants bytes.
  static decltype(auto) stored(const std::vector<T>& list) {
    if constexpr (std::is_same_v<T, bool>) {
      return std::vector<uint8_t>(list.begin(), list.end());
    } else {
      return (list);
    }
  }

  Context context_;
};

template <class T>
Array<T> array_2d(const Context& context, int64_t n0, int64_t n1, const std::vector<T>& values,
                  const Layout& layout = {}) {
  return Array<T>::from_values(context, {n0, n1}, values, layout);
}

template <class T>
Array<T> array_3d(const Context& context, int64_t n0, int64_t n1, int64_t n2,
                  const std::vector<T>& values, const Layout& layout = {}) {
  return Array<T>::from_values(context, {n0, n1, n2}, values, layout);
}

template <class T>
Array<T> array_4d(const Context& context, int64_t n0, int64_t n1, int64_t n2, int64_t n3,
                  const std::vector<T>& values, const Layout& layout = {}) {
  return Array<T>::from_values(context, {n0, n1, n2, n3}, values, layout);
}

}  // namespace v1
}  // namespace weft

#endif  // WEFT_CPP_ARRAY_HPP_
