// The hot loops of the 8-bit convolution.
//
// Sums are made of 32-bit words. One word of an image, in every lane, meets a vector of words of
// weights, and each lane adds up the products within its word. A word holds four bytes where the
// CPU can multiply those exactly, and otherwise two 16-bit values, whose products cannot saturate.
// Arm's matrix multiply takes words of eight bytes.
// A depthwise 3x3 window has a word for each of its columns, where there are quads. Other depthwise
// sums use f32, which is exact for so few taps.
#pragma once

#include <cstddef>
#include <cstdint>

#include "src/cpu/kernels.h"

namespace weft::cpu::integer {

inline constexpr int kMaxPanelVectors = 4;
inline constexpr int64_t kMaxLanes = 16;
inline constexpr int64_t kTilePixels = 6;
// The sums of a block stay in the first-level cache.
inline constexpr int64_t kBlockPixels = 9 * kTilePixels;

enum class Word : uint8_t {
  kPair,          // i16 by i16; the zero point is taken off the image first
  kPartedPair,    // the same, and a vector of weights has its first halves before the second ones
  kUnsignedQuad,  // u8 by i8
  kBoundedQuad,   // the same, with the weights of excess.h
  kSignedQuad,    // i8 by i8
  kSignedOctet,
  kFloat,  // each lane has a channel of its own
};

constexpr int64_t bytes_of(Word word) { return word == Word::kSignedOctet ? 8 : 4; }
constexpr bool holds_signed_bytes(Word word) {
  return word == Word::kSignedQuad || word == Word::kSignedOctet;
}
constexpr bool holds_bytes(Word word) {
  return word == Word::kUnsignedQuad || word == Word::kBoundedQuad || holds_signed_bytes(word);
}

// Vector v of a panel has the entries from starts[v] to starts[v + 1]. Each is a run, a word of
// that run, and a vector of weights.
struct Excess {
  static constexpr int64_t kHeaderWords = 2;

  const int32_t* starts = nullptr;
  const int32_t* entries = nullptr;
};

// sums[pixel][column] = the sum over runs and their words of image word by
// weights[run][word][column]
struct Block {
  const std::byte* image = nullptr;
  const int64_t* pixel_offsets = nullptr;  // in bytes
  int64_t pixels = 0;
  const int64_t* run_offsets = nullptr;  // in bytes, from a pixel
  int64_t runs = 0;
  int64_t words = 0;  // of each run; 1 for kFloat
  int64_t run_values = 0;
  const std::byte* weights = nullptr;
  Excess excess;  // of bounded quads
  int32_t* sums = nullptr;

  // The address of the weights that come next. Each word prefetches it and moves it on.
  uintptr_t prefetch = 0;
  uintptr_t prefetch_step_bytes = 0;
};

// The sums of a 3x3 depthwise convolution, for `rows` rows of `row_pixels` pixels. The last byte of
// each word of weights[3][columns] is 0. The weights and the sums have whole vectors of columns.
struct Patches {
  const uint8_t* image = nullptr;  // at the first of the channels
  int64_t height = 0;
  int64_t width = 0;
  int64_t channels = 0;
  int64_t top = 0;  // of the first window, which may start in the padding
  int64_t left = 0;
  int64_t row_stride = 1;
  int64_t row_dilation = 1;
  uint8_t flip = 0;  // a word has byte ^ flip, or `zero` for padding
  uint8_t zero = 0;

  int64_t rows = 0;
  int64_t row_pixels = 0;
  int64_t columns = 0;
  const std::byte* weights = nullptr;
  int32_t* sums = nullptr;
};

// Converts `repeats` runs of bytes to (byte ^ flip) - zero, in the form that words hold.
struct Staging {
  const uint8_t* source = nullptr;
  int64_t count = 0;
  int64_t repeats = 1;  // more only for kFloat, which fills a whole panel's width with each
  int64_t source_stride = 0;
  uint8_t flip = 0;
  int32_t zero = 0;  // unused for words of bytes
  std::byte* target = nullptr;
};

// Turns a block's sums into outputs. The pointers are to its first pixel and column.
struct Finishing {
  const QuantizedConv* op = nullptr;
  DType dtype = DType::kI32;
  const int32_t* sums = nullptr;
  int64_t sums_stride = 0;
  int64_t pixels = 0;
  int64_t columns = 0;
  // Words of bytes have the zero point still in them, which adds zero * weight_sums[column].
  const int32_t* weight_sums = nullptr;
  int32_t zero = 0;
  const int32_t* offsets = nullptr;
  const float* scales = nullptr;
  const float* biases = nullptr;
  const uint8_t* residual = nullptr;  // may be null
  bool residual_is_signed = false;
  std::byte* output = nullptr;
  int64_t output_stride = 0;  // in elements, and the residual's too
};

struct Tiles {
  Word word = Word::kPair;
  int64_t panel_vectors = 0;                        // 0 if the target lacks these
  void (*multiply[kMaxPanelVectors])(Block&) = {};  // by the panel's vectors - 1
  void (*stage)(const Staging&) = nullptr;
  // For words of bytes: adds each column's shift times the sum of each pixel's values to its sum.
  void (*add_shifts)(const Block&, const int32_t* shifts, int64_t columns) = nullptr;
  // Where there is one, it multiplies and finishes the first pixels of a block whose columns fill
  // its vectors and whose outputs are bytes. It gives their number.
  int64_t (*multiply_to_bytes[kMaxPanelVectors])(Block&, const Finishing&) = {};
};

struct Routines {
  int64_t lanes = 0;
  Tiles pairs;
  Tiles quads;
  Tiles bounded_quads;
  Tiles octets;
  Tiles depthwise;
  void (*patches[2])(const Patches&) = {};  // by the stride along a row - 1; they need the quads
  void (*finish)(const Finishing&) = nullptr;
};

// The table of tiles says whether the machine runs the quads and the octets.
const Routines& routines_for(Simd simd);

}  // namespace weft::cpu::integer
