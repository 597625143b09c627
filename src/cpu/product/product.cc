#include "src/cpu/product/product.h"

#include <algorithm>

#include "src/cpu/product/input_bands.h"
#include "src/os/fork_safe.h"
#include "src/os/system.h"

namespace weft::cpu {
namespace dense {
namespace {

int64_t own_cache_bytes() {
  constexpr int64_t kUsualBytes = int64_t{512} << 10;
  // A larger one is shared between cores, or misreported.
  const int64_t reported = level2_cache_bytes();
  return reported > 0 ? std::clamp(reported, kUsualBytes / 2, kUsualBytes * 4) : kUsualBytes;
}

// A core that takes each half of a vector in turn pays for an idle half. And where a row is one
// whole vector, it waits for the loads, which two halves would share.
bool suits_half_vectors(int64_t columns, int64_t lanes) {
  constexpr int64_t kHalvesThatHideOne = 8;
  const int64_t halves = ceil_div(2 * columns, lanes);
  if (cycles_per_vector(Simd::kAvx512) == 1) return halves == 1;
  return halves == 2 || (halves % 2 == 1 && halves < kHalvesThatHideOne);
}

}  // namespace

const TileSet* Target::dense_tiles(DType dtype, int64_t columns) const {
  if (dtype != DType::kF32) {
    const Routines* plain = plain_routines(dtype);
    return plain != nullptr ? &plain->dense : nullptr;
  }
  const bool is_narrow = machine.simd == Simd::kAvx512 &&
                         suits_half_vectors(columns, f32.dense.lanes) &&
                         choose_target(Simd::kAvx2) == Simd::kAvx2;
  return is_narrow ? &vector_routines(Simd::kAvx2).dense : &f32.dense;
}

const TileSet* Target::depthwise_tiles(DType dtype, int64_t columns) const {
  if (dtype == DType::kF32) {
    if (columns >= f32.depthwise.lanes) return &f32.depthwise;
    for (const Simd simd : {Simd::kAvx2, Simd::kSse4}) {
      const TileSet& narrower = vector_routines(choose_target(simd)).depthwise;
      if (columns >= narrower.lanes && narrower.lanes < f32.depthwise.lanes) return &narrower;
    }
  }
  const Routines* plain = plain_routines(dtype);
  return plain != nullptr ? &plain->depthwise : nullptr;
}

void Target::activate(const Epilogue& epilogue, const Launch& launch, float* first, Range columns,
                      int64_t rows, int64_t row_stride) const {
  if (epilogue.activation == ElementOp::kPrelu) {
    const float* const slopes = launch.inputs[epilogue.slopes_input()].as<float>();
    f32.prelu(slopes + columns.begin, first, columns.size(), rows, row_stride);
  } else if (row_stride == columns.size()) {
    f32.activate(epilogue, first, rows * row_stride, 1, 0);
  } else {
    f32.activate(epilogue, first, columns.size(), rows, row_stride);
  }
}

double Target::lanes_at_once() const {
  return static_cast<double>(f32.dense.lanes) / cycles_per_vector(machine.simd);
}

int64_t threads_for_vectors(double vectors, const ThreadPool& pool) {
  // A few microseconds, below which handing work over costs more than it saves.
  constexpr double kVectorsPerThread = 12000;
  return static_cast<int64_t>(std::clamp<double>(vectors / kVectorsPerThread, 1, pool.pieces()));
}

int64_t Target::threads_for(double multiply_adds) const {
  return threads_for_vectors(multiply_adds / static_cast<double>(f32.dense.lanes), machine.pool);
}

int64_t cache_block_bytes() {
  // A block shares the cache with the next one, and with the rows that stream past.
  static Lazy<int64_t> cache_bytes;
  return cache_bytes.get(own_cache_bytes) / 4;
}

Clamp::Clamp(const Epilogue& epilogue)
    : has_low(epilogue.activation == ElementOp::kRelu || epilogue.activation == ElementOp::kClamp),
      has_high(epilogue.activation == ElementOp::kClamp) {
  if (epilogue.activation == ElementOp::kRelu) low = 0;
  if (epilogue.activation != ElementOp::kClamp) return;
  low = epilogue.alpha;
  high = epilogue.beta;
}

}  // namespace dense

KernelPtr prepare(const Conv& op, const KernelSpec& spec, const Machine& machine) {
  if (op.converts_in_bands(spec.inputs[0])) return dense::prepare_in_bands(op, spec, machine);
  return dense::prepare_for(op, spec, {machine, dense::vector_routines(machine.simd)});
}

KernelPtr prepare(const ConvBackpropInput& op, const KernelSpec& spec, const Machine& machine) {
  return dense::prepare_for(op, spec, {machine, dense::vector_routines(machine.simd)});
}

KernelPtr prepare(const ConvBackpropFilter& op, const KernelSpec& spec, const Machine& machine) {
  return dense::prepare_for(op, spec, {machine, dense::vector_routines(machine.simd)});
}

KernelPtr prepare(const MatMul& op, const KernelSpec& spec, const Machine& machine) {
  return dense::prepare_for(op, spec, {machine, dense::vector_routines(machine.simd)});
}

}  // namespace weft::cpu
