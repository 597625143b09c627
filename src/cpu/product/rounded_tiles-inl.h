// Products of codes with rows that are rounded to 8 bits, a run of 32 channels at a time.
//
// A shift and a mask leave four of a word's codes in its bytes, where they meet four bytes of a
// row. A run's exact sums are then scaled, and added up in f32.
#if defined(WEFT_CPU_PRODUCT_ROUNDED_TILES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_CPU_PRODUCT_ROUNDED_TILES_INL_H
#undef WEFT_CPU_PRODUCT_ROUNDED_TILES_INL_H
#else
#define WEFT_CPU_PRODUCT_ROUNDED_TILES_INL_H
#endif

#include <cstring>

#include "src/cpu/integer/words-inl.h"
#include "src/cpu/product/code_tiles-inl.h"

#undef WEFT_ROUNDS_ROWS
#define WEFT_ROUNDS_ROWS (WEFT_HAS_QUADS || HWY_TARGET == HWY_SSE4)

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::dense::HWY_NAMESPACE {

#if WEFT_ROUNDS_ROWS

// Arm multiplies signed bytes only, so there the codes of 8 bits lose 128.
constexpr int32_t code_shift(int64_t bits) { return HWY_ARCH_ARM && bits == 8 ? 128 : 0; }

// Each way to multiply has a `start`, an `add` of one word of a row to each lane, and an `end`.

#if WEFT_HAS_QUADS
template <int kBits>
struct DotWords {
  static HWY_INLINE Ints start(Ints first) { return first; }
  static HWY_INLINE Ints add(Ints sum, Ints codes, Ints row) {
    return integer::HWY_NAMESPACE::Quads::add(sum, codes, row);
  }
  static HWY_INLINE Ints end(Ints sum, Ints /*first*/) { return sum; }
};
#endif

#if HWY_ARCH_X86
// Products add up in pairs, in 16 bits. Those hold a whole run of 4-bit codes, and no more, so a
// wider code goes in halves.
template <int kBits>
struct PairedWords {
  using Shorts = hn::Repartition<int16_t, IntTag>;

  static HWY_INLINE Ints start(Ints first) { return kBits == 8 ? first : hn::Zero(IntTag()); }
  static HWY_INLINE Ints add(Ints sum, Ints codes, Ints row) {
    if constexpr (kBits == 8) {
      const Ints mask = hn::Set(IntTag(), 0x0F0F0F0F);
      const Ints low = join(pairs(hn::And(codes, mask), row), 1);
      const Ints high = join(pairs(hn::And(hn::ShiftRight<4>(codes), mask), row), 16);
      return in_order(hn::Add(sum, hn::Add(low, high)));
    } else {
      const auto more = hn::BitCast(Shorts(), pairs(codes, row));
      return in_order(hn::BitCast(IntTag(), hn::Add(hn::BitCast(Shorts(), sum), more)));
    }
  }
  static HWY_INLINE Ints end(Ints sum, Ints first) {
    return kBits == 8 ? sum : hn::Add(join(sum, 1), first);
  }

 private:
  static HWY_INLINE Ints pairs(Ints codes, Ints row) {
#if HWY_TARGET == HWY_AVX3
    return Ints{_mm512_maddubs_epi16(codes.raw, row.raw)};
#elif HWY_TARGET == HWY_AVX2
    return Ints{_mm256_maddubs_epi16(codes.raw, row.raw)};
#else
    return Ints{_mm_maddubs_epi16(codes.raw, row.raw)};
#endif
  }
  static HWY_INLINE Ints join(Ints halves, int16_t factor) {
    const auto factors = hn::Set(Shorts(), factor).raw;
#if HWY_TARGET == HWY_AVX3
    return Ints{_mm512_madd_epi16(halves.raw, factors)};
#elif HWY_TARGET == HWY_AVX2
    return Ints{_mm256_madd_epi16(halves.raw, factors)};
#else
    return Ints{_mm_madd_epi16(halves.raw, factors)};
#endif
  }
};
#else
template <int kBits>
struct PairedWords {
  static HWY_INLINE Ints start(Ints first) { return first; }
  static HWY_INLINE Ints add(Ints sum, Ints codes, Ints row) {
    const int8x16_t x = vreinterpretq_s8_s32(codes.raw);
    const int8x16_t y = vreinterpretq_s8_s32(row.raw);
    const int16x8_t pairs =
        vpaddq_s16(vmull_s8(vget_low_s8(x), vget_low_s8(y)), vmull_high_s8(x, y));
    return Ints(vpadalq_s16(sum.raw, pairs));
  }
  static HWY_INLINE Ints end(Ints sum, Ints /*first*/) { return sum; }
};
#endif

template <class T>
HWY_INLINE T read_at(const std::byte* address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

template <class Way, int kBits, int kRows>
class RoundedTile {
 public:
  static void sum(Product& p, const CodeRun& run, int64_t first, const std::byte* next,
                  float* sums) {
    const WeightForm& form = run.form;
    const CodeRows<kRows> a(run, first);
    const int64_t run_bytes = form.run();
    const int64_t block_runs = form.block / run_bytes;
    const uintptr_t prefetch_step = p.prefetch_step_bytes;
    uintptr_t prefetch = p.prefetch;
    WEFT_UNROLLED
    for (int i = 0; i < kSums; ++i) Floats::store(Floats::broadcast(0), sums + i * kLanes);
    for (int64_t at = 0; at != run.a_row_bytes;) {
      const std::byte* const block = next;
      if constexpr (kRows == 1) prefetch_words<1>(block, prefetch, 0);
      next += kPanelColumns * form.header_bytes;
      for (int64_t left = block_runs; left > 0; --left, at += sizeof(RunFactors)) {
        const int64_t end = at + run_bytes;
        Ints exact[kSums];
        WEFT_UNROLLED
        for (int r = 0; r < kRows; ++r) {
          WEFT_UNROLLED
          for (int v = 0; v < kPanelVectors; ++v) {
            exact[r * kPanelVectors + v] = Way::start(zero_terms(a.at[r] + end));
          }
        }
        do {
          prefetch_words<kRows>(next, prefetch, prefetch_step);
          add_words(exact, a, pinned(at), next);
          next += kWordRowBytes;
        } while ((at += 32 / kBits) != end);
        add_run(exact, form, block, a, end, sums);
      }
    }
    p.prefetch = prefetch;
  }

 private:
  static constexpr int kSums = kRows * kPanelVectors;

  static HWY_INLINE Ints zero_terms(const std::byte* factors) {
    return hn::Set(IntTag(), read_at<int32_t>(factors + offsetof(RunFactors, zero_terms)));
  }

  template <int kPlace = 0>
  static HWY_INLINE void add_words(Ints* exact, const CodeRows<kRows>& a, int64_t at,
                                   const std::byte* words) {
    Ints codes[kPanelVectors];
    WEFT_UNROLLED
    for (int v = 0; v < kPanelVectors; ++v) {
      // A tall tile has no register to keep the words in.
      Words bits = load_words(kRows > 3 ? reloaded(words) : words, v * kLanes);
      if constexpr (kPlace > 0) bits = hn::ShiftRight<kPlace * kBits>(bits);
      if constexpr (kBits < 8)
        bits = hn::And(bits, hn::Set(WordTag(), 0x01010101U * ((1U << kBits) - 1)));
      if constexpr (code_shift(kBits) != 0) bits = hn::Xor(bits, hn::Set(WordTag(), 0x80808080U));
      codes[v] = hn::BitCast(IntTag(), bits);
    }
    WEFT_UNROLLED
    for (int r = 0; r < kRows; ++r) {
      const Ints row = hn::Set(IntTag(), read_at<int32_t>(a.at[r] + at + int64_t{4} * kPlace));
      WEFT_UNROLLED
      for (int v = 0; v < kPanelVectors; ++v) {
        Ints& sum = exact[r * kPanelVectors + v];
        sum = in_order(Way::add(sum, codes[v], row));
      }
    }
    if constexpr ((kPlace + 1) * kBits < 8) add_words<kPlace + 1>(exact, a, at, words);
  }

  static HWY_INLINE const std::byte* reloaded(const std::byte* address) {
    asm volatile("" : "+r"(address));
    return address;
  }

  static HWY_INLINE void add_run(const Ints* exact, const WeightForm& form, const std::byte* block,
                                 const CodeRows<kRows>& a, int64_t end, float* sums) {
    const auto factor = [&](int r, size_t field) HWY_ATTR {
      return Floats::broadcast(read_at<float>(a.at[r] + end + field));
    };
    const bool has_zeros = form.zeros != WeightForm::Zeros::kOne;
    WEFT_UNROLLED
    for (int v = 0; v < kPanelVectors; ++v) {
      Floats::Vector steps[kRows];
      WEFT_UNROLLED
      for (int r = 0; r < kRows; ++r) {
        const Ints whole = Way::end(exact[r * kPanelVectors + v], zero_terms(a.at[r] + end));
        steps[r] = hn::ConvertTo(Floats::Tag(), whole);
      }
      if (has_zeros) {
        const Floats::Vector zeros = load_zeros(form, block, kPanelColumns, v * kLanes);
        WEFT_UNROLLED
        for (int r = 0; r < kRows; ++r) {
          steps[r] = hn::MulAdd(zeros, factor(r, offsetof(RunFactors, minus_sum)), steps[r]);
        }
      }
      const Floats::Vector scales = load_floats(form.floats, block, v * kLanes);
      WEFT_UNROLLED
      for (int r = 0; r < kRows; ++r) {
        float* const sum = sums + r * kPanelColumns + v * kLanes;
        const Floats::Vector scaled = hn::Mul(steps[r], scales);
        Floats::store(hn::MulAdd(scaled, factor(r, offsetof(RunFactors, scale)), Floats::load(sum)),
                      sum);
      }
    }
  }
};

template <template <int> class Way, int kBits>
void multiply_rounded(Product& p, const CodeRun& run) {
  // With 16 registers, or a register for each product, six rows would spill.
  constexpr int kTall = HWY_ARCH_X86 && kHas32Registers ? 6 : 4;
  run_code_tiles(p, run,
                 {{1, RoundedTile<Way<kBits>, kBits, 1>::sum},
                  {2, RoundedTile<Way<kBits>, kBits, 2>::sum},
                  {kTall, RoundedTile<Way<kBits>, kBits, kTall>::sum}});
}

// Gives the factors. A run that holds an infinity or a NaN gets a scale of NaN.
HWY_INLINE RunFactors round_run(const float* values, int64_t count, int64_t run, int8_t* bytes) {
  constexpr float kTiniest = 0x1p-119F;  // whose scale is still a normal number
  const Floats::Tag d;
  const auto load = [&](int64_t i) HWY_ATTR {
    return i < count ? Floats::load_first(values + i, count - i) : hn::Zero(d);
  };
  Ints highest = hn::Zero(IntTag());
  for (int64_t i = 0; i < run; i += kLanes) {
    highest = hn::Max(highest, hn::BitCast(IntTag(), hn::Abs(load(i))));
  }
  const float found = hn::GetLane(hn::BitCast(d, hn::MaxOfLanes(IntTag(), highest)));
  const float largest = found < kTiniest ? kTiniest : found;
  const Floats::Vector inverse = hn::Set(d, 127 / largest);
  const hn::Rebind<int8_t, IntTag> narrow;
  Ints sums = hn::Zero(IntTag());
  for (int64_t i = 0; i < run; i += kLanes) {
    const Ints steps = hn::NearestInt(hn::Mul(load(i), inverse));
    hn::StoreU(hn::DemoteTo(narrow, steps), narrow, bytes + i);
    sums = hn::Add(sums, steps);
  }
  const auto sum = static_cast<int16_t>(simd::sum_of_lanes(IntTag(), sums));
  return {largest / 127 + 0 * largest, -static_cast<float>(sum), sum};
}

inline void round_row(const WeightForm& form, const float* row, int64_t depth, std::byte* target) {
  HWY_ALIGN static constexpr int8_t kOrders[3][16] = {
      {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15},
      {0, 2, 4, 6, 1, 3, 5, 7, 8, 10, 12, 14, 9, 11, 13, 15},
      {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}};
  const hn::FixedTag<int8_t, 16> d;
  const auto order = hn::Load(d, kOrders[form.bits / 4]);
  const int64_t run = form.run();
  const int32_t zero = static_cast<int32_t>(form.zero) - code_shift(form.bits);
  for (int64_t first = 0, end = round_up(depth, form.block); first < end; first += run) {
    HWY_ALIGN int8_t bytes[32];
    RunFactors factors = round_run(row + std::min(first, depth), depth - first, run, bytes);
    factors.zero_terms *= -zero;
    for (int64_t i = 0; i < run; i += 16, target += 16) {
      hn::StoreU(hn::TableLookupBytes(hn::Load(d, bytes + i), order), d,
                 reinterpret_cast<int8_t*>(target));
    }
    std::memcpy(target, &factors, sizeof factors);
    target += sizeof factors;
  }
}

#endif  // WEFT_ROUNDS_ROWS

}  // namespace weft::cpu::dense::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
