// Products of f32 rows with codes, which become the very weights that Decode gives.
#if defined(WEFT_CPU_PRODUCT_CODE_TILES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_CPU_PRODUCT_CODE_TILES_INL_H
#undef WEFT_CPU_PRODUCT_CODE_TILES_INL_H
#else
#define WEFT_CPU_PRODUCT_CODE_TILES_INL_H
#endif

#include <algorithm>

#include "src/cpu/elementwise/cast-inl.h"
#include "src/cpu/product/floats-inl.h"
#include "src/cpu/product/narrow.h"
#include "src/cpu/product/tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::dense::HWY_NAMESPACE {

namespace casts = simd::casts;

using WordTag = hn::RebindToUnsigned<Floats::Tag>;
using Words = hn::Vec<WordTag>;
using IntTag = hn::RebindToSigned<Floats::Tag>;
using Ints = hn::Vec<IntTag>;

inline constexpr int64_t kLanes = Floats::kLanes;
inline constexpr int64_t kPanelColumns = kPanelVectors * kLanes;
inline constexpr int64_t kWordRowBytes = kPanelColumns * 4;

template <class Format>
HWY_INLINE Floats::Vector load_as(const std::byte* values, int64_t index) {
  return Format::load(reinterpret_cast<const typename Format::Stored*>(values) + index);
}

HWY_INLINE Floats::Vector load_floats(DType dtype, const std::byte* values, int64_t index) {
  if (dtype == DType::kBF16) return load_as<casts::BF16>(values, index);
  if (dtype == DType::kF16) return load_as<casts::F16>(values, index);
  return load_as<casts::F32>(values, index);
}

HWY_INLINE Floats::Vector load_zeros(const WeightForm& form, const std::byte* block, int64_t width,
                                     int64_t column) {
  if (form.zeros == WeightForm::Zeros::kOne) return Floats::broadcast(form.zero);
  const std::byte* zeros = block + width * size_of(form.floats);
  if (form.zeros == WeightForm::Zeros::kFloats) return load_as<casts::F32>(zeros, column);
  const auto* bytes = reinterpret_cast<const uint8_t*>(zeros) + column;
  return hn::ConvertTo(Floats::Tag(), casts::Integer<uint8_t>::load(bytes));
}

HWY_INLINE Words load_words(const std::byte* words, int64_t column) {
  return hn::LoadU(WordTag(), reinterpret_cast<const uint32_t*>(words) + column);
}

// A row or two read ahead of themselves. More rows fetch the next chunk.
template <int kRows>
HWY_INLINE void prefetch_words(const std::byte* words, uintptr_t& next, uintptr_t step) {
  if constexpr (kRows > 2) {
    __builtin_prefetch(reinterpret_cast<const void*>(next), 0, 2);
    next += step;
  } else {
    read_ahead(words, kAheadBytes, kWordRowBytes);
  }
}

// Each gives level - zero for the lowest code of each word.

class CodeSteps {
 public:
  HWY_INLINE explicit CodeSteps(const WeightForm& form)
      : mask_(hn::Set(WordTag(), (1U << form.bits) - 1)) {}
  HWY_INLINE Floats::Vector operator()(Words words, Floats::Vector zeros) const {
    return hn::Sub(hn::ConvertTo(Floats::Tag(), hn::BitCast(IntTag(), hn::And(words, mask_))),
                   zeros);
  }

 private:
  Words mask_;
};

class TableSteps {
 public:
  HWY_INLINE explicit TableSteps(const WeightForm& form)
      : table_(form.steps.data()), whole_(Floats::load(table_)) {}
  HWY_INLINE Floats::Vector operator()(Words words, Floats::Vector /*zeros*/) const {
#if HWY_TARGET == HWY_AVX3
    return hn::TableLookupLanes(whole_, hn::Indices512<float>{words.raw});
#else
    const Ints low = hn::And(hn::BitCast(IntTag(), words), hn::Set(IntTag(), 15));
    return hn::GatherIndex(Floats::Tag(), table_, low);
#endif
  }

 private:
  const float* table_;
  [[maybe_unused]] Floats::Vector whole_;
};

template <class Steps>
HWY_NOINLINE void decode_blocks(const WeightForm& given, const std::byte* block, int64_t width,
                                int64_t channels, float* target) {
  const WeightForm form = given;  // which the stores cannot alias
  const Steps steps(form);
  const auto bits = static_cast<int>(form.bits);
  for (; channels > 0; channels -= form.block, block += width * form.block_bytes()) {
    const int64_t count = std::min(form.block, channels);
    for (int64_t column = 0; column < width; column += kLanes) {
      const Floats::Vector scales = load_floats(form.floats, block, column);
      const Floats::Vector zeros = load_zeros(form, block, width, column);
      const std::byte* next = block + width * form.header_bytes;
      for (int64_t k = 0; k < count; next += width * 4) {
        Words words = load_words(next, column);
        for (int shift = 0; shift < 32 && k < count; shift += bits, ++k) {
          Floats::store(hn::Mul(steps(words, zeros), scales), target + k * width + column);
          words = hn::ShiftRightSame(words, bits);
        }
      }
    }
    target += count * width;
  }
}

// The rows of a tile. One that is too tall repeats the last row.
template <int kRows>
struct CodeRows {
  HWY_INLINE CodeRows(const CodeRun& run, int64_t first) {
    WEFT_UNROLLED
    for (int r = 0; r < kRows; ++r) {
      at[r] = pinned(run.a + std::min(first + r, run.rows - 1) * run.a_row_bytes);
    }
  }

  const std::byte* at[kRows];
};

// Writes the sums [rows][kPanelColumns] of the rows from `first` on with one panel.
using CodeSums = void (*)(Product&, const CodeRun&, int64_t first, const std::byte* panel,
                          float* sums);
struct CodeHeight {
  int64_t rows;
  CodeSums sums;
};

// The heights rise. Each tile is the lowest that takes the rows that are left.
HWY_NOINLINE inline void run_code_tiles(Product& p, const CodeRun& run,
                                        std::initializer_list<CodeHeight> heights) {
  HWY_ALIGN float sums[TileSet::kMaxRows * kPanelColumns];
  for (int64_t first = 0, count = 0; first < run.rows; first += count) {
    const CodeHeight* height = heights.begin();
    while (height + 1 != heights.end() && height->rows < run.rows - first) ++height;
    count = std::min(height->rows, run.rows - first);
    for (int64_t panel = 0; panel < run.panels; ++panel) {
      height->sums(p, run, first, static_cast<const std::byte*>(p.b) + panel * run.panel_bytes,
                   sums);
      for (int64_t r = 0; r < count; ++r) {
        Tile<Floats, 1, kPanelVectors>::complete(sums + r * kPanelColumns, p, first + r,
                                                 panel * kPanelColumns);
      }
    }
  }
}

template <class Steps, int kRows>
void sum_codes(Product& p, const CodeRun& run, int64_t first, const std::byte* block,
               float* result) {
  const WeightForm& form = run.form;
  const Steps steps(form);
  const CodeRows<kRows> a(run, first);
  const auto bits = static_cast<int>(form.bits);
  const int64_t word_codes = 32 / bits;
  uintptr_t prefetch = p.prefetch;
  Floats::Vector sums[kRows * kPanelVectors];
  WEFT_UNROLLED
  for (int i = 0; i < kRows * kPanelVectors; ++i) sums[i] = Floats::broadcast(0);
  for (int64_t k = 0; k < p.depth; block += kPanelColumns * form.block_bytes()) {
    Floats::Vector scales[kPanelVectors];
    Floats::Vector zeros[kPanelVectors];
    WEFT_UNROLLED
    for (int v = 0; v < kPanelVectors; ++v) {
      scales[v] = load_floats(form.floats, block, v * kLanes);
      zeros[v] = load_zeros(form, block, kPanelColumns, v * kLanes);
    }
    const std::byte* next = block + kPanelColumns * form.header_bytes;
    for (const int64_t end = std::min(k + form.block, p.depth); k < end; next += kWordRowBytes) {
      prefetch_words<kRows>(next, prefetch, p.prefetch_step_bytes);
      Words words[kPanelVectors];
      WEFT_UNROLLED
      for (int v = 0; v < kPanelVectors; ++v) words[v] = load_words(next, v * kLanes);
      for (const int64_t word_end = k + word_codes; k != word_end; ++k) {
        WEFT_UNROLLED
        for (int v = 0; v < kPanelVectors; ++v) {
          const Floats::Vector weights = hn::Mul(steps(words[v], zeros[v]), scales[v]);
          words[v] = hn::ShiftRightSame(words[v], bits);
          WEFT_UNROLLED
          for (int r = 0; r < kRows; ++r) {
            const float value = reinterpret_cast<const float*>(a.at[r])[k];
            Floats::Vector& sum = sums[r * kPanelVectors + v];
            sum = hn::MulAdd(Floats::broadcast(value), weights, sum);
          }
        }
      }
    }
  }
  WEFT_UNROLLED
  for (int i = 0; i < kRows * kPanelVectors; ++i) Floats::store(sums[i], result + i * kLanes);
  p.prefetch = prefetch;
}

template <class Steps>
void multiply_codes(Product& p, const CodeRun& run) {
  run_code_tiles(p, run, {{1, sum_codes<Steps, 1>}, {3, sum_codes<Steps, 3>}});
}

}  // namespace weft::cpu::dense::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
