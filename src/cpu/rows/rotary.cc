// Rotary embedding of rows whose pairs lie half a row apart. It rounds as the plain ops do.
#include <array>

#include "src/cpu/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "src/cpu/rows/rotary.cc"
#include <hwy/foreach_target.h>

#include "src/cpu/rows/rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

using namespace rows;

// The angles of the second half lie `second_angles` after those of the first.
void rotate_row(const float* x, const float* cosines, const float* sines, int64_t pairs,
                int64_t second_angles, float* y) {
  for_vectors(pairs, [&](int64_t i, int64_t count) HWY_ATTR {
    const V real = load(x + i, count);
    const V imaginary = load(x + pairs + i, count);
    const auto times = [&](V v, const float* angles)
                           HWY_ATTR { return hn::Mul(v, load(angles + i, count)); };
    store(hn::Sub(times(real, cosines), times(imaginary, sines)), y + i, count);
    store(hn::Add(times(real, sines + second_angles), times(imaginary, cosines + second_angles)),
          y + pairs + i, count);
  });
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
  RotaryKernel(const KernelSpec& spec, const Machine& machine)
      : features_(spec.outputs[0].dims.back()),
        second_angles_(spec.inputs[1].dims.back() - features_ / 2),
        loop_(WEFT_FOR_SIMD(machine.simd, rotate_row)),
        pool_(machine.pool) {
    const TensorDesc& y = spec.outputs[0];
    for (const int64_t axis : y.order()) {
      if (axis == y.rank() - 1 || y.dims[axis] == 1) continue;
      rows_.push_back(y.dims[axis]);
      for (size_t i = 0; i < strides_.size(); ++i) {
        strides_[i].push_back(spec.inputs[i].dims[axis] == 1 ? 0 : spec.inputs[i].strides[axis]);
      }
    }
  }

  void run(const Launch& launch) const override {
    pool_.for_ranges(
        rows_.product(), kGrainElements / features_,
        [&](int64_t begin, int64_t end, int /*slot*/) { run_rows(launch, begin, end); });
  }

 private:
  void run_rows(const Launch& launch, int64_t begin, int64_t end) const {
    Dims index = rows_;
    for (int64_t axis = rows_.size() - 1, rest = begin; axis >= 0; rest /= rows_[axis--]) {
      index[axis] = rest % rows_[axis];
    }
    const auto input = [&](size_t i) {
      const float* row = launch.inputs[i].as<float>();
      for (int axis = 0; axis < rows_.size(); ++axis) row += index[axis] * strides_[i][axis];
      return row;
    };
    for (int64_t row = begin; row < end; ++row, next_index(index, rows_)) {
      loop_(input(0), input(1), input(2), features_ / 2, second_angles_,
            launch.outputs[0].as<float>() + row * features_);
    }
  }

  int64_t features_;
  int64_t second_angles_;
  Dims rows_;                    // the other axes, in the output's order
  std::array<Dims, 3> strides_;  // of each input along them
  void (*loop_)(const float* x, const float* cosines, const float* sines, int64_t pairs,
                int64_t second_angles, float* y);
  ThreadPool& pool_;
};

}  // namespace

KernelPtr prepare(const Rotary& /*op*/, const KernelSpec& spec, const Machine& machine) {
  return std::make_unique<RotaryKernel>(spec, machine);
}

}  // namespace weft::cpu
#endif
