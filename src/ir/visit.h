// std::visit for a variant of many kinds. That makes a function, with its unwind table and its
// relocation, for each kind; here the kinds that do the same share their code.
#pragma once

#include <type_traits>
#include <variant>

namespace weft {

template <size_t kIndex = 0, class Visitor, class Variant>
auto visit_kind(Visitor&& visitor, Variant& variant) {
  if constexpr (kIndex + 1 < std::variant_size_v<std::remove_const_t<Variant>>) {
    if (variant.index() != kIndex) return visit_kind<kIndex + 1>(visitor, variant);
  }
  return visitor(std::get<kIndex>(variant));
}

}  // namespace weft
