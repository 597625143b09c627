// Batch norm in training, on rows of channels: one pass over x for the moments, one for y, and two
// over x and dy for all three gradients.
//
// Each thread takes a part of the rows. It sums a chunk of them in f32 and adds the chunks in f64.
// A chunk's moments are taken about its first row, so that a large mean does not cancel a variance.
#include <algorithm>
#include <cmath>

#include "src/cpu/kernels.h"
#include "src/cpu/rows/batch_norm_loops.h"

namespace weft::cpu {
namespace {

constexpr int64_t kChunkRows = 512;
constexpr int64_t kMinPartElements = 16384;

// The inputs of BatchNorm and BatchNormGrad.
enum Input : uint8_t { kX, kMean, kVariance, kScale, kBias, kOther };

// What the three kernels share: the parts, and their scratch memory.
class RowsKernel : public Kernel {
 public:
  RowsKernel(const BatchNorm& op, const KernelSpec& spec, const Machine& machine)
      : op_(op),
        loops_(batch_norm_loops(machine.simd)),
        channels_(spec.inputs[kX].dims.back()),
        rows_(spec.inputs[kX].count() / channels_),
        pool_(machine.pool),
        stride_(round_up(channels_, 16)),
        parts_(std::clamp<int64_t>(spec.inputs[kX].count() / kMinPartElements, 1,
                                   std::min<int64_t>(pool_.threads(), rows_))) {}

  int64_t scratch_bytes() const override { return (parts_ + 1) * stride_ * kBytesPerChannel; }

 protected:
  // Of one part.
  struct Sums {
    double* first;
    double* second;
    float* chunk_first;
    float* chunk_second;
  };
  // Adds the chunk that starts at a row to `first` and `second`. The chunk's own sums start at 0.
  using AddChunk = FunctionRef<void(int64_t row, int64_t count, const Sums& sums)>;

  // One of up to six vectors that all parts read.
  float* shared_vector(const Launch& launch, int index) const {
    return launch.scratch.as<float>() + index * stride_;
  }

  void for_each_part(FunctionRef<void(int64_t part, int64_t begin, int64_t end)> task) const {
    pool_.for_each(parts_, [&](int64_t part, int /*slot*/) {
      task(part, rows_ * part / parts_, rows_ * (part + 1) / parts_);
    });
  }

  Sums sum_rows(const Launch& launch, AddChunk add_chunk) const {
    for_each_part([&](int64_t part, int64_t begin, int64_t end) {
      const Sums sums = sums_of(launch, part);
      std::fill_n(sums.first, 2 * stride_, 0);
      for (int64_t row = begin; row < end; row += kChunkRows) {
        std::fill_n(sums.chunk_first, 2 * stride_, 0);
        add_chunk(row, std::min(kChunkRows, end - row), sums);
      }
    });
    const Sums total = sums_of(launch, 0);
    for (int64_t part = 1; part < parts_; ++part) {
      const double* both = sums_of(launch, part).first;
      for (int64_t i = 0; i < 2 * stride_; ++i) total.first[i] += both[i];
    }
    return total;
  }

  // Sets shared vector 0 to the factors.
  NormRows all_rows(const Launch& launch) const {
    const auto input = [&](size_t index) {
      return index < launch.inputs.size() ? launch.inputs[index].as<const float>() : nullptr;
    };
    float* factors = shared_vector(launch, 0);
    for (int64_t c = 0; c < channels_; ++c) {
      factors[c] = input(kScale)[c] / std::sqrt(input(kVariance)[c] + op_.epsilon);
    }
    return {rows_,         channels_,    op_.has_relu, input(kX),
            input(kOther), input(kMean), factors,      input(kBias)};
  }

  static NormRows some_rows(NormRows rows, int64_t first, int64_t count) {
    rows.count = count;
    rows.x += first * rows.channels;
    if (rows.other != nullptr) rows.other += first * rows.channels;
    return rows;
  }

  const BatchNorm op_;
  const BatchNormLoops loops_;
  const int64_t channels_;
  const int64_t rows_;

 private:
  static constexpr int64_t kBytesPerChannel = 2 * (sizeof(double) + sizeof(float));

  Sums sums_of(const Launch& launch, int64_t part) const {
    auto* totals =
        reinterpret_cast<double*>(launch.scratch.as() + (part + 1) * stride_ * kBytesPerChannel);
    auto* chunk = reinterpret_cast<float*>(totals + 2 * stride_);
    return {totals, totals + stride_, chunk, chunk + stride_};
  }

  ThreadPool& pool_;
  const int64_t stride_;  // between vectors
  const int64_t parts_;
};

class MomentsKernel final : public RowsKernel {
 public:
  using RowsKernel::RowsKernel;

  void run(const Launch& launch) const override {
    const auto* x = launch.inputs[kX].as<const float>();
    const Sums total = sum_rows(launch, [&](int64_t row, int64_t count, const Sums& sums) {
      const float* chunk = x + row * channels_;
      loops_.add_moments({.count = count, .channels = channels_, .x = chunk, .centre = chunk},
                         sums.chunk_first, sums.chunk_second);
      // The totals are about the very first row.
      for (int64_t c = 0; c < channels_; ++c) {
        const double shift = static_cast<double>(chunk[c]) - x[c];
        const double sum = sums.chunk_first[c] + static_cast<double>(count) * shift;
        sums.first[c] += sum;
        sums.second[c] += sums.chunk_second[c] + (sum + sums.chunk_first[c]) * shift;
      }
    });
    for (int64_t c = 0; c < channels_; ++c) {
      const double mean = total.first[c] / static_cast<double>(rows_);
      const double variance = total.second[c] / static_cast<double>(rows_) - mean * mean;
      launch.outputs[0].as<float>()[c] = static_cast<float>(x[c] + mean);
      launch.outputs[1].as<float>()[c] = static_cast<float>(variance < 0 ? 0 : variance);
    }
  }
};

class ForwardKernel final : public RowsKernel {
 public:
  using RowsKernel::RowsKernel;

  std::string variant() const override { return op_.has_relu ? "relu" : ""; }

  void run(const Launch& launch) const override {
    const NormRows rows = all_rows(launch);
    for_each_part([&](int64_t /*part*/, int64_t begin, int64_t end) {
      loops_.normalize(some_rows(rows, begin, end - begin),
                       launch.outputs[0].as<float>() + begin * channels_);
    });
  }
};

class BackwardKernel final : public RowsKernel {
 public:
  using RowsKernel::RowsKernel;

  std::string variant() const override { return op_.has_relu ? "relu" : ""; }

  void run(const Launch& launch) const override {
    const NormRows rows = all_rows(launch);
    const Sums total = sum_rows(launch, [&](int64_t row, int64_t count, const Sums& sums) {
      loops_.add_gradient_sums(some_rows(rows, row, count), sums.chunk_first, sums.chunk_second);
      for (int64_t c = 0; c < channels_; ++c) {
        sums.first[c] += sums.chunk_first[c];
        sums.second[c] += sums.chunk_second[c];
      }
    });
    float* offsets = shared_vector(launch, 1);
    float* slopes = shared_vector(launch, 2);
    const auto count = static_cast<double>(rows_);
    for (int64_t c = 0; c < channels_; ++c) {
      const double variance = launch.inputs[kVariance].as<const float>()[c] + op_.epsilon;
      offsets[c] = static_cast<float>(total.first[c] / count);
      slopes[c] = static_cast<float>(total.second[c] / (count * variance));
      launch.outputs[1].as<float>()[c] = static_cast<float>(total.second[c] / std::sqrt(variance));
      launch.outputs[2].as<float>()[c] = static_cast<float>(total.first[c]);
    }
    for_each_part([&](int64_t /*part*/, int64_t begin, int64_t end) {
      loops_.differentiate(some_rows(rows, begin, end - begin), offsets, slopes,
                           launch.outputs[0].as<float>() + begin * channels_);
    });
  }
};

}  // namespace

KernelPtr prepare(const Moments& /*op*/, const KernelSpec& spec, const Machine& machine) {
  return std::make_unique<MomentsKernel>(BatchNorm(), spec, machine);
}

KernelPtr prepare(const BatchNorm& op, const KernelSpec& spec, const Machine& machine) {
  return std::make_unique<ForwardKernel>(op, spec, machine);
}

KernelPtr prepare(const BatchNormGrad& op, const KernelSpec& spec, const Machine& machine) {
  return std::make_unique<BackwardKernel>(op, spec, machine);
}

}  // namespace weft::cpu
