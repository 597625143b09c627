// What the kernels that work along one axis share: the cutting of an [outer, extent, inner] tensor
// into strips for the threads, and the choice of a function by dtype.
#pragma once

#include <algorithm>
#include <cstdint>

#include "src/core/shape.h"
#include "src/cpu/thread_pool.h"

namespace weft::cpu {

// `count` lines of `extent` elements. If `inner` is 1 they are rows that follow one another.
// Otherwise they are neighbouring columns, and the elements of each lie `inner` apart.
struct Strip {
  int64_t count;
  int64_t extent;
  int64_t inner;

  // From one line's start to the next's.
  int64_t line_stride() const { return inner == 1 ? extent : 1; }
};

// The most columns in a strip.
inline constexpr int64_t kStripColumns = 256;

// Where a strip starts.
struct StripPlace {
  int64_t outer;
  int64_t column;
  int slot;  // of the thread

  int64_t offset(int64_t extent, int64_t inner) const { return outer * extent * inner + column; }
};

// Covers the tensor with strips, and gives a thread at least `grain_elements` at a time.
inline void for_strips(ThreadPool& pool, const AxisSplit& split, int64_t grain_elements,
                       FunctionRef<void(const Strip&, const StripPlace&)> task) {
  const int64_t width = std::min(split.inner, kStripColumns);
  const int64_t across = ceil_div(split.inner, width);
  const auto run_range = [&](int64_t begin, int64_t end, int slot) {
    if (split.inner == 1) return task({end - begin, split.extent, 1}, {begin, 0, slot});
    for (int64_t i = begin; i < end; ++i) {
      const int64_t column = i % across * width;
      task({std::min(width, split.inner - column), split.extent, split.inner},
           {i / across, column, slot});
    }
  };
  pool.for_ranges(split.outer * across, ceil_div(grain_elements, split.extent * width), run_range);
}

// choose(T{}) for the C++ type of f32, f64, i32 or i64; null for other dtypes.
template <class Choose>
auto by_axis_dtype(DType dtype, const Choose& choose) -> decltype(choose(float{})) {
  switch (dtype) {
    case DType::kF32: return choose(float{});
    case DType::kF64: return choose(double{});
    case DType::kI32: return choose(int32_t{});
    case DType::kI64: return choose(int64_t{});
    default: return nullptr;
  }
}

}  // namespace weft::cpu
