#include "src/cpu/attention/score_adjuster.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace weft::cpu::attention {
namespace {

// A longer piece costs fewer calls, and wastes more at the end of a block.
int64_t piece_for(int64_t scores) {
  return std::clamp<int64_t>(round_up(scores / 4, kMaxLoopLanes), kMaxLoopLanes, 1024);
}

}  // namespace

ScoreAdjuster::ScoreAdjuster(const Elementwise& program, Descs masks, const Dims& batch,
                             int64_t scores, const Machine& machine, ScratchLayout& layout)
    : transpose_(transposer_for(machine.simd)), batch_(batch), piece_(piece_for(scores)) {
  const int64_t capacity = round_up(scores, piece_);
  scores_ = layout.add(capacity);
  results_ = layout.add(capacity);
  std::vector descs = {TensorDesc::row_major(DType::kF32, {piece_})};
  for (const TensorDesc& desc : masks) {
    const Matrices matrices(desc);
    const bool is_uniform =
        std::ranges::all_of(matrices.batch_strides, [](int64_t stride) { return stride == 0; });
    masks_.push_back({matrices, tile_copy(machine.simd, size_of(desc.dtype)), is_uniform,
                      is_uniform ? 0 : layout.add_tile(capacity, desc.dtype)});
    descs.push_back({desc.dtype, {piece_}, {is_uniform ? 0 : 1}});
  }
  const Primitive op = program;
  kernel_ = prepare(program, {op, descs, {descs.data(), 1}},
                    {machine.simd, one_thread_, machine.allocator});
}

void ScoreAdjuster::place_masks(const Launch& launch, float* scratch, int64_t head, Range queries,
                                Range keys, bool query_has_row, int64_t first,
                                int64_t stride) const {
  for (size_t i = 0; i < masks_.size(); ++i) {
    const auto& [mask, copy, is_uniform, place] = masks_[i];
    if (is_uniform) continue;
    const int64_t size = size_of(mask.dtype);
    const std::byte* const source =
        mask.of_head(launch.inputs[Attention::kFirstMask + i], head, batch_) +
        (queries.begin * mask.row_stride + keys.begin * mask.column_stride) * size;
    std::byte* const target = reinterpret_cast<std::byte*>(scratch + place) + first * size;
    const Tile tile = query_has_row
                          ? Tile{queries.size(), keys.size(), mask.row_stride, mask.column_stride}
                          : Tile{keys.size(), queries.size(), mask.column_stride, mask.row_stride};
    if (mask.dtype == DType::kF32 && tile.row_stride == 1 && tile.column_stride != 0) {
      transpose_(reinterpret_cast<const float*>(source), tile.column_stride, tile.columns,
                 tile.rows, reinterpret_cast<float*>(target), stride);
    } else if (tile.column_stride == 0 || tile.columns == stride) {
      copy({tile.rows, stride, tile.row_stride, tile.column_stride}, source, target);
    } else {
      for (int64_t row = 0; row < tile.rows; ++row) {
        copy({1, tile.columns, 0, tile.column_stride}, source + row * tile.row_stride * size,
             target + row * stride * size);
      }
    }
  }
}

float* ScoreAdjuster::run(const Launch& launch, float* scratch, int64_t count) const {
  const int64_t start = scratch - launch.scratch.as<float>();
  const FloatMode keeps_subnormals;
  for (int64_t first = 0; first < count; first += piece_) {
    const auto in_scratch = [&](int64_t place, DType dtype) {
      const int64_t bytes = (start + place) * dense::kFloatBytes + first * size_of(dtype);
      return Binding{launch.scratch.buffer, launch.scratch.offset_bytes + bytes};
    };
    std::array<Binding, Elementwise::kMaxInputs> inputs = {in_scratch(scores_, DType::kF32)};
    for (size_t i = 0; i < masks_.size(); ++i) {
      const Mask& mask = masks_[i];
      inputs[i + 1] = mask.is_uniform ? launch.inputs[Attention::kFirstMask + i]
                                      : in_scratch(mask.place, mask.matrices.dtype);
    }
    const Binding output = in_scratch(results_, DType::kF32);
    kernel_->run({{inputs.data(), masks_.size() + 1}, {&output, 1}, {}, launch.queue});
  }
  return scratch + results_;
}

bool ScoreAdjuster::hides_all(const Launch& launch, float* scratch, int64_t head, int64_t query,
                              Range keys) const {
  std::fill_n(scores(scratch), piece_, 0.0F);
  for (int64_t first = keys.begin; first < keys.end; first += piece_) {
    const int64_t count = std::min(piece_, keys.end - first);
    place_masks(launch, scratch, head, {query, query + 1}, {first, first + count}, true, 0, count);
    const float* const results = run(launch, scratch, count);
    if (std::count(results, results + count, -INFINITY) != count) return false;
  }
  return true;
}

}  // namespace weft::cpu::attention
