#include "src/cpu/attention/problem.h"

#include <algorithm>
#include <cmath>

namespace weft::cpu {
namespace attention {
namespace {

bool moves_key_scale(const Attention& op) { return std::abs(op.key_scale) <= 1; }

}  // namespace

Cache::Cache(const TensorDesc& desc, bool is_transposed, float scale)
    : Matrices(desc),
      features(desc.dims[desc.rank() - (is_transposed ? 2 : 1)]),
      key_stride(is_transposed ? column_stride : row_stride),
      feature_stride(is_transposed ? row_stride : column_stride),
      factor(scale) {}

Problem::Problem(const Attention& op, const KernelSpec& spec, const Machine& machine)
    : machine_(machine),
      loops_(loops_for(machine.simd)),
      batch_(spec.outputs[0].dims.slice(0, spec.outputs[0].rank() - 2)),
      queries_(spec.outputs[0].dims[batch_.size()]),
      keys_(spec.inputs[1].dims.back()),
      q_(spec.inputs[0]),
      k_(spec.inputs[1], true, moves_key_scale(op) ? 1 : static_cast<float>(op.key_scale)),
      v_(spec.inputs[2], false, 1),
      y_(spec.outputs[0]),
      query_scale_(static_cast<float>(op.query_scale * (moves_key_scale(op) ? op.key_scale : 1))),
      scale_(static_cast<float>(op.scale)),
      guard_(op.guard),
      has_ranges_(op.has_ranges),
      ranges_(spec.inputs.back()) {}

void Problem::plan_scores(const Attention& op, const KernelSpec& spec, int64_t scores) {
  if (op.adjust.length == 0) {
    scores_place_ = layout_.add(scores);
    return;
  }
  const Descs masks =
      spec.inputs.first(spec.inputs.size() - (has_ranges_ ? 1 : 0)).subspan(Attention::kFirstMask);
  adjuster_.emplace(op.adjust, masks, batch_, scores, machine_, layout_);
}

void Problem::plan_copies(Cache& cache, int64_t keys) {
  cache.is_copied = true;
  cache.copy_place = layout_.add(keys * padded(cache.features));
  if (cache.feature_stride != 1) {
    cache.gather_place = layout_.add_tile(keys * cache.features, cache.dtype);
  }
}

Sight Problem::sight_of(const Launch& launch, int64_t head) const {
  return {has_ranges_ ? ranges_.of_head<int32_t>(launch.inputs.back(), head, batch_) : nullptr,
          ranges_, keys_};
}

Rows Problem::chunk_of(const Cache& cache, const std::byte* matrix, Range keys,
                       float* scratch) const {
  const int64_t size = size_of(cache.dtype);
  Rows rows{matrix + keys.begin * cache.key_stride * size, cache.dtype == DType::kF16, keys.size(),
            cache.features, cache.key_stride};
  if (!cache.is_copied) return rows;
  if (cache.feature_stride != 1) {
    tile_copy(machine_.simd, size)({rows.count, rows.columns, rows.stride, cache.feature_stride},
                                   rows.first, scratch + cache.gather_place);
    rows.first = scratch + cache.gather_place;
    rows.stride = rows.columns;
  }
  const int64_t columns = padded(cache.features);
  loops_.copy_rows(rows, cache.factor, scratch + cache.copy_place, columns);
  return {scratch + cache.copy_place, false, rows.count, columns, columns};
}

float* Problem::adjust(const Launch& launch, float* scratch, int64_t count) const {
  float* const scores = scores_in(scratch);
  if (scale_ != 1) loops_.copy_rows({scores, false, 1, count}, scale_, scores, 0);
  return adjuster_->run(launch, scratch, count);
}

// Where a guard makes the weights zero, a value that is not finite still gives NaN. With a total of
// zero that is what the kernel has worked out.
void Problem::mend(const Launch& launch, float* scratch, int64_t head, int64_t query,
                   float total) const {
  const Range keys = sight_of(launch, head).of(query);
  const bool is_guarded = keys.size() == 0 || guard_ == Attention::Guard::kNanRows ||
                          (guard_ == Attention::Guard::kBlindRows && adjuster_ &&
                           adjuster_->hides_all(launch, scratch, head, query, keys));
  if (is_guarded && total == 0 && keys.size() > 0) return;
  float* const y = y_.of_head<float>(launch.outputs[0], head, batch_) + query * y_.row_stride;
  std::fill_n(y, v_.features, is_guarded ? 0 : NAN);
  const std::byte* const values = v_.of_head(launch.inputs[2], head, batch_);
  for (int64_t key = keys.begin; is_guarded && key < keys.end; ++key) {
    for (int64_t i = 0; i < v_.features; ++i) {
      const int64_t offset = key * v_.key_stride + i * v_.feature_stride;
      if (!std::isfinite(load_as_double(v_.dtype, values + offset * size_of(v_.dtype)))) y[i] = NAN;
    }
  }
}

}  // namespace attention

KernelPtr prepare(const Attention& op, const KernelSpec& spec, const Machine& machine) {
  constexpr int64_t kMaxFewQueries = 12;
  const TensorDesc& y = spec.outputs[0];
  if (spec.inputs[1].dims.back() > INT32_MAX) return nullptr;
  return y.dims[y.rank() - 2] <= kMaxFewQueries
             ? attention::prepare_few_queries(op, spec, machine)
             : attention::prepare_many_queries(op, spec, machine);
}

}  // namespace weft::cpu
