// Layer and RMS normalisation of contiguous rows.
//
// The variance is that of the centred row, since the mean of squares less the squared mean cancels
// badly. Each step is taken for a few rows before the next, so that their sums and roots overlap.
#include <cmath>

#include "src/cpu/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "src/cpu/rows/norm.cc"
#include <hwy/foreach_target.h>

#include "src/cpu/rows/rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

using namespace rows;

void normalize_rows(const Launch& launch, int64_t extent, const Norm& op, int64_t begin,
                    int64_t end) {
  constexpr int64_t kBlockRows = 4;
  const float* const scale = launch.inputs.size() > 1 ? launch.inputs[1].as<float>() : nullptr;
  const float* const bias = launch.inputs.size() > 2 ? launch.inputs[2].as<float>() : nullptr;
  const auto size = static_cast<float>(extent);
  for (int64_t first = begin; first < end; first += kBlockRows) {
    const int64_t rows = std::min(kBlockRows, end - first);
    const float* const x = launch.inputs[0].as<float>() + first * extent;
    float* const y = launch.outputs[0].as<float>() + first * extent;
    float means[kBlockRows];
    float factors[kBlockRows];
    for (int64_t row = 0; row < rows; ++row) {
      const auto term = [&](int64_t i, int64_t count)
                            HWY_ATTR { return load(x + row * extent + i, count); };
      means[row] = op.centers ? sum_row(extent, term) / size : 0;
    }
    for (int64_t row = 0; row < rows; ++row) {
      const V mean = hn::Set(kD, means[row]);
      const float squares = sum_row(extent, [&](int64_t i, int64_t count) HWY_ATTR {
        const V centered = hn::Sub(load(x + row * extent + i, count), mean);
        return hn::Mul(centered, centered);
      });
      factors[row] = 1 / hn::GetLane(square_root(hn::Set(kD, squares / size + op.epsilon)));
    }
    for (int64_t row = 0; row < rows; ++row) {
      const V mean = hn::Set(kD, means[row]);
      const V factor = hn::Set(kD, factors[row]);
      for_vectors(extent, [&](int64_t i, int64_t count) HWY_ATTR {
        V v = hn::Mul(hn::Sub(load(x + row * extent + i, count), mean), factor);
        if (bias != nullptr) {
          v = hn::MulAdd(v, load(scale + i, count), load(bias + i, count));
        } else if (scale != nullptr) {
          v = hn::Mul(v, load(scale + i, count));
        }
        store(v, y + row * extent + i, count);
      });
    }
  }
}

}  // namespace
}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {
namespace {

constexpr int64_t kGrainElements = 8192;

class NormKernel final : public Kernel {
 public:
  NormKernel(const Norm& op, const TensorDesc& x, const Machine& machine)
      : extent_(x.dims.back()),
        rows_(x.count() / extent_),
        op_(op),
        loop_(WEFT_FOR_SIMD(machine.simd, normalize_rows)),
        pool_(machine.pool) {}

  void run(const Launch& launch) const override {
    pool_.for_ranges(
        rows_, kGrainElements / extent_,
        [&](int64_t begin, int64_t end, int /*slot*/) { loop_(launch, extent_, op_, begin, end); });
  }

 private:
  int64_t extent_;
  int64_t rows_;
  Norm op_;
  void (*loop_)(const Launch& launch, int64_t extent, const Norm& op, int64_t begin, int64_t end);
  ThreadPool& pool_;
};

}  // namespace

KernelPtr prepare(const Norm& op, const KernelSpec& spec, const Machine& machine) {
  return std::make_unique<NormKernel>(op, spec.inputs[0], machine);
}

}  // namespace weft::cpu
#endif
