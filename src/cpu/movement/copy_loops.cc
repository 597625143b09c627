// No loop here has a scalar tail: the last move of a run ends where the run does, and overlaps the
// one before it. Blocks are copied to locals first, since a store of bytes might alias them.
#include "src/cpu/movement/copy_loops.h"

#include <algorithm>
#include <cstring>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "src/cpu/movement/copy_loops.cc"
#include <hwy/foreach_target.h>

#include "src/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

namespace {

constexpr int64_t kWideBytes = 32;

// The scalar target does without these two.
[[maybe_unused]] HWY_INLINE const uint8_t* bytes_of(const std::byte* from) {
  return reinterpret_cast<const uint8_t*>(from);
}
[[maybe_unused]] HWY_INLINE uint8_t* bytes_of(std::byte* to) {
  return reinterpret_cast<uint8_t*>(to);
}

HWY_INLINE uintptr_t address_of(const void* place) { return reinterpret_cast<uintptr_t>(place); }

// The address need not lie in any buffer.
HWY_INLINE void prefetch(uintptr_t address) {
  __builtin_prefetch(reinterpret_cast<const void*>(address));
}

// From `to` up to the next wide boundary, in whole multiples of `unit_bytes`, a power of two.
HWY_INLINE int64_t bytes_to_boundary(const std::byte* to, int64_t unit_bytes) {
  return (kWideBytes - static_cast<int64_t>(address_of(to) % kWideBytes)) & -unit_bytes;
}

template <int64_t kBytes>
HWY_INLINE void move_bytes(const std::byte* from, std::byte* to) {
  if constexpr (kBytes >= kWideBytes && HWY_MAX_BYTES >= kWideBytes && !kIsFallbackTarget) {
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

// The number of aligned moves does not depend on the alignment, so the branches are foreseen.
HWY_INLINE void move_long_run(const std::byte* from, std::byte* to, int64_t bytes) {
  move_bytes<kWideBytes>(from, to);
  int64_t done = bytes_to_boundary(to, 1);
  int64_t left = bytes - kWideBytes;
  for (; left >= 4 * kWideBytes; left -= 4 * kWideBytes, done += 4 * kWideBytes) {
    move_bytes<4 * kWideBytes>(from + done, to + done);
  }
  for (; left >= kWideBytes; left -= kWideBytes, done += kWideBytes) {
    move_bytes<kWideBytes>(from + done, to + done);
  }
  if (left > 0) move_bytes<kWideBytes>(from + bytes - 2 * kWideBytes, to + bytes - 2 * kWideBytes);
  move_bytes<kWideBytes>(from + bytes - kWideBytes, to + bytes - kWideBytes);
}

// A processor does not foresee jumps in the source, so a run a little further on is prefetched.
void move_long_runs(const CopyBlock& block, int64_t unit_bytes) {
  constexpr int64_t kAheadBytes = 2048;
  const auto [source, target, rows, columns] = block;
  const CopyLoop& inner = columns.count > 1 ? columns : rows;
  const bool jumps = inner.count > 1 && inner.source_stride != unit_bytes;
  const int64_t prefetched_bytes = jumps ? std::min(unit_bytes, 2 * kAheadBytes) : 0;
  const int64_t ahead = std::min(ceil_div(kAheadBytes, unit_bytes), columns.count);
  const int64_t to_next_row =
      rows.count > 1 ? rows.source_stride - columns.count * columns.source_stride : 0;
  for (int64_t row = 0; row < rows.count; ++row) {
    for (int64_t column = 0; column < columns.count; ++column) {
      const std::byte* const from =
          source + row * rows.source_stride + column * columns.source_stride;
      const uintptr_t later = address_of(from) + ahead * columns.source_stride +
                              (column + ahead >= columns.count ? to_next_row : 0);
      for (int64_t i = 0; i < prefetched_bytes; i += kLineBytes) prefetch(later + i);
      move_long_run(from, target + row * rows.target_stride + column * columns.target_stride,
                    unit_bytes);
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

// Each round interleaves the first half of the vectors with the second; log2(n) of them transpose.
template <class Unit>
HWY_INLINE void transpose_square(const std::byte* from, int64_t from_stride, std::byte* to,
                                 int64_t to_stride) {
  constexpr int kSide = kLaneBytes / sizeof(Unit);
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
// There are too many streams for a processor to follow, so the next block's lines are prefetched.
template <class Unit>
void transpose_units(const CopyBlock& block, const CopyLoop& next) {
  constexpr auto kUnitBytes = static_cast<int64_t>(sizeof(Unit));
  constexpr int64_t kSide = kLaneBytes / kUnitBytes;
  const auto [source, target, rows, columns] = block;
  const uintptr_t next_source = address_of(source) + next.source_stride;
  const uintptr_t next_target = address_of(target) + next.target_stride;
  for (int64_t strip = 0; strip < columns.count; strip += 4 * kSide) {
    const int64_t strip_end = std::min(strip + 4 * kSide, columns.count);
    for (int64_t next_row = 0; next_row < rows.count; next_row += kSide) {
      const int64_t row = std::min(next_row, rows.count - kSide);
      for (int64_t i = row; i < row + kSide; ++i) {
        prefetch(next_target + i * rows.target_stride + strip * kUnitBytes);
      }
      for (int64_t i = strip; next_row % (4 * kSide) == 0 && i < strip_end; ++i) {
        prefetch(next_source + i * columns.source_stride + row * kUnitBytes);
      }
      for (int64_t next_column = strip; next_column < strip_end; next_column += kSide) {
        const int64_t column = std::min(next_column, columns.count - kSide);
        transpose_square<Unit>(
            source + column * columns.source_stride + row * kUnitBytes, columns.source_stride,
            target + row * rows.target_stride + column * kUnitBytes, rows.target_stride);
      }
    }
  }
}

void transpose(const CopyBlock& block, int64_t unit_bytes, const CopyLoop& next) {
  if (unit_bytes == 4) return transpose_units<uint32_t>(block, next);
  if (unit_bytes == 1) return transpose_units<uint8_t>(block, next);
  return unit_bytes == 2 ? transpose_units<uint16_t>(block, next)
                         : transpose_units<uint64_t>(block, next);
}

// ---- Shuffles ----

using Wide = hn::CappedTag<uint8_t, kWideBytes>;
using WideVector = hn::Vec<Wide>;
constexpr auto kVectorBytes = static_cast<int64_t>(hn::MaxLanes(Wide()));

// A reversed tap is loaded with its lanes exchanged, and so are its picks and its result.
template <Shuffle::Lanes kLanes, class D>
HWY_INLINE hn::Vec<D> in_load_order(D d, hn::Vec<D> v) {
  if constexpr (kLanes == Shuffle::Lanes::kReversed) return hn::ConcatLowerUpper(d, v, v);
  return v;
}

template <Shuffle::Lanes kLanes, class D>
HWY_INLINE hn::Vec<D> load_tap(D d, const uint8_t* from, const int64_t* offsets) {
  if constexpr (kLanes == Shuffle::Lanes::kSame) {
    return hn::LoadDup128(d, from + offsets[0]);
  } else if constexpr (kLanes == Shuffle::Lanes::kReversed) {
    return hn::LoadU(d, from + offsets[1]);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, hn::LoadU(half, from + offsets[1]), hn::LoadU(half, from + offsets[0]));
  }
}

template <Shuffle::Lanes kLanes, int kTaps>
int64_t shuffle_rows(const CopyBlock& block, const Shuffle& shuffle) {
  constexpr int kAllTaps = Shuffle::kVectors * kTaps;
  const Wide d;
  const auto [source, target, rows, columns] = block;
  WideVector picks[kAllTaps];
  int64_t offsets[kAllTaps][Shuffle::kMaxLanes];
#pragma GCC unroll 12
  for (int i = 0; i < kAllTaps; ++i) {
    picks[i] = in_load_order<kLanes>(d, hn::LoadU(d, shuffle.picks[i / kTaps][i % kTaps]));
    offsets[i][0] = shuffle.offsets[i / kTaps][i % kTaps][0];
    offsets[i][1] = shuffle.offsets[i / kTaps][i % kTaps][1];
  }
  const int64_t step = shuffle.step_columns;
  const int64_t last =
      columns.count - ceil_div(Shuffle::kVectors * kVectorBytes, columns.target_stride);
  const int64_t source_step = step * columns.source_stride;
  const int64_t target_step = step * columns.target_stride;
  for (int64_t row = 0; row < rows.count; ++row) {
    const uint8_t* from = bytes_of(source + row * rows.source_stride);
    uint8_t* to = bytes_of(target + row * rows.target_stride);
    const uint8_t* const last_from = from + last * columns.source_stride;
    uint8_t* const last_to = to + last * columns.target_stride;
    const uintptr_t next_row = address_of(last_from) + rows.source_stride - address_of(to);
    while (true) {
      // A processor does not foresee rows that are read backwards, so the next is fetched forwards.
      if constexpr (kLanes == Shuffle::Lanes::kReversed) {
        prefetch(next_row + address_of(to));
        prefetch(next_row + address_of(to) + kLineBytes);
      }
#pragma GCC unroll 3
      for (int v = 0; v < Shuffle::kVectors; ++v) {
        WideVector bytes = hn::Zero(d);
#pragma GCC unroll 4
        for (int i = v * kTaps; i < (v + 1) * kTaps; ++i) {
          const WideVector tap = load_tap<kLanes>(d, from, offsets[i]);
          bytes = hn::Or(bytes, hn::TableLookupBytesOr0(tap, picks[i]));
        }
        hn::StoreU(in_load_order<kLanes>(d, bytes), d, to + v * kVectorBytes);
      }
      if (HWY_LIKELY(last_to - to > target_step)) {
        from += source_step;
        to += target_step;
      } else if (to != last_to) {
        from = last_from;
        to = last_to;
      } else {
        break;
      }
    }
  }
  return last + step;
}

template <Shuffle::Lanes kLanes>
int64_t shuffle_with(const CopyBlock& block, const Shuffle& plan) {
  switch (plan.taps) {
    case 1: return shuffle_rows<kLanes, 1>(block, plan);
    case 2: return shuffle_rows<kLanes, 2>(block, plan);
    case 3: return shuffle_rows<kLanes, 3>(block, plan);
    default: return shuffle_rows<kLanes, Shuffle::kMaxTaps>(block, plan);
  }
}

int64_t shuffle(const CopyBlock& block, const Shuffle& plan) {
#if HWY_TARGET <= HWY_AVX2
  using enum Shuffle::Lanes;
  if (plan.lanes == kApart) return shuffle_with<kApart>(block, plan);
  if (plan.lanes == kReversed) return shuffle_with<kReversed>(block, plan);
#endif
  return shuffle_with<Shuffle::Lanes::kSame>(block, plan);
}

// ---- Splits ----

// Closes the gap behind the first 12 bytes of a vector's first lane.
template <class D>
HWY_INLINE hn::Vec<D> join_lanes(D d, hn::Vec<D> v) {
  if constexpr (kLanesOf<D> == kLaneBytes) {
    return v;
  } else {
    static constexpr uint32_t kWords[] = {0, 1, 2, 4, 5, 6, 7, 7};
    const hn::Repartition<uint32_t, D> words;
    return hn::BitCast(
        d, hn::TableLookupLanes(hn::BitCast(words, v), hn::SetTableIndices(words, kWords)));
  }
}

template <int kPhases, int64_t kUsedBytes>
void split_rows(const CopyBlock& block, const Split& split) {
  constexpr int64_t kSourceBytes = kPhases * kUsedBytes;
  constexpr int64_t kStep = kVectorBytes / kLaneBytes * kUsedBytes;
  constexpr auto kLanes =
      kVectorBytes > kLaneBytes ? Shuffle::Lanes::kApart : Shuffle::Lanes::kSame;
  const Wide d;
  const auto [source, target, rows, columns] = block;
  const int64_t phase_stride = split.phases.target_stride;
  WideVector picks[kPhases * kPhases];
#pragma GCC unroll 16
  for (int i = 0; i < kPhases * kPhases; ++i) {
    picks[i] = hn::LoadDup128(d, split.picks[i / kPhases][i % kPhases]);
  }
  const auto step = [&](const uint8_t* from, uint8_t* to, size_t stored_bytes) HWY_ATTR {
    WideVector taps[kPhases];
#pragma GCC unroll 4
    for (int tap = 0; tap < kPhases; ++tap) {
      const int64_t offsets[] = {0, kSourceBytes};
      taps[tap] = load_tap<kLanes>(d, from + Split::tap_offset(tap, kSourceBytes), offsets);
    }
#pragma GCC unroll 4
    for (int phase = 0; phase < kPhases; ++phase) {
      WideVector bytes = hn::Zero(d);
#pragma GCC unroll 4
      for (int tap = 0; tap < kPhases; ++tap) {
        bytes = hn::Or(bytes, hn::TableLookupBytesOr0(taps[tap], picks[phase * kPhases + tap]));
      }
      if constexpr (kUsedBytes < kLaneBytes) bytes = join_lanes(d, bytes);
      store_partial(bytes, d, to + phase * phase_stride, stored_bytes);
    }
  };
  const int64_t row_bytes = columns.count * columns.target_stride;
  const int64_t next_row = rows.count > 1 ? rows.source_stride : 0;
  for (int64_t row = 0; row < rows.count; ++row) {
    const uint8_t* const from = bytes_of(source + row * rows.source_stride);
    uint8_t* const to = bytes_of(target + row * rows.target_stride);
    int64_t i = 0;
    for (; i + kVectorBytes <= row_bytes; i += kStep) {
      // Rows with others between them would each start cold.
      prefetch(address_of(from + i * kPhases) + next_row);
      step(from + i * kPhases, to + i, kVectorBytes);
    }
    for (; i < row_bytes; i += kStep) {
      const int64_t last = std::min(i, row_bytes - kStep);
      step(from + last * kPhases, to + last, kStep);
    }
  }
}

template <int kPhases>
HWY_FLATTEN void split_into(const CopyBlock& block, const Split& plan) {
  if (plan.lane_bytes == kLaneBytes) return split_rows<kPhases, kLaneBytes>(block, plan);
  split_rows<kPhases, 12>(block, plan);
}

void split(const CopyBlock& block, const Split& plan) {
  if (plan.phases.count == 2) return split_into<2>(block, plan);
  return plan.phases.count == 3 ? split_into<3>(block, plan) : split_into<4>(block, plan);
}

constexpr CopyLoops kCopyLoops{move, fill, transpose, shuffle, split, kVectorBytes};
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
