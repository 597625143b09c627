// Tree ensembles. A walk is a chain of dependent loads whose branches cannot be predicted, so
// several walks advance together, without branches, until all rest on leaves. They are those of
// neighbouring rows in one tree, which then stays in the cache for a block of rows; or of one row
// in several trees.
#include <algorithm>
#include <array>
#include <cmath>

#include "src/cpu/kernels.h"
#include "src/ir/forest.h"

namespace weft::cpu {
namespace {

constexpr int64_t kWalks = 16;
constexpr int64_t kBlockRows = 8 * kWalks;
constexpr int64_t kWalksPerTask = 1024;
// Fewer rows than kWalks share out their trees in tasks of this many.
constexpr int64_t kTreesPerTask = 8 * kWalks;

template <class T, class Key>
class TreeKernel final : public Kernel {
 public:
  using Fork = Forest::Fork<Key>;

  TreeKernel(std::shared_ptr<const Forest> forest, const Fork* forks, const KernelSpec& spec,
             ThreadPool& pool)
      : forest_(std::move(forest)),
        forks_(forks),
        rows_(spec.inputs[0].dims[0]),
        columns_(spec.inputs[0].dims[1]),
        features_(std::ssize(forest_->columns)),
        trees_(std::ssize(forest_->roots)),
        stride_(forest_->targets + 1),
        block_rows_(std::min(rows_, kBlockRows)),
        slot_values_(round_up(block_rows_ * (stride_ + features_) + trees_ + kWalks, 16)),
        pool_(pool) {}

  int64_t scratch_bytes() const override {
    return pool_.threads() * slot_values_ * size_of(DType::kF64);
  }

  void run(const Launch& launch) const override {
    const int64_t grain = ceil_div(kWalksPerTask, kWalks * (trees_ + 1));
    pool_.for_ranges(ceil_div(rows_, kWalks), grain, [&](int64_t begin, int64_t end, int slot) {
      const int64_t last = std::min(end * kWalks, rows_);
      for (int64_t row = begin * kWalks; row < last; row += kBlockRows) {
        run_block(launch.inputs[0].as<T>() + row * columns_, std::min(kBlockRows, last - row),
                  launch.scratch.as<double>() + slot * slot_values_,
                  launch.outputs[0].as<T>() + row * forest_->targets);
      }
    });
  }

 private:
  // Takes each place to a leaf. With kOwnRows, the walks' keys lie side by side for each feature.
  template <bool kOwnRows>
  [[gnu::noinline]] void walk(uint32_t* places, const Key* keys) const {
    const Fork* const forks = forks_;
    uint64_t at[kWalks];
#pragma GCC unroll 16
    for (int i = 0; i < kWalks; ++i) at[i] = places[i];
    for (uint64_t moved = 1; moved != 0;) {
      moved = 0;
#pragma GCC unroll 16
      for (int i = 0; i < kWalks; ++i) {
        const Fork& fork = forks[at[i]];
        const Key key = kOwnRows ? keys[size_t{fork.feature} * kWalks + i] : keys[fork.feature];
        const uint32_t next = fork.next + (key - fork.low > fork.width ? 1 : 0);
        moved |= next ^ at[i];
        at[i] = next;
      }
    }
#pragma GCC unroll 16
    for (int i = 0; i < kWalks; ++i) places[i] = static_cast<uint32_t>(at[i]);
  }

  [[gnu::always_inline]] void tally(uint32_t leaf, double* totals) const {
    const Forest::Vote* vote = &forest_->votes[static_cast<size_t>(forks_[leaf].low)];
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

  void write_keys(const T* row, Key* keys, int64_t step) const {
    for (const int32_t column : forest_->columns) {
      *keys = key_of_feature<Key>(row[column]);
      keys += step;
    }
  }

  void walk_rows(const T* x, int64_t rows, Key* keys, double* totals) const {
    for (int64_t row = 0; row < rows; ++row) {
      write_keys(x + row * columns_, keys + (row - row % kWalks) * features_ + row % kWalks,
                 kWalks);
    }
    std::array<uint32_t, kWalks> places;
    for (const uint32_t root : forest_->roots) {
      for (int64_t row = 0; row < rows; row += kWalks) {
        places.fill(root);
        walk<true>(places.data(), keys + row * features_);
        for (int64_t i = 0; i < kWalks; ++i) tally(places[i], totals + (row + i) * stride_);
      }
    }
  }

  void walk_trees(const T* row, Key* keys, uint32_t* places, double* totals) const {
    write_keys(row, keys, 1);
    const auto walk_task = [&](int64_t task, int /*slot*/) {
      const int64_t end = std::min((task + 1) * kTreesPerTask, trees_);
      for (int64_t tree = task * kTreesPerTask; tree < end; tree += kWalks) {
        for (int64_t i = tree; i < tree + kWalks; ++i) {
          places[i] = forest_->roots[std::min(i, end - 1)];
        }
        walk<false>(places + tree, keys);
      }
    };
    const int64_t tasks = ceil_div(trees_, kTreesPerTask);
    if (rows_ <= kWalks) {
      pool_.for_each(tasks, walk_task);
    } else {
      for (int64_t task = 0; task < tasks; ++task) walk_task(task, 0);
    }
    for (int64_t tree = 0; tree < trees_; ++tree) tally(places[tree], totals);
  }

  void run_block(const T* x, int64_t rows, double* totals, T* y) const {
    auto* const keys = reinterpret_cast<Key*>(totals + block_rows_ * stride_);
    auto* const places = reinterpret_cast<uint32_t*>(keys + block_rows_ * features_);
    const bool sums = forest_->tally <= Forest::Tally::kSum;
    std::fill_n(totals, rows * stride_, sums ? 0 : NAN);
    const int64_t whole = rows - rows % kWalks;
    if (whole > 0) walk_rows(x, whole, keys, totals);
    for (int64_t row = whole; row < rows; ++row) {
      walk_trees(x + row * columns_, keys, places, totals + row * stride_);
    }
    const bool averages = forest_->tally == Forest::Tally::kAverage && trees_ > 0;
    const double divisor = averages ? static_cast<double>(trees_) : 1;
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
  int64_t columns_;
  int64_t features_;
  int64_t trees_;
  int64_t stride_;  // of a row's totals, of which the last takes the votes for no target
  int64_t block_rows_;
  int64_t slot_values_;  // for a block's totals and keys, and a row's leaves
  ThreadPool& pool_;
};

}  // namespace

KernelPtr prepare(const Trees& op, const KernelSpec& spec, const Machine& machine) {
  const auto& [forest] = op;
  if (spec.inputs[0].dtype == DType::kF64) {
    return std::make_unique<TreeKernel<double, uint64_t>>(forest, forest->f64.data(), spec,
                                                          machine.pool);
  }
  return std::make_unique<TreeKernel<float, uint32_t>>(forest, forest->f32.data(), spec,
                                                       machine.pool);
}

}  // namespace weft::cpu
