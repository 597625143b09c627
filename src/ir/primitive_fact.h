// Asks a Primitive for a member that only some of its structs have:
//
//   WEFT_FACT(op, flops(inputs, output)).value_or(0)
//
// Unlike std::visit, this makes no code for the structs that lack the member.
#pragma once

#include <optional>
#include <type_traits>

#include "src/ir/primitive.h"

// Gives an optional of the member's value, empty if `op` has no such member.
#define WEFT_FACT(op, ...) \
  ::weft::fact_of(op, [&](auto& held) -> decltype(held.__VA_ARGS__) { return held.__VA_ARGS__; })

namespace weft {

template <size_t kIndex = 0, class Variant, class Ask>
auto fact_of(Variant& op, const Ask& ask) {
  if constexpr (kIndex == std::variant_size_v<Primitive>) {
    return std::nullopt;
  } else if constexpr (!requires { ask(std::get<kIndex>(op)); }) {
    return fact_of<kIndex + 1>(op, ask);
  } else {
    using Fact = std::optional<std::decay_t<decltype(ask(std::get<kIndex>(op)))>>;
    if (auto* held = std::get_if<kIndex>(&op)) return Fact(ask(*held));
    return Fact(fact_of<kIndex + 1>(op, ask));
  }
}

}  // namespace weft
