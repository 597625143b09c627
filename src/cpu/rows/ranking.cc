// The place of the best element along an axis, and the best k.
//
// Top-k turns each element into an integer key that sorts as it should, so one selection serves
// every dtype. It collects the candidates that beat the k-th best so far, and thins them to k
// whenever their buffer is full.
#include <bit>
#include <cmath>
#include <type_traits>

#include "src/cpu/kernels.h"
#include "src/cpu/rows/axis_loops.h"

namespace weft::cpu {
namespace {

constexpr int64_t kRankingGrain = 8192;

template <class T>
void plain_arg_reduce(const ArgReduce& op, const Strip& strip, const void* input, int64_t* y) {
  for (int64_t line = 0; line < strip.count; ++line) {
    const T* const x = static_cast<const T*>(input) + line * strip.line_stride();
    const int64_t step = op.last_of_ties ? -1 : 1;
    int64_t place = op.last_of_ties ? strip.extent - 1 : 0;
    T best = x[place * strip.inner];
    for (int64_t i = place + step; i >= 0 && i < strip.extent && !std::isnan(best); i += step) {
      const T value = x[i * strip.inner];
      if (op.largest ? value <= best : value >= best) continue;
      best = value;
      place = i;
    }
    y[line] = place;
  }
}

class ArgReduceKernel final : public Kernel {
 public:
  ArgReduceKernel(const ArgReduce& op, const TensorDesc& x, ArgReduceLoop loop, ThreadPool& pool)
      : op_(op),
        split_(split_at(x, axis_bit(op.axis))),
        element_bytes_(size_of(x.dtype)),
        loop_(loop),
        pool_(pool) {}

  void run(const Launch& launch) const override {
    for_strips(pool_, split_, kRankingGrain, [&](const Strip& strip, const StripPlace& place) {
      loop_(op_, strip,
            launch.inputs[0].as() + place.offset(strip.extent, strip.inner) * element_bytes_,
            launch.outputs[0].as<int64_t>() + place.offset(1, strip.inner));
    });
  }

 private:
  ArgReduce op_;
  AxisSplit split_;
  int64_t element_bytes_;
  ArgReduceLoop loop_;
  ThreadPool& pool_;
};

// The lowest key is the best.
struct Candidate {
  int64_t key;
  int64_t index;

  bool operator<(const Candidate& other) const {
    return key != other.key ? key < other.key : index < other.index;
  }
};

// Rises with the value. Both zeros have one key, and every NaN the highest.
template <class T>
int64_t key_of(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(value)) return INT64_MAX;
    const auto bits = std::bit_cast<int64_t>(static_cast<double>(value));
    return bits < 0 ? -(bits & INT64_MAX) : bits;
  } else {
    return value;
  }
}

class TopKKernel final : public Kernel {
 public:
  using Select = void (TopKKernel::*)(const Launch&, const Strip&, const StripPlace&) const;

  TopKKernel(const TopK& op, const KernelSpec& spec, Select select, ThreadPool& pool)
      : split_(split_at(spec.inputs[0], axis_bit(op.axis))),
        k_(spec.outputs[0].dims[op.axis]),
        capacity_(std::min(2 * k_ + kSpareCandidates, split_.extent + 1)),
        key_flip_(op.largest ? -1 : 0),
        slots_(split_.outer * split_.inner == 1 ? 1 : pool.threads()),
        select_(select),
        pool_(pool) {}

  int64_t scratch_bytes() const override {
    return slots_ * capacity_ * static_cast<int64_t>(sizeof(Candidate));
  }

  void run(const Launch& launch) const override {
    for_strips(pool_, split_, kRankingGrain, [&](const Strip& strip, const StripPlace& place) {
      (this->*select_)(launch, strip, place);
    });
  }

  template <class T>
  void select(const Launch& launch, const Strip& strip, const StripPlace& place) const {
    Candidate* const best = launch.scratch.as<Candidate>() + place.slot % slots_ * capacity_;
    for (int64_t line = 0; line < strip.count; ++line) {
      const T* const x = launch.inputs[0].as<T>() + place.offset(strip.extent, strip.inner) +
                         line * strip.line_stride();
      int64_t count = 0;
      int64_t bar = 0;
      bool has_bar = false;
      for (int64_t i = 0; i < strip.extent; ++i) {
        const int64_t key = key_of(x[i * strip.inner]) ^ key_flip_;
        if (has_bar && key >= bar) continue;
        best[count++] = {key, i};
        if (count < capacity_) continue;
        bar = thin(best, count);
        has_bar = true;
        count = k_;
      }
      thin(best, count);
      std::sort(best, best + k_);

      const int64_t first = place.offset(k_, strip.inner) + line * (strip.inner == 1 ? k_ : 1);
      for (int64_t i = 0; i < k_; ++i) {
        launch.outputs[0].as<T>()[first + i * strip.inner] = x[best[i].index * strip.inner];
        launch.outputs[1].as<int64_t>()[first + i * strip.inner] = best[i].index;
      }
    }
  }

 private:
  static constexpr int64_t kSpareCandidates = 32;

  // Moves the best k to the front, and returns the key of the worst of them.
  int64_t thin(Candidate* candidates, int64_t count) const {
    std::nth_element(candidates, candidates + k_ - 1, candidates + count);
    return candidates[k_ - 1].key;
  }

  AxisSplit split_;
  int64_t k_;
  int64_t capacity_;
  int64_t key_flip_;
  int64_t slots_;
  Select select_;
  ThreadPool& pool_;
};

}  // namespace

KernelPtr prepare(const ArgReduce& op, const KernelSpec& spec, const Machine& machine) {
  const TensorDesc& x = spec.inputs[0];
  ArgReduceLoop loop =
      by_axis_dtype(x.dtype, []<class T>(T) -> ArgReduceLoop { return plain_arg_reduce<T>; });
  if (loop == nullptr) return nullptr;
  if (x.dtype == DType::kF32 && x.dims[op.axis] <= INT32_MAX) {
    loop = op.largest ? axis_loops(machine.simd).arg_max : axis_loops(machine.simd).arg_min;
  }
  return std::make_unique<ArgReduceKernel>(op, x, loop, machine.pool);
}

KernelPtr prepare(const TopK& op, const KernelSpec& spec, const Machine& machine) {
  const TopKKernel::Select select =
      by_axis_dtype(spec.inputs[0].dtype,
                    []<class T>(T) -> TopKKernel::Select { return &TopKKernel::select<T>; });
  if (select == nullptr) return nullptr;
  return std::make_unique<TopKKernel>(op, spec, select, machine.pool);
}

}  // namespace weft::cpu
