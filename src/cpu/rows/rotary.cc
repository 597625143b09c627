// Rotary embedding, row by row. It rounds as the plain ops do.
#include <algorithm>
#include <array>

#include "src/cpu/kernels.h"
#include "src/cpu/product/direct.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "src/cpu/rows/rotary.cc"
#include <hwy/foreach_target.h>

#include "src/cpu/rows/rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

using namespace rows;

void rotate_halves(const float* x, const float* cosines, const float* sines, int64_t pairs,
                   bool has_angle_for_each, float* y) {
  const int64_t second = has_angle_for_each ? pairs : 0;
  for_vectors(pairs, [&](int64_t i, int64_t count) HWY_ATTR {
    const V real = load(x + i, count);
    const V imaginary = load(x + pairs + i, count);
    const auto times = [&](V v, const float* angles)
                           HWY_ATTR { return hn::Mul(v, load(angles + i, count)); };
    store(hn::Sub(times(real, cosines), times(imaginary, sines)), y + i, count);
    store(hn::Add(times(real, sines + second), times(imaginary, cosines + second)), y + pairs + i,
          count);
  });
}

void rotate_neighbours(const float* x, const float* cosines, const float* sines, int64_t pairs,
                       bool has_angle_for_each, float* y) {
  int64_t i = 0;
  for (; !has_angle_for_each && i + kLanes <= pairs; i += kLanes) {
    V real, imaginary;
    hn::LoadInterleaved2(kD, x + 2 * i, real, imaginary);
    const V cosine = hn::LoadU(kD, cosines + i);
    const V sine = hn::LoadU(kD, sines + i);
    hn::StoreInterleaved2(hn::Sub(hn::Mul(real, cosine), hn::Mul(imaginary, sine)),
                          hn::Add(hn::Mul(real, sine), hn::Mul(imaginary, cosine)), kD, y + 2 * i);
  }
  for (; i < pairs; ++i) {
    const int64_t first = has_angle_for_each ? 2 * i : i;
    const int64_t second = has_angle_for_each ? first + 1 : i;
    y[2 * i] = x[2 * i] * cosines[first] - x[2 * i + 1] * sines[first];
    y[2 * i + 1] = x[2 * i] * sines[second] + x[2 * i + 1] * cosines[second];
  }
}

}  // namespace
}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {
namespace {

constexpr int64_t kGrainElements = 16384;

class RotaryKernel final : public Kernel {
 public:
  RotaryKernel(const Rotary& op, const KernelSpec& spec, const Machine& machine)
      : features_(spec.outputs[0].dims.back()),
        has_angle_for_each_(spec.inputs[1].dims.back() == features_),
        pairs_(has_angle_for_each_ ? features_ / 2 : spec.inputs[1].dims.back()),
        loop_(op.interleaved ? WEFT_FOR_SIMD(machine.simd, rotate_neighbours)
                             : WEFT_FOR_SIMD(machine.simd, rotate_halves)),
        pool_(machine.pool) {
    const TensorDesc& y = spec.outputs[0];
    for (const int64_t axis : y.order()) {
      if (axis == y.rank() - 1 || y.dims[axis] == 1) continue;
      rows_.push_back(y.dims[axis]);
      for (size_t i = 0; i < strides_.size(); ++i) {
        strides_[i].push_back(spec.inputs[i].dims[axis] == 1 ? 0 : spec.inputs[i].strides[axis]);
      }
    }
    if (!rows_.empty()) return;
    rows_ = {1};
    strides_.fill({0});
  }

  void run(const Launch& launch) const override {
    pool_.for_ranges(
        rows_.product(), kGrainElements / features_,
        [&](int64_t begin, int64_t end, int /*slot*/) { run_rows(launch, begin, end); });
  }

 private:
  void run_rows(const Launch& launch, int64_t begin, int64_t end) const {
    for (int64_t row = begin; row < end;) {
      std::array<const float*, 3> in;
      for (size_t i = 0; i < in.size(); ++i) {
        in[i] = launch.inputs[i].as<float>() + dense::offset_at(row, rows_, strides_[i]);
      }
      const int64_t stop = std::min(end, row - row % rows_.back() + rows_.back());
      for (; row < stop; ++row) {
        float* const y = launch.outputs[0].as<float>() + row * features_;
        loop_(in[0], in[1], in[2], pairs_, has_angle_for_each_, y);
        if (2 * pairs_ < features_)
          std::copy(in[0] + 2 * pairs_, in[0] + features_, y + 2 * pairs_);
        for (size_t i = 0; i < in.size(); ++i) in[i] += strides_[i].back();
      }
    }
  }

  int64_t features_;
  bool has_angle_for_each_;  // feature, and not only for each pair
  int64_t pairs_;
  Dims rows_;                    // the other axes, in the output's order
  std::array<Dims, 3> strides_;  // of each input along them
  void (*loop_)(const float* x, const float* cosines, const float* sines, int64_t pairs,
                bool has_angle_for_each, float* y);
  ThreadPool& pool_;
};

}  // namespace

KernelPtr prepare(const Rotary& op, const KernelSpec& spec, const Machine& machine) {
  return std::make_unique<RotaryKernel>(op, spec, machine);
}

}  // namespace weft::cpu
#endif
