// The inner loop of the Resize kernel: weighted sums of slices, which are whole rows or pixels.
#pragma once

#include <cstdint>

#include "src/cpu/simd.h"

namespace weft::cpu {

// The taps of ResizeTaps over a source of slices that hold `length` elements each.
template <class T>
struct Blend {
  const int32_t* first = nullptr;
  const int32_t* indices = nullptr;
  const T* weights = nullptr;
  int64_t length = 0;
  int64_t source_slices = 0;
  int32_t index_mask = -1;  // lets the source be a ring of slices
};

// Writes output slices [begin, end), the first of them at `target`.
template <class T>
using BlendLoop = void (*)(const Blend<T>& blend, const T* source, int64_t begin, int64_t end,
                           T* target);

struct BlendLoops {
  BlendLoop<float> f32 = nullptr;
  BlendLoop<double> f64 = nullptr;
};

BlendLoops blend_loops(Simd simd);

}  // namespace weft::cpu
