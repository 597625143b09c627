// Determinants. Each thread copies a matrix at a time to its scratch as f64, and eliminates there.
#include <algorithm>
#include <cmath>

#include "src/cpu/kernels.h"

namespace weft::cpu {
namespace {

constexpr int64_t kDeterminantGrainElements = 4096;

// Gaussian elimination with partial pivoting, in place.
double eliminate(double* matrix, int64_t n) {
  double product = 1;
  for (int64_t column = 0; column < n; ++column) {
    double* pivot = matrix + column * n;
    double* best = pivot;
    for (double* row = pivot; row < matrix + n * n; row += n) {
      if (std::isnan(row[column]) || std::abs(row[column]) > std::abs(best[column])) best = row;
    }
    if (best != pivot) {
      std::swap_ranges(pivot, pivot + n, best);
      product = -product;
    }
    product *= pivot[column];
    if (pivot[column] == 0) continue;
    for (double* row = pivot + n; row < matrix + n * n; row += n) {
      const double factor = row[column] / pivot[column];
      for (int64_t i = column; i < n; ++i) row[i] -= factor * pivot[i];
    }
  }
  return product;
}

class DeterminantKernel final : public Kernel {
 public:
  DeterminantKernel(const KernelSpec& spec, ThreadPool& pool)
      : dtype_(spec.inputs[0].dtype),
        n_(spec.inputs[0].dims.back()),
        count_(spec.outputs[0].count()),
        slots_(count_ == 1 ? 1 : pool.threads()),
        pool_(pool) {}

  int64_t scratch_bytes() const override { return slots_ * n_ * n_ * size_of(DType::kF64); }

  void run(const Launch& launch) const override {
    const int64_t grain = ceil_div(kDeterminantGrainElements, n_ * n_);
    pool_.for_ranges(count_, grain, [&](int64_t begin, int64_t end, int slot) {
      double* const matrix = launch.scratch.as<double>() + slot % slots_ * n_ * n_;
      for (int64_t i = begin; i < end; ++i) {
        if (dtype_ == DType::kF32) {
          run_one<float>(launch, i, matrix);
        } else {
          run_one<double>(launch, i, matrix);
        }
      }
    });
  }

 private:
  template <class T>
  void run_one(const Launch& launch, int64_t index, double* matrix) const {
    std::copy_n(launch.inputs[0].as<T>() + index * n_ * n_, n_ * n_, matrix);
    launch.outputs[0].as<T>()[index] = static_cast<T>(eliminate(matrix, n_));
  }

  DType dtype_;
  int64_t n_;
  int64_t count_;
  int64_t slots_;
  ThreadPool& pool_;
};

}  // namespace

KernelPtr prepare(const Determinant& /*op*/, const KernelSpec& spec, const Machine& machine) {
  return std::make_unique<DeterminantKernel>(spec, machine.pool);
}

}  // namespace weft::cpu
