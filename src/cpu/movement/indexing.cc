// Gather and Scatter, on data seen as [outer, extent, inner]. Both check every index before they
// write anything. A scatter's threads share out `outer` and strips of `inner`, and each goes
// through all the indices in order, so repeated indices need no atomics.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <type_traits>

#include "src/core/error.h"
#include "src/cpu/kernels.h"
#include "src/cpu/movement/pick.h"
#include "src/cpu/product/table_rows.h"

namespace weft::cpu {
namespace {

constexpr int64_t kIndexingGrainBytes = 64 << 10;
// Looking up one slice costs about as much as copying this many bytes.
constexpr int64_t kSliceCostBytes = 16;
constexpr int64_t kMinStripBytes = 512;

struct IndexedShape {
  IndexedShape(int axis_index, const KernelSpec& spec)
      : data(spec.inputs[0].dims),
        axis(axis_index),
        outer(data.product(0, axis)),
        extent(data[axis]),
        slice_bytes(data.product(axis + 1, data.size()) * size_of(spec.inputs[0].dtype)),
        index_count(spec.inputs[1].count()),
        indices_are_i64(spec.inputs[1].dtype == DType::kI64) {}

  int64_t given_index(const void* indices, int64_t i) const {
    return indices_are_i64 ? static_cast<const int64_t*>(indices)[i]
                           : static_cast<const int32_t*>(indices)[i];
  }
  int64_t position(const void* indices, int64_t i) const {
    const int64_t index = given_index(indices, i);
    return index < 0 ? index + extent : index;
  }

  Dims data;
  int axis;
  int64_t outer;
  int64_t extent;
  int64_t slice_bytes;
  int64_t index_count;
  bool indices_are_i64;
};

template <class Index>
void check_typed_indices(const char* op, const IndexedShape& shape, const void* untyped) {
  const auto* first = static_cast<const Index*>(untyped);
  const Index* last = first + shape.index_count;
  const auto extent = static_cast<uint64_t>(shape.extent);
  const Index* bad = std::find_if(first, last, [=](int64_t index) {
    return static_cast<uint64_t>(index) + extent >= 2 * extent;
  });
  if (bad == last) return;
  invalid(op, ": index ", *bad, ", element ", bad - first,
          " of the indices, is out of range for axis ", shape.axis, " of ", shape.data);
}

void check_indices(const char* op, const IndexedShape& shape, const void* indices) {
  if (shape.indices_are_i64) return check_typed_indices<int64_t>(op, shape, indices);
  check_typed_indices<int32_t>(op, shape, indices);
}

void copy_on_threads(ThreadPool& pool, const std::byte* from, std::byte* to, int64_t bytes) {
  pool.for_ranges(bytes, kIndexingGrainBytes, [&](int64_t begin, int64_t end, int /*slot*/) {
    std::memcpy(to + begin, from + begin, end - begin);
  });
}

class GatherKernel final : public Kernel {
 public:
  GatherKernel(const IndexedShape& shape, ThreadPool& pool) : shape_(shape), pool_(pool) {}

  void run(const Launch& launch) const override {
    const Picks picks{launch.inputs[0].as(), shape_.extent,          shape_.slice_bytes,
                      launch.inputs[1].as(), shape_.indices_are_i64, shape_.index_count};
    check_indices("gather", shape_, picks.indices);
    std::byte* target = launch.outputs[0].as();
    const int64_t slices = shape_.outer * picks.count;
    if (slices < pool_.threads() && picks.slice_bytes > kIndexingGrainBytes) {
      return copy_few_large_slices(picks, target);
    }
    const int64_t grain = kIndexingGrainBytes / (picks.slice_bytes + kSliceCostBytes);
    pool_.for_ranges(slices, grain, [&](int64_t begin, int64_t end, int /*slot*/) {
      pick_slices(picks, begin, end, target);
    });
  }

 private:
  void copy_few_large_slices(const Picks& picks, std::byte* target) const {
    for (int64_t line = 0; line < shape_.outer; ++line) {
      for (int64_t i = 0; i < picks.count; ++i, target += picks.slice_bytes) {
        const int64_t slice = line * picks.extent + shape_.position(picks.indices, i);
        copy_on_threads(pool_, picks.source + slice * picks.slice_bytes, target, picks.slice_bytes);
      }
    }
  }

  IndexedShape shape_;
  ThreadPool& pool_;
};

class LookupKernel final : public Kernel {
 public:
  LookupKernel(const IndexedShape& shape, std::unique_ptr<TableRows> table, ThreadPool& pool)
      : shape_(shape), table_(std::move(table)), pool_(pool) {}

  void run(const Launch& launch) const override {
    const void* indices = launch.inputs[1].as();
    check_indices("gather", shape_, indices);
    const int64_t grain = kIndexingGrainBytes / (shape_.slice_bytes + kSliceCostBytes);
    pool_.for_ranges(shape_.index_count, grain, [&](int64_t begin, int64_t end, int /*slot*/) {
      for (int64_t i = begin; i < end; ++i) {
        table_->read(shape_.position(indices, i),
                     launch.outputs[0].as<float>() + i * shape_.data[1]);
      }
    });
  }

 private:
  IndexedShape shape_;
  std::unique_ptr<TableRows> table_;
  ThreadPool& pool_;
};

// As the binary ops: integers wrap, NaN wins a comparison, and -0 orders below +0.
template <ScatterOp kOp, class T>
T combine(T old, T update) {
  if constexpr (kOp == ScatterOp::kAdd) {
    return old + update;
  } else if constexpr (kOp == ScatterOp::kMul) {
    return old * update;
  } else {
    if constexpr (std::is_floating_point_v<T>) {
      if (std::isnan(update)) return update;
      if (old == update) return std::signbit(old) == (kOp == ScatterOp::kMax) ? update : old;
    }
    return (kOp == ScatterOp::kMax ? update > old : update < old) ? update : old;
  }
}

template <ScatterOp kOp, class T>
void update_slice(std::byte* __restrict target, const std::byte* __restrict updates,
                  int64_t bytes) {
  auto* values = reinterpret_cast<T*>(target);
  const auto* news = reinterpret_cast<const T*>(updates);
  const auto count = bytes / static_cast<int64_t>(sizeof(T));
  // The compiler vectorises a loop of a fixed length.
  constexpr int64_t kBlock = kOp == ScatterOp::kAdd || kOp == ScatterOp::kMul ? 8 : 1;
  int64_t i = 0;
  for (; i + kBlock <= count; i += kBlock) {
    for (int64_t j = 0; j < kBlock; ++j) values[i + j] = combine<kOp>(values[i + j], news[i + j]);
  }
  for (; i < count; ++i) values[i] = combine<kOp>(values[i], news[i]);
}

void replace_slice(std::byte* target, const std::byte* updates, int64_t bytes) {
  if (bytes == sizeof(float)) {
    std::memcpy(target, updates, sizeof(float));
  } else {
    std::memcpy(target, updates, bytes);
  }
}

// Applies `bytes` of each update of one line.
template <auto kUpdateSlice>
void update_line(const IndexedShape& shared_shape, const void* indices, std::byte* target,
                 const std::byte* updates, int64_t bytes) {
  const IndexedShape shape = shared_shape;  // which stores cannot alias
  for (int64_t i = 0; i < shape.index_count; ++i) {
    kUpdateSlice(target + shape.position(indices, i) * shape.slice_bytes,
                 updates + i * shape.slice_bytes, bytes);
  }
}

using UpdateLoop = decltype(&update_line<replace_slice>);

template <class Ordered, class Wrapping = Ordered>
UpdateLoop typed_update_loop(ScatterOp op) {
  switch (op) {
    case ScatterOp::kAdd: return update_line<update_slice<ScatterOp::kAdd, Wrapping>>;
    case ScatterOp::kMul: return update_line<update_slice<ScatterOp::kMul, Wrapping>>;
    case ScatterOp::kMax: return update_line<update_slice<ScatterOp::kMax, Ordered>>;
    default: return update_line<update_slice<ScatterOp::kMin, Ordered>>;
  }
}

UpdateLoop update_loop(ScatterOp op, DType dtype) {
  if (op == ScatterOp::kReplace) return update_line<replace_slice>;
  switch (dtype) {
    case DType::kF32: return typed_update_loop<float>(op);
    case DType::kF64: return typed_update_loop<double>(op);
    case DType::kI32: return typed_update_loop<int32_t, uint32_t>(op);
    case DType::kI64: return typed_update_loop<int64_t, uint64_t>(op);
    default: return nullptr;
  }
}

class ScatterKernel final : public Kernel {
 public:
  ScatterKernel(const IndexedShape& shape, UpdateLoop update, ThreadPool& pool)
      : shape_(shape), update_(update), pool_(pool) {
    const int64_t wanted_strips = ceil_div(pool.threads(), shape.outer);
    strip_bytes_ = round_up(ceil_div(shape.slice_bytes, wanted_strips), kMinStripBytes);
    strips_ = ceil_div(shape.slice_bytes, strip_bytes_);
  }

  void run(const Launch& launch) const override {
    const void* indices = launch.inputs[1].as();
    check_indices("scatter", shape_, indices);
    const int64_t slice_bytes = shape_.slice_bytes;
    const int64_t count = shape_.index_count;
    std::byte* target = launch.outputs[0].as();
    const std::byte* updates = launch.inputs[2].as();
    copy_on_threads(pool_, launch.inputs[0].as(), target,
                    shape_.outer * shape_.extent * slice_bytes);

    const int64_t grain = kIndexingGrainBytes / count / (slice_bytes / strips_ + kSliceCostBytes);
    pool_.for_ranges(shape_.outer * strips_, grain, [&](int64_t begin, int64_t end, int /*slot*/) {
      for (int64_t item = begin; item < end; ++item) {
        const int64_t line = item / strips_;
        const int64_t start = item % strips_ * strip_bytes_;
        const int64_t bytes = std::min(strip_bytes_, slice_bytes - start);
        update_(shape_, indices, target + line * shape_.extent * slice_bytes + start,
                updates + line * count * slice_bytes + start, bytes);
      }
    });
  }

 private:
  IndexedShape shape_;
  UpdateLoop update_;
  ThreadPool& pool_;
  int64_t strip_bytes_;
  int64_t strips_;
};

class CheckRangeKernel final : public Kernel {
 public:
  CheckRangeKernel(const CheckRange& op, int64_t count) : what_(op.what), count_(count) {}

  void run(const Launch& launch) const override {
    for (int64_t i = 0; i < count_; ++i) {
      const auto element = [&](size_t input) { return launch.inputs[input].as<int64_t>()[i]; };
      if (element(0) < element(1) || element(0) > element(2)) {
        invalid(what_, " is ", element(0), ", outside [", element(1), ", ", element(2), "]");
      }
      launch.outputs[0].as<int64_t>()[i] = element(0);
    }
  }

 private:
  std::string what_;
  int64_t count_;
};

}  // namespace

KernelPtr prepare(const CheckRange& op, const KernelSpec& spec, const Machine& /*machine*/) {
  return std::make_unique<CheckRangeKernel>(op, spec.outputs[0].count());
}

KernelPtr prepare(const Gather& op, const KernelSpec& spec, const Machine& machine) {
  const IndexedShape shape(op.axis, spec);
  if (std::unique_ptr<TableRows> table = pack_table(op, spec, machine)) {
    return std::make_unique<LookupKernel>(shape, std::move(table), machine.pool);
  }
  return std::make_unique<GatherKernel>(shape, machine.pool);
}

KernelPtr prepare(const Scatter& op, const KernelSpec& spec, const Machine& machine) {
  const UpdateLoop update = update_loop(op.op, spec.inputs[0].dtype);
  if (update == nullptr) return nullptr;
  return std::make_unique<ScatterKernel>(IndexedShape(op.axis, spec), update, machine.pool);
}

}  // namespace weft::cpu
