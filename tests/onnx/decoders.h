// Small decoders with random weights, in the styles that exporters write.
#pragma once

#include "tests/onnx/onnx_writer.h"

namespace weft_test {

enum class DecoderStyle : uint8_t {
  kOptimum,    // Concat caches, and a causal mask that is built from shapes
  kHalfCache,  // the same with an f16 cache
  kPooling,    // the same, but something besides attention reads the whole cache
  kMerged,     // Optimum's encoder-decoder: an If, a cross-attention cache and a position bias
  kBuilder,    // GroupQueryAttention; its second layer has a window, and the head size is open
};
constexpr DecoderStyle kDecoderStyles[] = {DecoderStyle::kOptimum, DecoderStyle::kHalfCache,
                                           DecoderStyle::kPooling, DecoderStyle::kMerged,
                                           DecoderStyle::kBuilder};

// The inputs are `input_ids`, `pick`, those named here, and then each `past`. The outputs are the
// logits, and then each `present`. Unless the scalar `pick` is 0, the very last step fails.
struct DecoderFile {
  static constexpr int64_t kVocabulary = 11;
  static constexpr int64_t kHeads = 2;
  static constexpr int64_t kHeadSize = 8;
  static constexpr int64_t kWidth = kHeads * kHeadSize;  // also of the logits
  static constexpr int64_t kMaxPositions = 100;

  std::string bytes;
  Names other_inputs;
  size_t cache_parts = 0;
  weft_dtype cache_dtype = WEFT_F32;
};
DecoderFile decoder_file(DecoderStyle style);

}  // namespace weft_test
