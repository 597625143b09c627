// Class probabilities from pairwise ones, by the second method of Wu, Lin and Weng (2004): the p
// that sums to 1 and makes p'Qp least, found one coordinate at a time. It stops where LIBSVM does,
// since that is what a trained model's probabilities mean.
#include <algorithm>
#include <cmath>

#include "src/cpu/kernels.h"

namespace weft::cpu {
namespace {

class CouplingKernel final : public Kernel {
 public:
  explicit CouplingKernel(const KernelSpec& spec)
      : rows_(spec.inputs[0].dims[0]),
        pairs_(spec.inputs[0].dims[1]),
        k_(spec.outputs[0].dims[1]) {}

  int64_t scratch_bytes() const override { return (k_ * k_ + k_) * size_of(DType::kF64); }

  void run(const Launch& launch) const override {
    auto* const q = launch.scratch.as<double>();
    for (int64_t row = 0; row < rows_; ++row) {
      fill_matrix(launch.inputs[0].as<double>() + row * pairs_, q);
      descend(q, q + k_ * k_, launch.outputs[0].as<double>() + row * k_);
    }
  }

 private:
  void fill_matrix(const double* pairs, double* q) const {
    std::fill_n(q, k_ * k_, 0);
    for (int64_t i = 0; i < k_; ++i) {
      for (int64_t j = i + 1; j < k_; ++j) {
        const double first = *pairs++;
        q[i * k_ + j] = q[j * k_ + i] = -first * (1 - first);
        q[i * k_ + i] += (1 - first) * (1 - first);
        q[j * k_ + j] += first * first;
      }
    }
  }

  // `slope` is Qp, and `level` p'Qp. At the minimum all slopes equal the level.
  void descend(const double* q, double* slope, double* p) const {
    const double tolerance = 0.005 / static_cast<double>(k_);
    std::fill_n(p, k_, 1 / static_cast<double>(k_));
    for (int64_t sweep = 0; sweep < std::max<int64_t>(100, k_); ++sweep) {
      double level = 0;
      for (int64_t i = 0; i < k_; ++i) {
        slope[i] = 0;
        for (int64_t j = 0; j < k_; ++j) slope[i] += q[i * k_ + j] * p[j];
        level += p[i] * slope[i];
      }
      const auto is_level = [&](double each) { return std::abs(each - level) < tolerance; };
      if (std::all_of(slope, slope + k_, is_level)) return;
      for (int64_t i = 0; i < k_; ++i) {
        const double* const row = q + i * k_;
        const double step = (level - slope[i]) / row[i];
        const double shrink = 1 / (1 + step);
        level = (level + step * (step * row[i] + 2 * slope[i])) * shrink * shrink;
        p[i] += step;
        for (int64_t j = 0; j < k_; ++j) {
          slope[j] = (slope[j] + step * row[j]) * shrink;
          p[j] *= shrink;
        }
      }
    }
  }

  int64_t rows_;
  int64_t pairs_;
  int64_t k_;
};

}  // namespace

KernelPtr prepare(const CouplePairs& /*op*/, const KernelSpec& spec, const Machine& /*machine*/) {
  return std::make_unique<CouplingKernel>(spec);
}

}  // namespace weft::cpu
