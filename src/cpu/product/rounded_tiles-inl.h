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
    // The codes of x86 are its unsigned operand.
    using integer::HWY_NAMESPACE::Quads;
    return HWY_ARCH_X86 ? Quads::add(sum, codes, row) : Quads::add_word(sum, row, codes);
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
    const int8x16_t y = vreinterpretq_s8_s32(vdupq_laneq_s32(row.raw, 0));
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

// It takes a panel `kVectors` at a time. The f32 sums stay in registers too, if there are enough.
template <class Way, int kBits, int kRows, int kVectors = kPanelVectors>
class RoundedTile {
 public:
  static void sum(Product& p, const CodeRun& run, int64_t first, const std::byte* panel,
                  float* sums) {
    for (int64_t column = 0; column < kPanelColumns; column += kVectors * kLanes) {
      sum_columns(p, run, CodeRows<kRows>(run, first), panel, column, sums + column);
    }
  }

 private:
  static constexpr int kSums = kRows * kVectors;
  static constexpr bool kHoldsSums = 2 * kSums + kVectors + 4 <= (kHas32Registers ? 32 : 16);

  static HWY_INLINE float* place_of(float* sums, int i) {
    return sums + i / kVectors * kPanelColumns + i % kVectors * kLanes;
  }

  static HWY_INLINE void sum_columns(Product& p, const CodeRun& run, const CodeRows<kRows>& a,
                                     const std::byte* next, int64_t column, float* sums) {
    const WeightForm& form = run.form;
    const int64_t run_bytes = form.run();
    const int64_t block_runs = form.block_runs();
    const int64_t header_bytes = kPanelColumns * form.header_bytes;
    const int64_t row_bytes = run.a_row_bytes;
    const uintptr_t prefetch_step = p.prefetch_step_bytes;
    uintptr_t prefetch = p.prefetch;
    Floats::Vector held[kSums];
    WEFT_UNROLLED
    for (int i = 0; i < kSums; ++i) {
      held[i] = Floats::broadcast(0);
      if constexpr (!kHoldsSums) Floats::store(held[i], place_of(sums, i));
    }
    for (int64_t at = 0; at != row_bytes;) {
      const std::byte* const block = next;
      if constexpr (kRows <= 2) prefetch_words<kRows>(block, prefetch, 0);
      next += header_bytes;
      for (int64_t left = block_runs; left > 0; --left, at += sizeof(RunFactors)) {
        const int64_t end = at + run_bytes;
        Ints exact[kSums];
        WEFT_UNROLLED
        for (int i = 0; i < kSums; ++i) exact[i] = Way::start(zero_terms(a.at[i / kVectors] + end));
        do {
          prefetch_words<kRows>(next, prefetch, prefetch_step);
          add_words(exact, a, pinned(at), next + 4 * column);
          next += kWordRowBytes;
        } while ((at += 32 / kBits) != end);
        at = pinned(at);
        WEFT_UNROLLED
        for (int v = 0; v < kVectors; ++v) {
          add_run(exact + v, form, block, column + v * kLanes, a, at, held + v, sums + v * kLanes);
        }
      }
    }
    WEFT_UNROLLED
    for (int i = 0; kHoldsSums && i < kSums; ++i) Floats::store(held[i], place_of(sums, i));
    p.prefetch = prefetch;
  }

  static HWY_INLINE Ints zero_terms(const std::byte* factors) {
    return hn::Set(IntTag(), read_at<int32_t>(factors + offsetof(RunFactors, zero_terms)));
  }

  template <int kPlace>
  static HWY_INLINE Words codes_at(Words bits) {
    if constexpr (code_shift(kBits) != 0) return hn::Xor(bits, hn::Set(WordTag(), 0x80808080U));
    if constexpr (kBits == 8) return bits;
    // Arm can shift single bytes, which leaves nothing above the last code.
    if constexpr (HWY_ARCH_ARM && (kPlace + 1) * kBits == 8) {
      const hn::Repartition<uint8_t, WordTag> bytes;
      return hn::BitCast(WordTag(), hn::ShiftRight<kPlace * kBits>(hn::BitCast(bytes, bits)));
    }
    if constexpr (kPlace > 0) bits = hn::ShiftRight<kPlace * kBits>(bits);
    return hn::And(bits, hn::Set(WordTag(), 0x01010101U * ((1U << kBits) - 1)));
  }

  template <int kPlace = 0>
  static HWY_INLINE void add_words(Ints* exact, const CodeRows<kRows>& a, int64_t at,
                                   const std::byte* words) {
    const auto word_of = [&](int r) HWY_ATTR {
      return integer::HWY_NAMESPACE::load_word(a.at[r] + at + int64_t{4} * kPlace);
    };
    // Arm's small cores run in order, and wait for a load that comes just before its use.
    Ints ahead[2] = {word_of(0), word_of(kRows > 1 ? 1 : 0)};
    Ints codes[kVectors];
    WEFT_UNROLLED
    for (int v = 0; v < kVectors; ++v) {
      // A tall tile has no register to keep the words in.
      const Words bits =
          load_words(HWY_ARCH_X86 && kRows > 3 ? reloaded(words) : words, v * kLanes);
      codes[v] = hn::BitCast(IntTag(), codes_at<kPlace>(bits));
    }
    WEFT_UNROLLED
    for (int r = 0; r < kRows; ++r) {
      const Ints row = HWY_ARCH_ARM ? ahead[0] : word_of(r);
      if constexpr (HWY_ARCH_ARM) {
        ahead[0] = ahead[1];
        if (r + 2 < kRows) ahead[1] = word_of(r + 2);
      }
      WEFT_UNROLLED
      for (int v = 0; v < kVectors; ++v) {
        Ints& sum = exact[r * kVectors + v];
        sum = in_order(Way::add(sum, codes[v], row));
      }
    }
    if constexpr ((kPlace + 1) * kBits < 8) add_words<kPlace + 1>(exact, a, at, words);
  }

  static HWY_INLINE const std::byte* reloaded(const std::byte* address) {
    asm volatile("" : "+r"(address));
    return address;
  }

  // Scales one vector of columns, whose rows are `kVectors` apart in `exact` and `held`.
  static HWY_INLINE void add_run(const Ints* exact, const WeightForm& form, const std::byte* block,
                                 int64_t column, const CodeRows<kRows>& a, int64_t end,
                                 Floats::Vector* held, float* sums) {
    const auto factor = [&](int r, size_t field) HWY_ATTR {
      return Floats::broadcast(read_at<float>(a.at[r] + end + field));
    };
    Floats::Vector steps[kRows];
    WEFT_UNROLLED
    for (int r = 0; r < kRows; ++r) {
      const Ints whole = Way::end(exact[r * kVectors], zero_terms(a.at[r] + end));
      steps[r] = hn::ConvertTo(Floats::Tag(), whole);
    }
    if (form.zeros != WeightForm::Zeros::kOne) {
      const Floats::Vector zeros = load_zeros(form, block, kPanelColumns, column);
      WEFT_UNROLLED
      for (int r = 0; r < kRows; ++r) {
        steps[r] =
            add_product_in_place(zeros, factor(r, offsetof(RunFactors, minus_sum)), steps[r]);
      }
    }
    const Floats::Vector scales = load_floats(form.floats, block, column);
    WEFT_UNROLLED
    for (int r = 0; r < kRows; ++r) {
      const Floats::Vector scaled = hn::Mul(steps[r], scales);
      const Floats::Vector scale = factor(r, offsetof(RunFactors, scale));
      if constexpr (kHoldsSums) {
        held[r * kVectors] = add_product_in_place(scaled, scale, held[r * kVectors]);
      } else {
        float* const sum = sums + r * kPanelColumns;
        Floats::store(hn::MulAdd(scaled, scale, Floats::load(sum)), sum);
      }
    }
  }
};

template <template <int> class Way, int kBits>
void multiply_rounded(Product& p, const CodeRun& run) {
  // With 16 registers, or Arm's registers for each product, six rows would spill.
  constexpr bool kIsPaired = std::is_same_v<Way<kBits>, PairedWords<kBits>>;
  constexpr int kTall = kHas32Registers && !(HWY_ARCH_ARM && kIsPaired) ? 6 : 4;
  // Only the commonest codes have a tile for two rows.
  constexpr int kLow = kBits == 4 ? 2 : 1;
  run_code_tiles(p, run,
                 {{1, RoundedTile<Way<kBits>, kBits, 1>::sum},
                  {kLow, RoundedTile<Way<kBits>, kBits, kLow>::sum},
                  {kTall, RoundedTile<Way<kBits>, kBits, kTall, 2>::sum}});
}

// Rounds as many runs as a vector has lanes, so that one division serves them all. A run that holds
// an infinity or a NaN gets a scale of NaN.
HWY_INLINE void round_runs(const WeightForm& form, const float* values, int64_t runs,
                           std::byte* target) {
  HWY_ALIGN static constexpr int8_t kOrders[3][16] = {
      {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15},
      {0, 2, 4, 6, 1, 3, 5, 7, 8, 10, 12, 14, 9, 11, 13, 15},
      {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}};
  constexpr float kTiniest = 0x1p-119F;  // whose scale is still a normal number
  const Floats::Tag d;
  const int64_t run = form.run();
  Floats::Vector largest = hn::Zero(d);
  for (int64_t i = 0; i < runs; ++i) {
    Ints highest = hn::Zero(IntTag());
    for (int64_t at = i * run; at < (i + 1) * run; at += kLanes) {
      highest = hn::Max(highest, hn::BitCast(IntTag(), hn::Abs(Floats::load(values + at))));
    }
    largest = hn::IfThenElse(hn::FirstN(d, static_cast<size_t>(i)), largest,
                             hn::BitCast(d, hn::MaxOfLanes(IntTag(), highest)));
  }
  largest = Floats::at_least(largest, hn::Set(d, kTiniest));
  HWY_ALIGN float inverses[kLanes];
  HWY_ALIGN float scales[kLanes];
  Floats::store(hn::Div(hn::Set(d, 127), largest), inverses);
  Floats::store(hn::MulAdd(largest, hn::Zero(d), hn::Div(largest, hn::Set(d, 127))), scales);

  const hn::FixedTag<int8_t, 16> piece;
  const hn::Rebind<int8_t, IntTag> narrow;
  const auto order = hn::Load(piece, kOrders[form.bits / 4]);
  const int32_t zero = static_cast<int32_t>(form.zero) - code_shift(form.bits);
  for (int64_t i = 0; i < runs; ++i, target += sizeof(RunFactors)) {
    Ints sums = hn::Zero(IntTag());
    for (const float* const end = values + run; values != end; target += 16) {
      HWY_ALIGN int8_t bytes[16];
      WEFT_UNROLLED
      for (int at = 0; at < 16; at += kLanes, values += kLanes) {
        const Ints steps = hn::NearestInt(hn::Mul(Floats::load(values), hn::Set(d, inverses[i])));
        hn::StoreU(hn::DemoteTo(narrow, steps), narrow, bytes + at);
        sums = hn::Add(sums, steps);
      }
      hn::StoreU(hn::TableLookupBytes(hn::Load(piece, bytes), order), piece,
                 reinterpret_cast<int8_t*>(target));
    }
    const auto sum = static_cast<int16_t>(simd::sum_of_lanes(IntTag(), sums));
    const RunFactors factors{scales[i], -static_cast<float>(sum), -zero * sum};
    std::memcpy(target, &factors, sizeof factors);
  }
}

inline void round_row(const WeightForm& form, const float* row, int64_t depth, std::byte* target) {
  const int64_t run = form.run();
  const int64_t run_bytes = run + int64_t{sizeof(RunFactors)};
  for (int64_t first = 0, end = round_up(depth, form.block); first < end;) {
    const int64_t whole_runs = std::min(std::max<int64_t>(depth - first, 0) / run, kLanes);
    std::array<float, 32> padded;
    if (whole_runs == 0) {
      padded.fill(0);
      std::copy(row + std::min(first, depth), row + depth, padded.begin());
    }
    const int64_t runs = std::max<int64_t>(whole_runs, 1);
    round_runs(form, whole_runs > 0 ? row + first : padded.data(), runs, target);
    first += runs * run;
    target += runs * run_bytes;
  }
}

#endif  // WEFT_ROUNDS_ROWS

}  // namespace weft::cpu::dense::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
