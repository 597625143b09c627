// A primitive's hash follows from its fields, which structured bindings list. So a field that is
// added cannot be left out, and one that no overload here takes does not compile.
#include <bit>

#include "src/ir/primitive.h"
#include "src/ir/visit.h"
#include "src/os/secret_hash.h"

namespace weft {
namespace {

// An optional is made from the value that it holds.
template <class T>
constexpr bool kIsOptional = false;
template <class T>
constexpr bool kIsOptional<std::optional<T>> = true;

struct AnyField {
  template <class T>
    requires(!kIsOptional<T>)
  operator T() const {
    return T();
  }
};

// A base class counts as one field.
template <class T, class... Fields>
constexpr size_t field_count() {
  if constexpr (requires { T{Fields()..., AnyField()}; }) {
    return field_count<T, Fields..., AnyField>();
  } else {
    return sizeof...(Fields);
  }
}

class FieldHasher {
 public:
  explicit FieldHasher(Hash& hash) : hash_(hash) {}

  template <class T>
  void add(const T& value) {
    if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      hash_.add(static_cast<uint64_t>(value));
    } else if constexpr (std::is_floating_point_v<T>) {
      hash_.add(std::bit_cast<uint64_t>(double{value}));
    } else if constexpr (std::ranges::range<T>) {
      add(std::size(value));
      for (const auto& item : value) add(item);
    } else {
      add_struct<ConvGeometry, PoolGeometry, LrnGeometry, BatchNorm>(value);
    }
  }
  void add(Extent extent) { add_to_hash(hash_, extent); }
  template <class T>
  void add(const std::shared_ptr<T>& shared) {
    add(*shared);
  }
  template <class T>
  void add(const std::optional<T>& optional) {
    add(optional.has_value());
    if (optional) add(*optional);
  }
  template <class... Kinds>
  void add(const std::variant<Kinds...>& variant) {
    add(variant.index());
    visit_kind([this](const auto& held) { this->add(held); }, variant);
  }

  // The model that holds these outlives every key that is made from them.
  void add(const HostFunction& function) { add(reinterpret_cast<uintptr_t>(&function)); }
  void add(const Forest& forest) { add(reinterpret_cast<uintptr_t>(&forest)); }

  // Structured bindings cannot list the fields of both a struct and its base.
  void add(const Conv& op) {
    static_assert(field_count<Conv>() == 4);
    add_all<ConvGeometry>(op, op.epilogue, op.is_fast, op.prologue);
  }
  void add(const ConvBackpropInput& op) {
    static_assert(field_count<ConvBackpropInput>() == 2);
    add_all<ConvGeometry>(op, op.epilogue);
  }
  void add(const QuantizedConv& op) {
    static_assert(field_count<QuantizedConv>() == 5);
    add_all<ConvGeometry>(op, op.range, op.residual, op.zero_point, op.has_factor);
  }
  // Only the instructions in use count.
  void add(const Elementwise& op) {
    static_assert(field_count<Elementwise>() == 2);
    add(op.instructions());
  }

 private:
  template <class... Fields>
  void add_all(const Fields&... fields) {
    (add(fields), ...);
  }

  template <class Base, class... Others, class T>
  void add_struct(const T& value) {
    if constexpr (std::is_base_of_v<Base, T> && !std::is_same_v<Base, T>) {
      static_assert(field_count<T>() == 1);
      add<Base>(value);
    } else if constexpr (sizeof...(Others) > 0) {
      add_struct<Others...>(value);
    } else {
      add_fields(value);
    }
  }

  template <class T>
  void add_fields(const T& value) {
    constexpr size_t kCount = field_count<T>();
    if constexpr (kCount == 1) {
      const auto& [a] = value;
      add_all(a);
    } else if constexpr (kCount == 2) {
      const auto& [a, b] = value;
      add_all(a, b);
    } else if constexpr (kCount == 3) {
      const auto& [a, b, c] = value;
      add_all(a, b, c);
    } else if constexpr (kCount == 4) {
      const auto& [a, b, c, d] = value;
      add_all(a, b, c, d);
    } else if constexpr (kCount == 5) {
      const auto& [a, b, c, d, e] = value;
      add_all(a, b, c, d, e);
    } else if constexpr (kCount == 6) {
      const auto& [a, b, c, d, e, f] = value;
      add_all(a, b, c, d, e, f);
    } else if constexpr (kCount == 7) {
      const auto& [a, b, c, d, e, f, g] = value;
      add_all(a, b, c, d, e, f, g);
    } else {
      static_assert(std::is_empty_v<T>);
    }
  }

  Hash& hash_;
};

}  // namespace

Hash hash_of(const Primitive& op) {
  Hash hash = secret_hash();
  FieldHasher(hash).add(op);
  return hash;
}

}  // namespace weft
