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

#include "src/cpu/integer/routines.h"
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

// `add` takes an image word that is the same in every lane, and weights from `load`.
struct Pairs {
  static HWY_INLINE Words load(const int32_t* weights) {
#if WEFT_TARGET_IS_NEON
    const int16x4x2_t halves = vld2_s16(reinterpret_cast<const int16_t*>(weights));
    return Words(vreinterpretq_s32_s16(vcombine_s16(halves.val[0], halves.val[1])));
#else
    return hn::LoadU(WordTag(), weights);
#endif
  }

  static HWY_INLINE Words add(Words sum, Words image, Words weights) {
#if HWY_TARGET == HWY_AVX3
    return in_order(hn::Add(sum, Words{_mm512_madd_epi16(image.raw, weights.raw)}));
#elif HWY_TARGET == HWY_AVX2
    return in_order(hn::Add(sum, Words{_mm256_madd_epi16(image.raw, weights.raw)}));
#elif HWY_TARGET == HWY_SSE4
    return in_order(hn::Add(sum, Words{_mm_madd_epi16(image.raw, weights.raw)}));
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

// As Pairs, in one instruction.
struct DotPairs {
  static HWY_INLINE Words add(Words sum, Words image, Words weights) {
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
#define WEFT_HAS_QUADS \
  (HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2 || (WEFT_TARGET_IS_NEON && HWY_ARCH_ARM_A64))

#if WEFT_HAS_QUADS
struct Quads {
  static constexpr Word kWord = HWY_ARCH_X86 ? Word::kUnsignedQuad : Word::kSignedQuad;

  static HWY_INLINE Words load(const int32_t* weights) { return hn::LoadU(WordTag(), weights); }

  static HWY_INLINE Words add(Words sum, Words image, Words weights) {
#if HWY_TARGET == HWY_AVX3
    asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(image.raw), "v"(weights.raw));
#elif HWY_TARGET == HWY_AVX2
    asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum.raw) : "x"(image.raw), "x"(weights.raw));
#elif defined(__ARM_FEATURE_DOTPROD)
    sum.raw =
        vdotq_s32(sum.raw, vreinterpretq_s8_s32(image.raw), vreinterpretq_s8_s32(weights.raw));
#else
    asm(".arch armv8.2-a+crypto+dotprod\n\tsdot %0.4s, %1.16b, %2.16b"
        : "+w"(sum.raw)
        : "w"(image.raw), "w"(weights.raw));
#endif
    return sum;
  }
};
#endif

}  // namespace weft::cpu::integer::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
