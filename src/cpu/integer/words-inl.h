// The products of words that routines.h describes. Highway 1.0.3 has neither in a form that keeps
// each lane's sum in that lane, so they use intrinsics. The dot products are
// assembly, which needs no compiler target of its own; run them only if the CPU has them.
#if defined(WEFT_CPU_INTEGER_WORDS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_CPU_INTEGER_WORDS_INL_H
#undef WEFT_CPU_INTEGER_WORDS_INL_H
#else
#define WEFT_CPU_INTEGER_WORDS_INL_H
#endif

#include <hwy/highway.h>

#include <array>
#include <cstring>

#include "src/cpu/integer/routines.h"
#include "src/cpu/product/by_lane-inl.h"
#include "src/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::integer::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
namespace simd = cpu::HWY_NAMESPACE;

using WordTag = hn::ScalableTag<int32_t>;
using Words = hn::Vec<WordTag>;
using FloatTag = hn::ScalableTag<float>;
using Floats = hn::Vec<FloatTag>;
using ByteTag = hn::Rebind<uint8_t, WordTag>;

inline constexpr int64_t kLanes = simd::kLanesOf<WordTag>;

// Calls `step(index, count)` for whole vectors and then for the rest, so that the first is quick.
template <class Step>
HWY_INLINE void for_vectors(int64_t count, int64_t lanes, const Step& step) {
  int64_t index = 0;
  for (; index + lanes <= count; index += lanes) step(index, static_cast<size_t>(lanes));
  if (index < count) step(index, static_cast<size_t>(count - index));
}

// One byte in each lane.
HWY_INLINE Words load_bytes(const uint8_t* source, size_t count) {
  return hn::PromoteTo(WordTag(), simd::load_partial(ByteTag(), source, count));
}

// Loads (byte ^ flip) - zero as f32, by putting each byte in the lowest bits of 2^23.
class Centering {
 public:
  HWY_INLINE Centering(int32_t flip, int32_t zero)
      : bits_(hn::Set(WordTag(), 0x4B000000 | flip)),
        zero_(hn::Set(FloatTag(), 0x1p23F + static_cast<float>(zero))) {}

  HWY_INLINE Floats load(const uint8_t* source, size_t count) const {
    return hn::Sub(hn::BitCast(FloatTag(), hn::Xor(load_bytes(source, count), bits_)), zero_);
  }

 private:
  Words bits_;
  Floats zero_;
};

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE4
// Left to itself, GCC makes all of a tile's products before it adds any, and so spills the sums.
HWY_INLINE Words in_order(Words sum) {
  asm volatile("" : "+v"(sum.raw));
  return sum;
}
#endif

// One word of an image, where `add_word` wants it: in lane 0, or else in every lane.
HWY_INLINE Words load_word(const void* from) {
#if WEFT_MULTIPLIES_BY_LANE
  return dense::HWY_NAMESPACE::load_lane_in_order<Words>(from);
#else
  int32_t word = 0;
  std::memcpy(&word, from, sizeof word);
  return hn::Set(WordTag(), word);
#endif
}

struct Pairs {
  static constexpr Word kWord = WEFT_TARGET_IS_NEON ? Word::kPartedPair : Word::kPair;

#if WEFT_MULTIPLIES_BY_LANE
  template <int kLane>
  static HWY_INLINE Words add_lane(Words sum, Words image, Words weights) {
    asm volatile("smlal %0.4s, %1.4h, %2.h[%3]\n\tsmlal2 %0.4s, %1.8h, %2.h[%3 + 1]"
                 : "+&w"(sum.raw)
                 : "w"(weights.raw), "x"(image.raw), "i"(2 * kLane));
    return sum;
  }
#endif

  static HWY_INLINE Words add_word(Words sum, Words image, Words weights) {
#if HWY_TARGET == HWY_AVX3
    return in_order(hn::Add(sum, Words{_mm512_madd_epi16(image.raw, weights.raw)}));
#elif HWY_TARGET == HWY_AVX2
    return in_order(hn::Add(sum, Words{_mm256_madd_epi16(image.raw, weights.raw)}));
#elif HWY_TARGET == HWY_SSE4
    return in_order(hn::Add(sum, Words{_mm_madd_epi16(image.raw, weights.raw)}));
#elif WEFT_MULTIPLIES_BY_LANE
    return add_lane<0>(sum, image, weights);
#elif WEFT_TARGET_IS_NEON
    const int16x4_t pair = vreinterpret_s16_s32(vget_low_s32(image.raw));
    const int16x8_t halves = vreinterpretq_s16_s32(weights.raw);
    const int32x4_t first = vmlal_lane_s16(sum.raw, vget_low_s16(halves), pair, 0);
    return Words(vmlal_lane_s16(first, vget_high_s16(halves), pair, 1));
#else
    const auto low = [](Words v) HWY_ATTR { return hn::ShiftRight<16>(hn::ShiftLeft<16>(v)); };
    const Words high = hn::Mul(hn::ShiftRight<16>(image), hn::ShiftRight<16>(weights));
    return hn::Add(sum, hn::Add(hn::Mul(low(image), low(weights)), high));
#endif
  }
};

#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
// GCC keeps a value in one place all its life, so a sum that is spilled after the loop that makes
// it would be spilled within the loop too.
HWY_INLINE Words copy_of(Words sum) {
  Words copy;
  asm volatile("vmovaps %1, %0" : "=v"(copy.raw) : "v"(sum.raw));
  return copy;
}

struct BoundedQuads {
  static constexpr Word kWord = Word::kBoundedQuad;

  // The ones stay in memory, since AVX2 has no register left for them.
  static HWY_INLINE Words add_word(Words sum, Words image, Words weights) {
    HWY_ALIGN static constexpr auto kOnes = [] {
      std::array<int16_t, 2 * kLanes> ones{};
      ones.fill(1);
      return ones;
    }();
    Words products;
    asm("vpmaddubsw %2, %1, %0\n\tvpmaddwd %3, %0, %0"
        : "=v"(products.raw)
        : "v"(image.raw), "v"(weights.raw), "m"(kOnes));
    return in_order(hn::Add(sum, products));
  }
  static HWY_INLINE Words add(Words sum, Words image, Words weights) {
    return add_word(sum, image, weights);
  }
};

// As Pairs, in one instruction.
struct DotPairs {
  static HWY_INLINE Words add_word(Words sum, Words image, Words weights) {
#if HWY_TARGET == HWY_AVX3
    asm("vpdpwssd %2, %1, %0" : "+v"(sum.raw) : "v"(image.raw), "v"(weights.raw));
#else
    asm("%{vex%} vpdpwssd %2, %1, %0" : "+x"(sum.raw) : "x"(image.raw), "x"(weights.raw));
#endif
    return sum;
  }
};
#endif

#undef WEFT_HAS_QUADS
#define WEFT_HAS_QUADS (HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2 || WEFT_MULTIPLIES_BY_LANE)

// Goes before an instruction that the compiler's own target lacks. The assembler keeps it for the
// rest of the file, so it must take no extension away.
#ifdef __ARM_FEATURE_MATMUL_INT8
#define WEFT_NEWER_ARM
#else
#define WEFT_NEWER_ARM ".arch armv8.6-a+crypto+fp16+fp16fml+sha3+sve\n\t"
#endif

#if WEFT_HAS_QUADS
struct Quads {
  static constexpr Word kWord = HWY_ARCH_X86 ? Word::kUnsignedQuad : Word::kSignedQuad;

  // Each lane has an image word of its own.
  static HWY_INLINE Words add(Words sum, Words image, Words weights) {
#if HWY_TARGET == HWY_AVX3
    asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(image.raw), "v"(weights.raw));
#elif HWY_TARGET == HWY_AVX2
    asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum.raw) : "x"(image.raw), "x"(weights.raw));
#else
    asm(WEFT_NEWER_ARM "sdot %0.4s, %1.16b, %2.16b"
        : "+w"(sum.raw)
        : "w"(image.raw), "w"(weights.raw));
#endif
    return sum;
  }

#if WEFT_MULTIPLIES_BY_LANE
  template <int kLane>
  static HWY_INLINE Words add_lane(Words sum, Words image, Words weights) {
    asm volatile(WEFT_NEWER_ARM "sdot %0.4s, %1.16b, %2.4b[%3]"
                 : "+w"(sum.raw)
                 : "w"(weights.raw), "w"(image.raw), "i"(kLane));
    return sum;
  }
  static HWY_INLINE Words add_word(Words sum, Words image, Words weights) {
    return add_lane<0>(sum, image, weights);
  }
#else
  static HWY_INLINE Words add_word(Words sum, Words image, Words weights) {
    return add(sum, image, weights);
  }
#endif
};
#endif

}  // namespace weft::cpu::integer::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
