// Tree ensembles. A walk is a chain of dependent loads whose branches cannot be predicted, so
// several walks advance together, without branches, until all rest on leaves. They are those of
// neighbouring rows in one tree, which then stays in the cache for a block of rows; or of one row
// in several trees.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "src/cpu/kernels.h"

namespace weft::cpu {
namespace {

constexpr int64_t kWalks = 8;
constexpr int64_t kBlockRows = 16 * kWalks;
constexpr int64_t kWalksPerTask = 1024;

template <class T>
class TreeKernel final : public Kernel {
 public:
  using Fork = Forest::Fork<T>;

  TreeKernel(std::shared_ptr<const Forest> forest, const Fork* forks, const KernelSpec& spec,
             ThreadPool& pool)
      : forest_(std::move(forest)),
        forks_(forks),
        rows_(spec.inputs[0].dims[0]),
        features_(spec.inputs[0].dims[1]),
        stride_(spec.outputs[0].dims[1] + 1),
        slot_values_(round_up(std::min(rows_, kBlockRows) * stride_, 16)),
        pool_(pool) {}

  int64_t scratch_bytes() const override {
    return pool_.threads() * slot_values_ * size_of(DType::kF64);
  }

  void run(const Launch& launch) const override {
    const int64_t grain = ceil_div(kWalksPerTask, kWalks * (std::ssize(forest_->roots) + 1));
    pool_.for_ranges(ceil_div(rows_, kWalks), grain, [&](int64_t begin, int64_t end, int slot) {
      const int64_t last = std::min(end * kWalks, rows_);
      for (int64_t row = begin * kWalks; row < last; row += kBlockRows) {
        run_block(launch.inputs[0].as<T>() + row * features_, std::min(kBlockRows, last - row),
                  launch.scratch.as<double>() + slot * slot_values_,
                  launch.outputs[0].as<T>() + row * (stride_ - 1));
      }
    });
  }

 private:
  using Places = std::array<int32_t, kWalks>;

  // Walk i reads the row at x + i * step.
  [[gnu::noinline]] void walk(Places& places, const T* x, int64_t step) const {
    const Fork* const forks = forks_;
    Places at = places;
    for (int32_t moved = 1; moved != 0;) {
      moved = 0;
      const T* row = x;
#pragma GCC unroll 8
      for (int32_t& place : at) {
        const Fork& fork = forks[place];
        const T value = row[fork.feature];
        const int32_t next =
            fork.next + 1 - (int32_t{value >= fork.low} & int32_t{value <= fork.high});
        moved |= next ^ place;
        place = next;
        row += step;
      }
    }
    places = at;
  }

  void tally(int32_t leaf, double* totals) const {
    using Bits = std::conditional_t<sizeof(T) == 4, int32_t, int64_t>;
    const Forest::Vote* vote = &forest_->votes[std::bit_cast<Bits>(forks_[leaf].high)];
    do {
      double& total = totals[vote->target];
      if (forest_->tally <= Forest::Tally::kSum) {
        total += vote->weight;
      } else if (forest_->tally == Forest::Tally::kMin ? !(total <= vote->weight)
                                                       : !(total >= vote->weight)) {
        total = vote->weight;
      }
    } while (!(vote++)->is_last);
  }

  void run_block(const T* x, int64_t rows, double* totals, T* y) const {
    const std::vector<int32_t>& roots = forest_->roots;
    const bool sums = forest_->tally <= Forest::Tally::kSum;
    std::fill_n(totals, rows * stride_, sums ? 0 : NAN);
    const int64_t whole = rows - rows % kWalks;
    Places places;
    for (size_t tree = 0; whole > 0 && tree < roots.size(); ++tree) {
      for (int64_t row = 0; row < whole; row += kWalks) {
        places.fill(roots[tree]);
        walk(places, x + row * features_, features_);
        for (int64_t i = 0; i < kWalks; ++i) tally(places[i], totals + (row + i) * stride_);
      }
    }
    for (int64_t row = whole; row < rows; ++row) {
      for (int64_t tree = 0; tree < std::ssize(roots); tree += kWalks) {
        const int64_t count = std::min<int64_t>(kWalks, std::ssize(roots) - tree);
        for (int64_t i = 0; i < kWalks; ++i) places[i] = roots[tree + std::min(i, count - 1)];
        walk(places, x + row * features_, 0);
        for (int64_t i = 0; i < count; ++i) tally(places[i], totals + row * stride_);
      }
    }
    const bool averages = forest_->tally == Forest::Tally::kAverage && !roots.empty();
    const double divisor = averages ? static_cast<double>(roots.size()) : 1;
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t target = 0; target < forest_->targets; ++target) {
        const double total = totals[row * stride_ + target];
        const double base = forest_->bases.empty() ? 0 : forest_->bases[target];
        *y++ = static_cast<T>((sums || !std::isnan(total) ? total / divisor : 0) + base);
      }
    }
  }

  std::shared_ptr<const Forest> forest_;
  const Fork* forks_;
  int64_t rows_;
  int64_t features_;
  int64_t stride_;  // of a row's totals, of which the last takes the votes for no target
  int64_t slot_values_;
  ThreadPool& pool_;
};

}  // namespace

KernelPtr prepare(const Trees& op, const KernelSpec& spec, const Machine& machine) {
  if (spec.inputs[0].dtype == DType::kF64) {
    return std::make_unique<TreeKernel<double>>(op.forest, op.forest->f64.data(), spec,
                                                machine.pool);
  }
  return std::make_unique<TreeKernel<float>>(op.forest, op.forest->f32.data(), spec, machine.pool);
}

}  // namespace weft::cpu
