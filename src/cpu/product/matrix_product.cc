// A few rows are limited by memory, and their tiles widen the weights in registers. For many rows a
// chunk is widened once, into scratch, for the f32 tiles; and so are the last panels, if they are
// not full. Rows that may be rounded are staged as bytes, and meet the codes in integers.
#include "src/cpu/product/matrix_product.h"

#include <algorithm>
#include <cmath>

#include "src/core/error.h"
#include "src/cpu/product/driver.h"

namespace weft::cpu::dense {
namespace {

uint32_t offered_operands(const MatMul& op, const WeightForm& form, int64_t depth) {
  using Zeros = WeightForm::Zeros;
  if (form.bits == 0) {
    if (form.floats == DType::kF32) return kFloatRows | kF32Weights;
    return kFloatRows | kNarrowWeights | (form.floats == DType::kF16 ? kF16Weights : kBF16Weights);
  }
  uint32_t operands = kFloatRows | kNarrowWeights | (op.may_round_input ? kRoundedRows : 0U);
  if (depth * form.bits % 32 == 0) {
    if (!form.has_levels) operands |= kCodes;
    if (form.bits <= 4 && form.zeros == Zeros::kOne) operands |= kStepTable;
  }
  const bool has_whole_zeros = form.zeros != Zeros::kFloats && std::abs(form.zero) <= 255 &&
                               form.zero == std::floor(form.zero);
  if (has_whole_zeros && !form.has_levels && form.run() % 16 == 0) {
    operands |= form.bits == 2 ? kCodes2 : form.bits == 4 ? kCodes4 : kCodes8;
  }
  return operands;
}

class MatrixKernel final : public ProductDriver {
 public:
  MatrixKernel(const MatMul& op, PackedMatrix weights, const MatrixRows& rows, const Target& target,
               const TileRow& tiles)
      : ProductDriver(target.machine.pool),
        epilogue_(op.epilogue),
        weights_(std::move(weights)),
        form_(weights_.form()),
        panels_(weights_.panels()),
        rows_(rows),
        columns_(panels_.columns_of(panels_.all()).end),
        grid_(PixelGrid::line(rows.count, rows.stride, columns_)),
        target_(target),
        narrow_(narrow_routines(target.machine.simd)),
        tiles_(tiles) {
    const bool widens_all = (tiles.operands & kNarrowWeights) != 0;
    const bool is_f32 = (tiles.operands & kF32Weights) != 0;
    in_place_end_ = is_f32 ? panels_.count() : widens_all ? 0 : panels_.full().end;
    if (rounds()) rounded_row_bytes_ = rounded_row_bytes(form_, weights_.depth());
    plan_tasks(widens_all);
  }

  std::string variant() const override {
    return (tiles_.operands & kF32Weights) != 0 ? "direct" : tiles_.name;
  }

 private:
  bool rounds() const { return (tiles_.operands & kRoundedRows) != 0; }
  int64_t blocks() const { return ceil_div(weights_.depth(), form_.block); }

  Range channels_of(int64_t slice) const {
    const Range part = part_of(blocks(), slices_, slice);
    return {part.begin * form_.block, std::min(part.end * form_.block, weights_.depth())};
  }

  void plan_tasks(bool widens_all) {
    const int64_t depth = weights_.depth();
    // Floats of any width have the same slices, and so the same sums.
    if (std::holds_alternative<const TileSet*>(tiles_.tiles)) {
      slices_ =
          std::min(slices_for(depth, panels_.tiles().panel_columns() * kFloatBytes), blocks());
    }
    const int64_t channels = std::min(ceil_div(blocks(), slices_) * form_.block, depth);
    const int64_t column_bytes = widens_all ? channels * kFloatBytes : weights_.bytes_of(channels);
    const int64_t vectors = depth * panels_.padded_columns() / panels_.tiles().lanes;
    const int64_t fitting_rows = rounds() ? cache_block_bytes() / rounded_row_bytes_ : 0;
    cut({.row_sets = rows_.sets.extents.product(),
         .rows = rows_.count,
         .panels = panels_.count(),
         .slices = slices_,
         .weights = widens_all ? ProductSizes::Weights::kCopied : ProductSizes::Weights::kPacked,
         // The slices of two panels do not adjoin, so then a chunk has just one.
         .weight_bytes = slices_ > 1 ? panels_.count() * cache_block_bytes()
                                     : panels_.padded_columns() * column_bytes,
         .input_row_bytes = depth * kFloatBytes,
         .output_row_bytes = columns_ * kFloatBytes,
         .max_staged_rows = rounds() ? std::max(fitting_rows, PixelBlock::kMaxCount) : 0,
         .vectors = static_cast<double>(vectors)});
    const int64_t widened = std::min(max_chunk_panels(), panels_.count() - in_place_end_);
    reserve(max_part_rows() * rounded_row_bytes_,
            widened > 0 ? panels_.max_columns_of(widened) * channels * kFloatBytes : 0);
  }

  const float* input_of(const Launch& launch, int64_t set) const {
    return launch.inputs[0].as<float>() +
           offset_at(set, rows_.sets.extents, rows_.sets.input_strides);
  }

  void stage(const Launch& launch, const RowPart& part) const override {
    const float* const input = input_of(launch, part.set);
    for (int64_t row = part.rows.begin; row < part.rows.end; ++row) {
      narrow_.round_row(form_, input + row * rows_.stride, weights_.depth(),
                        part.staged + (row - part.rows.begin) * rounded_row_bytes_);
    }
  }

  void multiply(const Launch& launch, const ProductTask& task) const override {
    const Range all = task.chunk.panels;
    const Range channels = channels_of(task.chunk.slice);
    const Range in_place = {all.begin, std::clamp(in_place_end_, all.begin, all.end)};
    const Range widened = {in_place.end, all.end};
    weights_.widen(widened, channels, reinterpret_cast<float*>(task.copied_weights));

    const bool is_last = task.chunk.slice + 1 == slices_;
    Product product{.a = input_of(launch, task.part.set) + channels.begin,
                    .depth = channels.size(),
                    .clamp = is_last ? Clamp(epilogue_) : Clamp(),
                    .prefetches_rows = epilogue_.has_residual && is_large(columns_)};
    const uintptr_t prefetch_end = prefetch_next(task, product);
    int64_t first_row = task.part.rows.begin;
    grid_.for_each_block(task.part.index, row_parts(), [&](const PixelBlock& block) {
      product.a_rows = block.inputs.data();
      product.c_rows = block.outputs.data();
      if (has_one_chunk() && !rounds() && rows_.stride == weights_.depth() &&
          is_large(rows_.stride)) {
        prefetch_rows_ahead(panels_, block, weights_.depth(), product);
      } else if (product.prefetch >= prefetch_end) {
        plan_prefetch(product, weights_.at(all.begin), 0, 1);
      }
      if (in_place.size() > 0) {
        aim(launch, task, in_place, product);
        multiply_in_place(task.part, {first_row, first_row + block.count}, in_place, channels,
                          product);
      }
      if (widened.size() > 0) {
        aim(launch, task, widened, product);
        product.b = task.copied_weights;
        product.b_panel_rows = channels.size();
        product.b_first_row = 0;
        panels_.multiply(product, block.count, widened);
      }
      if (is_last && activates_later(epilogue_)) activate(launch, task, block);
      first_row += block.count;
    });
  }

  // Do the rows outgrow the cache, if each has this many floats?
  bool is_large(int64_t floats) const {
    return rows_.count * floats * kFloatBytes > 2 * cache_block_bytes();
  }

  // Aims the product's prefetches at the weights of the next chunk. Returns where those end.
  uintptr_t prefetch_next(const ProductTask& task, Product& product) const {
    const int64_t tiles = panels_.tiles_for(task.part.rows.size());
    // Weights that one tile reads once come as fast as memory allows. A second stream slows that.
    if (!task.next || (tiles == 1 && in_place_end_ > 0)) return 0;
    const Range channels = channels_of(task.next->slice);
    const int64_t bytes =
        panels_.padded_columns_of(task.next->panels).size() * weights_.bytes_of(channels.size());
    const int64_t panel_steps = std::holds_alternative<CodeTiles>(tiles_.tiles)
                                    ? blocks() * form_.block_words()
                                    : channels.size();
    plan_prefetch(product, weights_.at(task.next->panels.begin, channels.begin), bytes,
                  task.chunk.panels.size() * tiles * panel_steps * 3 / 4);
    return product.prefetch + static_cast<uintptr_t>(bytes);
  }

  int64_t output_offset(const ProductTask& task, Range panels) const {
    return task.part.set * rows_.count * columns_ + panels_.columns_of(panels).begin;
  }

  // Points the product's C and epilogue at the first of these panels.
  void aim(const Launch& launch, const ProductTask& task, Range panels, Product& product) const {
    const auto [bias, residual] = EpilogueOperands<float>(epilogue_, launch);
    const int64_t output = output_offset(task, panels);
    product.c = launch.outputs[0].as<float>() + output;
    if (task.chunk.slice > 0) {
      product.residual = product.c;
      return;
    }
    if (bias != nullptr) product.bias = bias + panels_.columns_of(panels).begin;
    if (residual != nullptr) product.residual = residual + output;
  }

  void multiply_in_place(const RowPart& part, Range rows, Range panels, Range channels,
                         Product& product) const {
    product.b = weights_.at(panels.begin);
    if (const auto* const* set = std::get_if<const TileSet*>(&tiles_.tiles)) {
      product.b_panel_rows = weights_.depth();
      product.b_first_row = channels.begin;
      const bool is_f32 = form_.floats == DType::kF32;
      return (is_f32 ? panels_ : Panels(**set, columns_)).multiply(product, rows.size(), panels);
    }
    const int64_t row_bytes = rounds() ? rounded_row_bytes_ : rows_.stride * kFloatBytes;
    const std::byte* const a =
        rounds() ? part.staged + (rows.begin - part.rows.begin) * row_bytes
                 : static_cast<const std::byte*>(product.a) + rows.begin * row_bytes;
    const int64_t panel_bytes =
        panels_.tiles().panel_columns() * weights_.bytes_of(weights_.depth());
    std::get<CodeTiles>(tiles_.tiles)(
        product, {form_, a, row_bytes, rows.size(), panels.size(), panel_bytes});
  }

  void activate(const Launch& launch, const ProductTask& task, const PixelBlock& block) const {
    const FloatMode unflushed;
    const Range panels = task.chunk.panels;
    float* const first =
        launch.outputs[0].as<float>() + output_offset(task, panels) + block.outputs[0];
    target_.f32.activate(epilogue_, first, panels_.columns_of(panels).size(), block.count,
                         columns_);
  }

  const Epilogue epilogue_;
  const PackedMatrix weights_;
  const WeightForm& form_;
  const Panels& panels_;
  const MatrixRows rows_;
  const int64_t columns_;
  const PixelGrid grid_;
  const Target target_;
  const NarrowRoutines& narrow_;
  const TileRow tiles_;
  int64_t in_place_end_ = 0;  // the panels from there on are widened
  int64_t rounded_row_bytes_ = 0;
  int64_t slices_ = 1;
};

}  // namespace

KernelPtr prepare_matrix_product(const MatMul& op, PackedMatrix weights, const MatrixRows& rows,
                                 const Target& target, const TileTable& table) {
  const uint32_t operands = offered_operands(op, weights.form(), weights.depth());
  return std::make_unique<MatrixKernel>(op, std::move(weights), rows, target,
                                        *table.best(operands, rows.count));
}

}  // namespace weft::cpu::dense
