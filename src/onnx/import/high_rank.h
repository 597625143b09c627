// Tensors of more axes than kernels take. Video and patch models make them for a moment, between a
// reshape and a transpose. Such a value is its flat elements with its extents; see Items.
#pragma once

#include <string>

#include "src/onnx/import/node.h"

namespace weft::onnx {

inline constexpr size_t kMaxInnerRank = 32;

// These take and give tensors of any rank up to that.
Extents extents_of(const Value& x);
// One extent may be -1, to be inferred.
Value reshape_any(Builder& b, const Value& x, const Extents& wanted);
Value transpose_any(Builder& b, const Value& x, const Ints& permutation);
// Applies an op whose inputs broadcast, after merging the neighbouring axes that broadcast alike.
void replay_merged(const ReplayFn& replay, Builder& b, Inputs in, Outputs out);

// Unchecked: a tensor's extents cannot overflow.
Extent product_of(std::span<const Extent> extents);
// As in [1,2].
template <class Numbers>
std::string list_text(const Numbers& values) {
  std::string text;
  for (const auto value : values) text += cat(text.empty() ? "" : ",", value);
  return '[' + text + ']';
}

}  // namespace weft::onnx
