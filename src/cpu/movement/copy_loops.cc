// No loop here has a scalar tail: the last move of a run ends where the run does, and overlaps the
// one before it. Blocks are copied to locals first, since a store of bytes might alias them.
#include "src/cpu/movement/copy_loops.h"

#include <algorithm>
#include <cstring>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "src/cpu/movement/copy_loops.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

namespace {

constexpr bool kHasVectors = HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128;
constexpr int64_t kWideBytes = 32;

HWY_INLINE const uint8_t* bytes_of(const std::byte* from) {
  return reinterpret_cast<const uint8_t*>(from);
}
HWY_INLINE uint8_t* bytes_of(std::byte* to) { return reinterpret_cast<uint8_t*>(to); }

// From `to` up to the next wide boundary, in whole multiples of `unit_bytes`, a power of two.
HWY_INLINE int64_t bytes_to_boundary(const std::byte* to, int64_t unit_bytes) {
  return (kWideBytes - static_cast<int64_t>(reinterpret_cast<uintptr_t>(to) % kWideBytes)) &
         -unit_bytes;
}

template <int64_t kBytes>
HWY_INLINE void move_bytes(const std::byte* from, std::byte* to) {
  if constexpr (kBytes >= kWideBytes && HWY_MAX_BYTES >= kWideBytes && kHasVectors) {
    const hn::CappedTag<uint8_t, kWideBytes> d;
#pragma GCC unroll 4
    for (int64_t i = 0; i < kBytes; i += kWideBytes) {
      hn::StoreU(hn::LoadU(d, bytes_of(from) + i), d, bytes_of(to) + i);
    }
  } else {
    std::memcpy(to, from, kBytes);
  }
}

// Runs of kBytes exactly, or with kTwice of up to twice as many.
template <int64_t kBytes, bool kTwice>
void move_short_runs(const CopyBlock& block, int64_t unit_bytes) {
  const auto [source, target, rows, columns] = block;
  const int64_t second = unit_bytes - kBytes;
  for (int64_t row = 0; row < rows.count; ++row) {
    const std::byte* from = source + row * rows.source_stride;
    std::byte* to = target + row * rows.target_stride;
#pragma GCC unroll 2
    for (int64_t column = 0; column < columns.count; ++column) {
      const std::byte* run_from = from + column * columns.source_stride;
      std::byte* run_to = to + column * columns.target_stride;
      move_bytes<kBytes>(run_from, run_to);
      if constexpr (kTwice) move_bytes<kBytes>(run_from + second, run_to + second);
    }
  }
}

HWY_INLINE void move_long_run(const std::byte* from, std::byte* to, int64_t bytes) {
  move_bytes<kWideBytes>(from, to);
  int64_t done = bytes_to_boundary(to, 1);
  for (; done + 4 * kWideBytes <= bytes; done += 4 * kWideBytes) {
    move_bytes<4 * kWideBytes>(from + done, to + done);
  }
  for (; done + kWideBytes < bytes; done += kWideBytes) {
    move_bytes<kWideBytes>(from + done, to + done);
  }
  move_bytes<kWideBytes>(from + bytes - kWideBytes, to + bytes - kWideBytes);
}

void move_long_runs(const CopyBlock& block, int64_t unit_bytes) {
  const auto [source, target, rows, columns] = block;
  for (int64_t row = 0; row < rows.count; ++row) {
    for (int64_t column = 0; column < columns.count; ++column) {
      move_long_run(source + row * rows.source_stride + column * columns.source_stride,
                    target + row * rows.target_stride + column * columns.target_stride, unit_bytes);
    }
  }
}

void move(const CopyBlock& given, int64_t unit_bytes) {
  if (unit_bytes > 2 * kWideBytes) return move_long_runs(given, unit_bytes);
  CopyBlock block = given;
  if (block.columns.count < std::min<int64_t>(block.rows.count, 8)) {
    std::swap(block.rows, block.columns);
  }
  if (unit_bytes > 32) return move_short_runs<32, true>(block, unit_bytes);
  if (unit_bytes > 16) return move_short_runs<16, true>(block, unit_bytes);
  if (unit_bytes == 16) return move_short_runs<16, false>(block, unit_bytes);
  if (unit_bytes > 8) return move_short_runs<8, true>(block, unit_bytes);
  if (unit_bytes == 8) return move_short_runs<8, false>(block, unit_bytes);
  if (unit_bytes > 4) return move_short_runs<4, true>(block, unit_bytes);
  if (unit_bytes == 4) return move_short_runs<4, false>(block, unit_bytes);
  if (unit_bytes == 3) return move_short_runs<2, true>(block, unit_bytes);
  if (unit_bytes == 2) return move_short_runs<2, false>(block, unit_bytes);
  return move_short_runs<1, false>(block, unit_bytes);
}

#if HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128

// ---- Fills ----

template <class Unit>
HWY_INLINE uint64_t repeat_unit(const std::byte* from) {
  Unit unit;
  std::memcpy(&unit, from, sizeof unit);
  return uint64_t{unit} * (UINT64_MAX / static_cast<Unit>(UINT64_MAX));
}

HWY_INLINE uint64_t repeat_unit(const std::byte* from, int64_t unit_bytes) {
  if (unit_bytes == 4) return repeat_unit<uint32_t>(from);
  if (unit_bytes == 1) return repeat_unit<uint8_t>(from);
  return unit_bytes == 2 ? repeat_unit<uint16_t>(from) : repeat_unit<uint64_t>(from);
}

template <size_t kBytes>
HWY_INLINE void store_pattern(uint64_t pattern, std::byte* to) {
  if constexpr (kBytes <= sizeof pattern) {
    std::memcpy(to, &pattern, kBytes);
  } else {
    const hn::CappedTag<uint64_t, kBytes / sizeof pattern> words;
    const hn::Repartition<uint8_t, decltype(words)> d;
    for (size_t i = 0; i < kBytes; i += hn::Lanes(d)) {
      hn::StoreU(hn::BitCast(d, hn::Set(words, pattern)), d, bytes_of(to) + i);
    }
  }
}

// Rows of at least kBytes, and below twice that unless they are wide.
template <int64_t kBytes>
void fill_rows(const CopyBlock& block, int64_t unit_bytes) {
  const auto [source, target, rows, columns] = block;
  const int64_t last = columns.count * unit_bytes - kBytes;
  for (int64_t row = 0; row < rows.count; ++row) {
    const uint64_t pattern = repeat_unit(source + row * rows.source_stride, unit_bytes);
    std::byte* to = target + row * rows.target_stride;
    store_pattern<kBytes>(pattern, to);
    if constexpr (kBytes == kWideBytes) {
      for (int64_t done = bytes_to_boundary(to, unit_bytes); done < last; done += kBytes) {
        store_pattern<kBytes>(pattern, to + done);
      }
    }
    store_pattern<kBytes>(pattern, to + last);
  }
}

void fill(const CopyBlock& block, int64_t unit_bytes) {
  const int64_t row_bytes = block.columns.count * unit_bytes;
  if (row_bytes >= kWideBytes) return fill_rows<kWideBytes>(block, unit_bytes);
  if (row_bytes >= 16) return fill_rows<16>(block, unit_bytes);
  if (row_bytes >= 8) return fill_rows<8>(block, unit_bytes);
  if (row_bytes >= 4) return fill_rows<4>(block, unit_bytes);
  return move(block, unit_bytes);
}

// ---- Transpositions ----

using Narrow = hn::Full128<uint8_t>;
using NarrowVector = hn::Vec<Narrow>;

// Each round interleaves the first half of the vectors with the second; log2(n) of them transpose.
template <class Unit>
HWY_INLINE void transpose_square(const std::byte* from, int64_t from_stride, std::byte* to,
                                 int64_t to_stride) {
  constexpr int kSide = kShuffleBytes / sizeof(Unit);
  const hn::Full128<Unit> d;
  hn::Vec<decltype(d)> lines[kSide];
#pragma GCC unroll 16
  for (int i = 0; i < kSide; ++i) {
    lines[i] = hn::BitCast(d, hn::LoadU(Narrow(), bytes_of(from + i * from_stride)));
  }
#pragma GCC unroll 4
  for (int round = 1; round < kSide; round *= 2) {
    hn::Vec<decltype(d)> mixed[kSide];
#pragma GCC unroll 8
    for (int i = 0; i < kSide / 2; ++i) {
      mixed[2 * i] = hn::InterleaveLower(d, lines[i], lines[i + kSide / 2]);
      mixed[2 * i + 1] = hn::InterleaveUpper(d, lines[i], lines[i + kSide / 2]);
    }
#pragma GCC unroll 16
    for (int i = 0; i < kSide; ++i) lines[i] = mixed[i];
  }
#pragma GCC unroll 16
  for (int i = 0; i < kSide; ++i) {
    hn::StoreU(hn::BitCast(Narrow(), lines[i]), Narrow(), bytes_of(to + i * to_stride));
  }
}

// Works in strips that are one cache line of the target wide, so that each line is written at once.
template <class Unit>
void transpose_units(const CopyBlock& block) {
  constexpr auto kUnitBytes = static_cast<int64_t>(sizeof(Unit));
  constexpr int64_t kSide = kShuffleBytes / kUnitBytes;
  const auto [source, target, rows, columns] = block;
  for (int64_t strip = 0; strip < columns.count; strip += 4 * kSide) {
    const int64_t strip_end = std::min(strip + 4 * kSide, columns.count);
    for (int64_t next_row = 0; next_row < rows.count; next_row += kSide) {
      const int64_t row = std::min(next_row, rows.count - kSide);
      for (int64_t next_column = strip; next_column < strip_end; next_column += kSide) {
        const int64_t column = std::min(next_column, columns.count - kSide);
        transpose_square<Unit>(
            source + column * columns.source_stride + row * kUnitBytes, columns.source_stride,
            target + row * rows.target_stride + column * kUnitBytes, rows.target_stride);
      }
    }
  }
}

void transpose(const CopyBlock& block, int64_t unit_bytes) {
  if (unit_bytes == 4) return transpose_units<uint32_t>(block);
  if (unit_bytes == 1) return transpose_units<uint8_t>(block);
  return unit_bytes == 2 ? transpose_units<uint16_t>(block) : transpose_units<uint64_t>(block);
}

// ---- Shuffles ----

HWY_INLINE NarrowVector pick(const std::byte* from, NarrowVector picks) {
  return hn::TableLookupBytesOr0(hn::LoadU(Narrow(), bytes_of(from)), picks);
}

HWY_INLINE NarrowVector pick_taps(const std::byte* from, const ShuffleTaps& taps) {
  NarrowVector bytes = hn::Zero(Narrow());
  for (int tap = 0; tap < taps.count; ++tap) {
    const NarrowVector picks = hn::LoadU(Narrow(), taps.picks[tap].data());
    bytes = hn::Or(bytes, pick(from + taps.offsets[tap], picks));
  }
  return bytes;
}

template <int kTaps>
void shuffle_rows(const CopyBlock& block, const Shuffle& shuffle) {
  const auto [source, target, rows, columns] = block;
  NarrowVector picks[kTaps];
  int64_t offsets[kTaps];
#pragma GCC unroll 4
  for (int tap = 0; tap < kTaps; ++tap) {
    picks[tap] = hn::LoadU(Narrow(), shuffle.step.picks[tap].data());
    offsets[tap] = shuffle.step.offsets[tap];
  }
  const int64_t source_step = shuffle.step_columns * columns.source_stride;
  const int64_t target_step = shuffle.step_columns * columns.target_stride;
  const int64_t last_vector = columns.count * columns.target_stride - kShuffleBytes;
  const int64_t steps = ceil_div(last_vector, target_step);
  for (int64_t row = 0; row < rows.count; ++row) {
    const std::byte* from = source + row * rows.source_stride;
    uint8_t* to = bytes_of(target + row * rows.target_stride);
#pragma GCC unroll 2
    for (int64_t step = 0; step < steps; ++step) {
      NarrowVector bytes = pick(from + step * source_step + offsets[0], picks[0]);
#pragma GCC unroll 4
      for (int tap = 1; tap < kTaps; ++tap) {
        bytes = hn::Or(bytes, pick(from + step * source_step + offsets[tap], picks[tap]));
      }
      hn::StoreU(bytes, Narrow(), to + step * target_step);
    }
    const std::byte* last_column = from + (columns.count - 1) * columns.source_stride;
    hn::StoreU(pick_taps(last_column, shuffle.last), Narrow(), to + last_vector);
  }
}

void shuffle(const CopyBlock& block, const Shuffle& plan) {
  switch (plan.step.count) {
    case 1: return shuffle_rows<1>(block, plan);
    case 2: return shuffle_rows<2>(block, plan);
    case 3: return shuffle_rows<3>(block, plan);
    default: return shuffle_rows<Shuffle::kMaxStepTaps>(block, plan);
  }
}

constexpr CopyLoops kCopyLoops{move, fill, transpose, shuffle};
#else
constexpr CopyLoops kCopyLoops{move};
#endif

}  // namespace
}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {

const CopyLoops& copy_loops(Simd simd) { return *WEFT_FOR_SIMD(simd, kCopyLoops); }

}  // namespace weft::cpu
#endif
