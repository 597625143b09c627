// The routines of narrow.h, compiled for each Highway target.
#include "src/core/parts.h"
#include "src/cpu/product/narrow.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "src/cpu/product/narrow_routines.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "src/cpu/product/rounded_tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::dense::HWY_NAMESPACE {
namespace {

template <class Format>
struct Halves {
  using Element = typename Format::Stored;
  static HWY_INLINE Floats::Vector load(const Element* from) { return Format::load(from); }
};

// They sum in the order of the f32 tiles, and so give the same bits.
template <class Format>
constexpr TileSet half_tiles() {
  TileSet set{sizeof(float), kLanes, kPanelVectors};
  if constexpr (!simd::kIsFallbackTarget && is_listed("float_weights")) {
    add_tiles<Floats, false, kPanelVectors, kTileRows, Halves<Format>>(set);
  }
  return set;
}

template <class Format>
HWY_INLINE bool survives(const float* values, int64_t count) {
  for (int64_t i = 0; i < count; i += kLanes) {
    const Floats::Vector given = Floats::load_first(values + i, count - i);
    typename Format::Stored stored[kLanes];
    Format::store(given, stored);
    const auto same =
        hn::Eq(hn::BitCast(IntTag(), Format::load(stored)), hn::BitCast(IntTag(), given));
    if (!hn::AllTrue(IntTag(), same)) return false;
  }
  return true;
}

bool holds(DType dtype, const float* values, int64_t count) {
  return dtype == DType::kF16 ? survives<casts::F16>(values, count)
                              : survives<casts::BF16>(values, count);
}

template <class Format>
HWY_INLINE void narrow_to(const float* values, int64_t count, std::byte* target) {
  auto* const stored = reinterpret_cast<typename Format::Stored*>(target);
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) Format::store(Floats::load(values + i), stored + i);
  if (i == count) return;
  typename Format::Stored last[kLanes];
  Format::store(Floats::load_first(values + i, count - i), last);
  std::copy_n(last, count - i, stored + i);
}

void narrow(DType dtype, const float* values, int64_t count, std::byte* target) {
  if (dtype == DType::kBF16) return narrow_to<casts::BF16>(values, count, target);
  if (dtype == DType::kF16) return narrow_to<casts::F16>(values, count, target);
  std::copy_n(values, count, reinterpret_cast<float*>(target));
}

template <class Format>
HWY_INLINE void widen_from(const std::byte* values, int64_t count, float* target) {
  const auto* const stored = reinterpret_cast<const typename Format::Stored*>(values);
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) Floats::store(Format::load(stored + i), target + i);
  if (i == count) return;
  typename Format::Stored last[kLanes] = {};
  std::copy_n(stored + i, count - i, last);
  Floats::store_first(Format::load(last), target + i, count - i);
}

void widen(DType dtype, const std::byte* values, int64_t count, float* target) {
  if (dtype == DType::kBF16) return widen_from<casts::BF16>(values, count, target);
  if (dtype == DType::kF16) return widen_from<casts::F16>(values, count, target);
  std::copy_n(reinterpret_cast<const float*>(values), count, target);
}

void decode(const WeightForm& form, const std::byte* blocks, int64_t width, int64_t channels,
            float* target) {
  (form.has_levels ? decode_blocks<TableSteps> : decode_blocks<CodeSteps>)(form, blocks, width,
                                                                           channels, target);
}

template <CodeTiles kTiles>
constexpr CodeTiles kIfCodes = is_listed("codes") ? kTiles : nullptr;

template <CodeTiles kTiles>
constexpr CodeTiles kIfOtherBits = is_listed("other_bits") ? kTiles : nullptr;

const NarrowRoutines& all_narrow_routines() {
  static constexpr NarrowRoutines kRoutines = {
      .f16 = half_tiles<casts::F16>(),
      .bf16 = half_tiles<casts::BF16>(),
#if HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
      .codes = kIfCodes<multiply_codes<CodeSteps>>,
      .steps = kIfCodes<multiply_codes<TableSteps>>,
#endif
#if WEFT_HAS_QUADS
      .rounded_dot = {kIfOtherBits<multiply_rounded<DotWords, 2>>,
                      kIfCodes<multiply_rounded<DotWords, 4>>,
                      kIfOtherBits<multiply_rounded<DotWords, 8>>},
#endif
#if WEFT_ROUNDS_ROWS
      .rounded_paired = {kIfOtherBits<multiply_rounded<PairedWords, 2>>,
                         kIfCodes<multiply_rounded<PairedWords, 4>>,
                         kIfOtherBits<multiply_rounded<PairedWords, 8>>},
#endif
      .holds = holds,
      .narrow = narrow,
      .widen = widen,
      .decode = decode,
#if WEFT_ROUNDS_ROWS
      .round_row = round_row,
#endif
  };
  return kRoutines;
}

}  // namespace
}  // namespace weft::cpu::dense::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu::dense {

const NarrowRoutines& narrow_routines(Simd simd) {
  return WEFT_FOR_SIMD(simd, all_narrow_routines)();
}

}  // namespace weft::cpu::dense
#endif
