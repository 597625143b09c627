// Sums, products and extremes along an axis.
//
// A long axis is cut into pieces, whose results are reduced in the same way. The tree keeps the
// rounding error of a sum small, and gives the threads work even if there is one output. Its shape
// does not depend on their number. f32 has vector loops; the other dtypes have plain ones.
#include <cmath>
#include <type_traits>

#include "src/core/parts.h"
#include "src/cpu/kernels.h"
#include "src/cpu/rows/axis_loops.h"

namespace weft::cpu {
namespace {

constexpr int64_t kRowPiece = 2048;
constexpr int64_t kColumnPiece = 128;
constexpr int64_t kReduceGrain = 32768;

template <ReduceOp kOp, class T>
T combine(T so_far, T x) {
  if constexpr (kOp == ReduceOp::kMax) return x > so_far || std::isnan(x) ? x : so_far;
  if constexpr (kOp == ReduceOp::kMin) return x < so_far || std::isnan(x) ? x : so_far;
  return kOp == ReduceOp::kProduct ? so_far * x : so_far + x;
}

template <ReduceOp kOp, class T>
void plain_reduce(const Strip& strip, const void* input, void* output, double divisor) {
  const auto* const x = static_cast<const T*>(input);
  auto* const y = static_cast<T*>(output);
  if (strip.inner == 1) {
    for (int64_t row = 0; row < strip.count; ++row) {
      const T* const first = x + row * strip.extent;
      T result = first[0];
      for (int64_t i = 1; i < strip.extent; ++i) result = combine<kOp>(result, first[i]);
      y[row] = result;
    }
  } else {
    std::copy_n(x, strip.count, y);
    for (int64_t row = 1; row < strip.extent; ++row) {
      for (int64_t i = 0; i < strip.count; ++i) y[i] = combine<kOp>(y[i], x[row * strip.inner + i]);
    }
  }
  if constexpr (kOp == ReduceOp::kSum && std::is_floating_point_v<T>) {
    for (int64_t i = 0; divisor != 1 && i < strip.count; ++i) y[i] /= static_cast<T>(divisor);
  }
}

// `Wrapping` is the type for sums and products.
template <class T, class Wrapping>
ReduceLoop plain_loop(ReduceOp op) {
  switch (op) {
    case ReduceOp::kProduct: return plain_reduce<ReduceOp::kProduct, Wrapping>;
    case ReduceOp::kMax: return plain_reduce<ReduceOp::kMax, T>;
    case ReduceOp::kMin: return plain_reduce<ReduceOp::kMin, T>;
    default: return plain_reduce<ReduceOp::kSum, Wrapping>;
  }
}

ReduceLoop f32_loop(ReduceOp op, const AxisLoops& loops) {
  switch (op) {
    case ReduceOp::kProduct: return loops.product;
    case ReduceOp::kMax: return loops.max;
    case ReduceOp::kMin: return loops.min;
    default: return loops.sum;
  }
}

ReduceLoop find_reduce_loop(ReduceOp op, DType dtype, const AxisSplit& split, Simd simd) {
  // Combining a vector's lanes costs more than a very short row does.
  const bool is_short = split.inner == 1 && split.extent <= 4;
  switch (dtype) {
    case DType::kF32:
      return is_short ? plain_loop<float, float>(op) : f32_loop(op, axis_loops(simd));
    case DType::kF64: require_part("f64"); return plain_loop<double, double>(op);
    case DType::kI32: return plain_loop<int32_t, uint32_t>(op);
    case DType::kI64: return plain_loop<int64_t, uint64_t>(op);
    default: return nullptr;
  }
}

class ReduceKernel final : public Kernel {
 public:
  ReduceKernel(const Reduce& op, const TensorDesc& x, ReduceLoop loop, ThreadPool& pool)
      : split_(split_at(x, op.axes)),
        piece_(split_.inner == 1 ? kRowPiece : kColumnPiece),
        element_bytes_(size_of(x.dtype)),
        divisor_(op.op == ReduceOp::kMean ? static_cast<double>(split_.extent) : 1),
        loop_(loop),
        pool_(pool) {}

  int64_t scratch_bytes() const override {
    int64_t bytes = 0;
    for (int64_t extent = split_.extent; extent > piece_;) {
      extent = ceil_div(extent, piece_);
      bytes += level_bytes(extent);
    }
    return bytes;
  }

  void run(const Launch& launch) const override {
    const std::byte* x = launch.inputs[0].as();
    int64_t extent = split_.extent;
    for (int64_t used = 0; extent > piece_; used += level_bytes(extent)) {
      std::byte* const partial = launch.scratch.as() + used;
      reduce_pieces(x, extent, partial);
      x = partial;
      extent = ceil_div(extent, piece_);
    }
    std::byte* const y = launch.outputs[0].as();
    for_strips(pool_, {split_.outer, extent, split_.inner}, kReduceGrain,
               [&](const Strip& strip, const StripPlace& place) {
                 loop_(strip, x + place.offset(extent, strip.inner) * element_bytes_,
                       y + place.offset(1, strip.inner) * element_bytes_, divisor_);
               });
  }

 private:
  int64_t level_bytes(int64_t extent) const {
    return split_.outer * extent * split_.inner * element_bytes_;
  }

  // [outer, extent, inner] to [outer, pieces, inner].
  void reduce_pieces(const std::byte* x, int64_t extent, std::byte* y) const {
    const int64_t pieces = ceil_div(extent, piece_);
    const int64_t inner = split_.inner;
    const auto reduce_strip = [&](const Strip& strip, const StripPlace& place) {
      const int64_t end = place.outer + (inner == 1 ? strip.count : 1);
      for (int64_t piece = place.outer; piece < end; ++piece) {
        const int64_t first = piece % pieces * piece_;
        const int64_t offset = (piece / pieces * extent + first) * inner + place.column;
        loop_({inner == 1 ? 1 : strip.count, std::min(piece_, extent - first), inner},
              x + offset * element_bytes_, y + (piece * inner + place.column) * element_bytes_, 1);
      }
    };
    for_strips(pool_, {split_.outer * pieces, piece_, inner}, kReduceGrain, reduce_strip);
  }

  AxisSplit split_;
  int64_t piece_;
  int64_t element_bytes_;
  double divisor_;
  ReduceLoop loop_;
  ThreadPool& pool_;
};

}  // namespace

KernelPtr prepare(const Reduce& op, const KernelSpec& spec, const Machine& machine) {
  const TensorDesc& x = spec.inputs[0];
  const ReduceLoop loop = find_reduce_loop(op.op, x.dtype, split_at(x, op.axes), machine.simd);
  if (loop == nullptr) return nullptr;
  return std::make_unique<ReduceKernel>(op, x, loop, machine.pool);
}

}  // namespace weft::cpu
