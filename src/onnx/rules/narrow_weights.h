// What DequantizeLinear shares with ONNX Runtime's ops on narrow weights.
#pragma once

#include "src/ops/common.h"

namespace weft::onnx {

// The f32 values of i8 or u8 codes, or of the narrower ones that those stand for. Scales and any
// zero points have their shape, but for one for each `block` along `axis`.
Value decode_blocks(Builder& b, const Value& codes, const Value& scales, const Value& zeros,
                    int axis, int64_t block);

}  // namespace weft::onnx
