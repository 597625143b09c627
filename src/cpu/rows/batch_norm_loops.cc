// The backward loops find a ReLU's mask by working out y again, to the same bits, so y is not read.
#include "src/cpu/rows/batch_norm_loops.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "src/cpu/rows/batch_norm_loops.cc"
#include <hwy/foreach_target.h>

#include "src/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

using D = hn::ScalableTag<float>;
using V = hn::Vec<D>;
constexpr int64_t kLanes = kLanesOf<D>;
// A vector of channels goes down this many rows before the next has its turn.
constexpr int64_t kBlockRows = 8;

// One vector of channels in a block of rows. Offsets count elements of x.
struct Column {
  int64_t channel;
  size_t lanes;
  int64_t begin;
  int64_t end;

  HWY_INLINE V load(const float* from) const { return load_partial(D(), from, lanes); }
  HWY_INLINE void store(V value, float* to) const { store_partial(value, D(), to, lanes); }
  HWY_INLINE V entries(const float* vector) const { return load(vector + channel); }
  HWY_INLINE void add_to(float* vector, V value) const {
    store(hn::Add(entries(vector), value), vector + channel);
  }
};

template <class Visit>
HWY_INLINE void for_each_column(const NormRows& rows, const Visit& visit) {
  const int64_t channels = rows.channels;
  const int64_t total = rows.count * channels;
  for (int64_t begin = 0; begin < total; begin += kBlockRows * channels) {
    const int64_t end = std::min(begin + kBlockRows * channels, total);
    int64_t channel = 0;
    for (; channel + kLanes <= channels; channel += kLanes) {
      visit(Column{channel, kLanes, begin + channel, end});
    }
    if (channel < channels) {
      visit(Column{channel, static_cast<size_t>(channels - channel), begin + channel, end});
    }
  }
}

// What the rows of a column share.
struct Norm {
  HWY_INLINE Norm(const NormRows& rows, const Column& column)
      : centre(column.entries(rows.centre)),
        factor(column.entries(rows.factor)),
        bias(column.entries(rows.bias)),
        has_relu(rows.has_relu) {}

  HWY_INLINE V y(V deviation) const { return hn::MulAdd(deviation, factor, bias); }
  HWY_INLINE V masked(V dy, V deviation) const {
    return has_relu ? hn::IfThenElseZero(hn::Gt(y(deviation), hn::Zero(D())), dy) : dy;
  }

  V centre;
  V factor;
  V bias;
  bool has_relu;
};

// Each loop copies `given`, which its stores could otherwise alias.

void add_moments(const NormRows& given, float* first, float* second) {
  const NormRows rows = given;
  for_each_column(rows, [&](const Column& column) HWY_ATTR {
    const V centre = column.entries(rows.centre);
    V sum = hn::Zero(D());
    V squares = sum;
    for (int64_t at = column.begin; at < column.end; at += rows.channels) {
      const V deviation = hn::Sub(column.load(rows.x + at), centre);
      sum = hn::Add(sum, deviation);
      squares = hn::MulAdd(deviation, deviation, squares);
    }
    column.add_to(first, sum);
    column.add_to(second, squares);
  });
}

void add_gradient_sums(const NormRows& given, float* first, float* second) {
  const NormRows rows = given;
  for_each_column(rows, [&](const Column& column) HWY_ATTR {
    const Norm norm(rows, column);
    V sum = hn::Zero(D());
    V products = sum;
    for (int64_t at = column.begin; at < column.end; at += rows.channels) {
      const V deviation = hn::Sub(column.load(rows.x + at), norm.centre);
      const V dy = norm.masked(column.load(rows.other + at), deviation);
      sum = hn::Add(sum, dy);
      products = hn::MulAdd(dy, deviation, products);
    }
    column.add_to(first, sum);
    column.add_to(second, products);
  });
}

void normalize(const NormRows& given, float* y) {
  const NormRows rows = given;
  for_each_column(rows, [&](const Column& column) HWY_ATTR {
    const Norm norm(rows, column);
    for (int64_t at = column.begin; at < column.end; at += rows.channels) {
      V result = norm.y(hn::Sub(column.load(rows.x + at), norm.centre));
      if (rows.other != nullptr) result = hn::Add(result, column.load(rows.other + at));
      column.store(norm.has_relu ? at_least(result, hn::Zero(D())) : result, y + at);
    }
  });
}

void differentiate(const NormRows& given, const float* offsets, const float* slopes, float* dx) {
  const NormRows rows = given;
  for_each_column(rows, [&](const Column& column) HWY_ATTR {
    const Norm norm(rows, column);
    const V offset = column.entries(offsets);
    const V slope = column.entries(slopes);
    for (int64_t at = column.begin; at < column.end; at += rows.channels) {
      const V deviation = hn::Sub(column.load(rows.x + at), norm.centre);
      const V dy = norm.masked(column.load(rows.other + at), deviation);
      const V rest = hn::NegMulAdd(deviation, slope, hn::Sub(dy, offset));
      column.store(hn::Mul(rest, norm.factor), dx + at);
    }
  });
}

BatchNormLoops all_batch_norm_loops() {
  return {add_moments, add_gradient_sums, normalize, differentiate};
}

}  // namespace
}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {

BatchNormLoops batch_norm_loops(Simd simd) { return WEFT_FOR_SIMD(simd, all_batch_norm_loops)(); }

}  // namespace weft::cpu
#endif
