// Tensors of more axes than kernels take. Video and patch models make them for a moment, between a
// reshape and a transpose. Such a value is its flat elements with its extents; see Items.
#pragma once

#include <string>

#include "src/onnx/node.h"

namespace weft::onnx {

inline constexpr size_t kMaxInnerRank = 32;

// These take and give tensors of any rank up to that.
Ints extents_of(const Value& x);
// One extent may be -1, to be inferred.
Value reshape_any(Builder& b, const Value& x, Ints extents);
Value transpose_any(Builder& b, const Value& x, const Ints& permutation);
// Applies an op whose inputs broadcast, after merging the neighbouring axes that broadcast alike.
void replay_merged(const ReplayFn& replay, Builder& b, Inputs in, Outputs out);

// Unchecked: a tensor's extents cannot overflow.
int64_t product_of(std::span<const int64_t> extents);
// As in [1,2].
std::string list_text(const Ints& values);

}  // namespace weft::onnx
