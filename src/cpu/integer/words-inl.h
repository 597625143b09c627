// The products of words that routines.h describes. Highway 1.0.3 has neither in a form that keeps
// each lane's sum in that lane, so this is the one place with intrinsics. The dot products are
// assembly, which needs no compiler target of its own; run them only if the CPU has them.
#if defined(WEFT_CPU_INTEGER_WORDS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_CPU_INTEGER_WORDS_INL_H
#undef WEFT_CPU_INTEGER_WORDS_INL_H
#else
#define WEFT_CPU_INTEGER_WORDS_INL_H
#endif

#include <hwy/highway.h>

#include "src/cpu/integer/routines.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::integer::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using WordTag = hn::ScalableTag<int32_t>;
using Words = hn::Vec<WordTag>;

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

#if HWY_TARGET == HWY_AVX2
// Rounds two vectors for each of two pixels, adds the zero point, and stores each pixel's 16 bytes.
// The results must fit their dtype. AVX2 takes half as long to narrow four vectors together as to
// narrow each alone.
HWY_INLINE void store_two_pixels(const hn::Vec256<float> (&steps)[4], int32_t zero_point,
                                 std::byte* first, std::byte* second) {
  const auto pixel = [&](int at) HWY_ATTR {
    const __m256i both = _mm256_packs_epi32(_mm256_cvtps_epi32(steps[at].raw),
                                            _mm256_cvtps_epi32(steps[at + 1].raw));
    const __m256i shifted =
        _mm256_add_epi16(both, _mm256_set1_epi16(static_cast<int16_t>(zero_point)));
    return _mm256_and_si256(shifted, _mm256_set1_epi16(0xFF));
  };
  const __m256i bytes = _mm256_packus_epi16(pixel(0), pixel(2));
  const __m128i low = _mm256_castsi256_si128(bytes);
  const __m128i high = _mm256_extracti128_si256(bytes, 1);
  _mm_storeu_si128(reinterpret_cast<__m128i*>(first), _mm_unpacklo_epi32(low, high));
  _mm_storeu_si128(reinterpret_cast<__m128i*>(second), _mm_unpackhi_epi32(low, high));
}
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
