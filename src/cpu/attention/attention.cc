// Scaled dot-product attention, a block of queries at a time, so that scores never leave the cache.
//
// A thread packs one head's keys and values into panels, and for each block multiplies by the keys,
// turns the scores into weights in place, and multiplies those by the values. Every scale and the
// softmax's division stay where the formula has them, so nothing overflows that would not there.
// Heads that share keys and values share their panels, and if they have few queries, a block.
// A few rows, as in decoding, do not pay for packing: they read keys and values where they lie.
//
// One added mask is applied along with the scale. Any other program runs on each block as an
// elementwise kernel.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>
#include <vector>

#include "src/cpu/product/direct.h"
#include "src/cpu/rows/axis_loops.h"

namespace weft::cpu {
namespace {

using dense::kFloatBytes;
using dense::kLineFloats;

// A multiple of each tile's height.
constexpr int64_t kBlockRows = 12;
constexpr int64_t kMaxRowsInPlace = 8;
constexpr int64_t kGrainMultiplyAdds = 1 << 17;

using RowOffsets = std::array<int64_t, kBlockRows>;

// Rows of scores that are worked on together: some queries, of each of a few adjacent heads.
struct BlockShape {
  int64_t heads;
  int64_t queries;

  RowOffsets offsets(int64_t head_stride, int64_t row_stride) const {
    RowOffsets result;
    for (int64_t row = 0; row < kBlockRows; ++row) {
      result[row] = row / queries * head_stride + row % queries * row_stride;
    }
    return result;
  }
  RowOffsets dense_offsets(int64_t stride) const { return offsets(queries * stride, stride); }
};

// An operand as a batch of matrices. Its strides are 0 where it broadcasts.
struct Matrices {
  explicit Matrices(const TensorDesc& desc) : batch_strides(desc.strides) {
    for (int axis = 0; axis < desc.rank(); ++axis) {
      if (desc.dims[axis] == 1) batch_strides[axis] = 0;
    }
    head_stride = desc.rank() > 2 ? batch_strides[desc.rank() - 3] : 0;
    row_stride = batch_strides[desc.rank() - 2];
    column_stride = batch_strides.back();
  }

  int64_t offset_of(int64_t head, const Dims& batch) const {
    return dense::offset_at(head, batch, batch_strides);
  }

  Dims batch_strides;
  int64_t head_stride = 0;  // along the last batch axis
  int64_t row_stride = 0;
  int64_t column_stride = 0;
};

// The keys or the values, as the right side of a product.
struct Factor : Matrices {
  Factor(const TensorDesc& desc, const dense::Target& target, bool avoids_packing)
      : Matrices(desc),
        depth(desc.dims[desc.rank() - 2]),
        panels(*target.dense_tiles(DType::kF32, desc.dims.back()), desc.dims.back()),
        in_place(avoids_packing && (row_stride == 1 || has_whole_vector_rows())) {}

  int64_t columns() const { return panels.columns_of(panels.all()).end; }
  bool has_whole_vector_rows() const {
    return column_stride == 1 && panels.padded_columns() == columns();
  }

  int64_t packed_floats() const {
    return in_place ? 0 : round_up(depth * panels.padded_columns(), kLineFloats);
  }

  // Gives the address to multiply by.
  const float* pack(const dense::Routines& routines, const float* source, float* packed) const {
    if (in_place) return source;
    const dense::WeightLayout layout{.channel_stride = row_stride, .column_stride = column_stride};
    panels.pack(routines, reinterpret_cast<const std::byte*>(source), layout, depth, panels.all(),
                reinterpret_cast<std::byte*>(packed));
    return packed;
  }

  void multiply(const dense::Routines& routines, const float* a, const RowOffsets& a_rows,
                const float* b, float* c, const RowOffsets& c_rows, int64_t rows) const {
    if (in_place && !has_whole_vector_rows()) {
      constexpr int64_t kNearColumns = 64;  // they stay in the first-level cache from row to row
      for (int64_t first = 0; first < columns(); first += kNearColumns) {
        const int64_t count = std::min(kNearColumns, columns() - first);
        for (int64_t row = 0; row < rows; ++row) {
          routines.dot_rows(b + first * column_stride, column_stride, count, a + a_rows[row], depth,
                            c + c_rows[row] + first);
        }
      }
      return;
    }
    dense::Product product{.a = a,
                           .a_rows = a_rows.data(),
                           .b = b,
                           .b_panel_rows = in_place ? 0 : depth,
                           .b_row_stride = row_stride,
                           .depth = depth,
                           .c = c,
                           .c_rows = c_rows.data(),
                           .prefetch = reinterpret_cast<uintptr_t>(b)};
    panels.multiply(product, rows, panels.all());
  }

  int64_t depth;
  dense::Panels panels;
  bool in_place;
};

// How many adjacent heads share their keys and values.
int64_t group_size(const KernelSpec& spec) {
  const TensorDesc& y = spec.outputs[0];
  const bool shares = y.rank() > 2 && Matrices(spec.inputs[1]).head_stride == 0 &&
                      Matrices(spec.inputs[2]).head_stride == 0;
  return shares ? y.dims[y.rank() - 3] : 1;
}

// Heads join a block as long as every thread still gets one.
BlockShape choose_block(int64_t heads, int64_t group, int64_t queries, int threads) {
  int64_t joined = std::max<int64_t>(std::min({group, kBlockRows / queries, heads / threads}), 1);
  while (group % joined != 0) --joined;
  return {joined, std::min(queries, kBlockRows)};
}

bool only_adds_mask(const Attention& op, const KernelSpec& spec) {
  const Instruction& step = op.adjust.code[0];
  return op.adjust.length == 1 && spec.inputs.size() == Attention::kFirstMask + 1 &&
         step.op == ElementOp::kAdd && step.operands[0] != step.operands[1] &&
         Matrices(spec.inputs.back()).column_stride == 1 &&
         op.guard != Attention::Guard::kBlindRows;
}

// An Attention's program, for dense blocks of scores.
class Adjuster {
 public:
  Adjuster(const Elementwise& program, const KernelSpec& spec, BlockShape block, int64_t queries,
           const Machine& machine)
      : block_queries_(block.queries) {
    const Descs masks = spec.inputs.subspan(Attention::kFirstMask);
    for (const TensorDesc& mask : masks) masks_.emplace_back(Matrices(mask), size_of(mask.dtype));
    const auto prepare_block = [&](int64_t rows) {
      const Dims dims = {block.heads, rows, spec.inputs[1].dims.back()};
      std::vector descs = {TensorDesc::row_major(DType::kF32, dims)};
      for (size_t i = 0; i < masks.size(); ++i) {
        const Matrices& mask = masks_[i].first;
        descs.push_back(
            {masks[i].dtype, dims, {mask.head_stride, mask.row_stride, mask.column_stride}});
      }
      return prepare(program, {spec.op, descs, {descs.data(), 1}},
                     {machine.simd, one_thread_, machine.allocator});
    };
    whole_ = prepare_block(block.queries);
    if (queries % block.queries != 0) last_ = prepare_block(queries % block.queries);
  }

  // Both blocks lie in the launch's scratch.
  void run(const Launch& launch, const Dims& batch, int64_t head, dense::Range queries,
           const float* scores, float* result) const {
    const auto in_scratch = [&](const float* block) {
      const int64_t offset_bytes = (block - launch.scratch.as<float>()) * kFloatBytes;
      return Binding{launch.scratch.buffer, launch.scratch.offset_bytes + offset_bytes};
    };
    std::array<Binding, Elementwise::kMaxInputs> inputs = {in_scratch(scores)};
    for (size_t i = 0; i < masks_.size(); ++i) {
      const auto& [mask, element_bytes] = masks_[i];
      inputs[i + 1] = launch.inputs[Attention::kFirstMask + i];
      inputs[i + 1].offset_bytes +=
          (mask.offset_of(head, batch) + queries.begin * mask.row_stride) * element_bytes;
    }
    const Binding output = in_scratch(result);
    const FloatMode keeps_subnormals;
    (queries.size() == block_queries_ ? whole_ : last_)
        ->run({{inputs.data(), masks_.size() + 1}, {&output, 1}, {}, launch.queue});
  }

 private:
  ThreadPool one_thread_{1};
  std::vector<std::pair<Matrices, int64_t>> masks_;  // with the bytes of an element
  int64_t block_queries_;
  KernelPtr whole_;
  KernelPtr last_;
};

class AttentionKernel final : public Kernel {
 public:
  AttentionKernel(const Attention& op, const KernelSpec& spec, const dense::Target& target)
      : target_(target),
        loops_(axis_loops(target.machine.simd)),
        batch_(spec.outputs[0].dims.slice(0, spec.outputs[0].rank() - 2)),
        queries_(spec.outputs[0].dims[batch_.size()]),
        keys_(spec.inputs[1].dims.back()),
        block_(choose_block(batch_.product(), group_size(spec), queries_,
                            target.machine.pool.threads())),
        has_few_rows_(queries_ * group_size(spec) <= kMaxRowsInPlace),
        q_(spec.inputs[0]),
        k_(spec.inputs[1], target, has_few_rows_ && std::abs(op.key_scale) <= 1),
        v_(spec.inputs[2], target, has_few_rows_),
        mask_(spec.inputs.back()),
        y_(spec.outputs[0]),
        scale_(static_cast<float>(op.scale)),
        query_scale_(static_cast<float>(op.query_scale * (k_.in_place ? op.key_scale : 1))),
        key_scale_(k_.in_place ? 1 : static_cast<float>(op.key_scale)),
        guard_(op.guard),
        adds_mask_(only_adds_mask(op, spec)),
        adjuster_(
            op.adjust.length > 0 && !adds_mask_
                ? std::make_unique<Adjuster>(op.adjust, spec, block_, queries_, target.machine)
                : nullptr),
        q_rows_(block_.offsets(q_.head_stride, q_.row_stride)),
        scaled_q_rows_(block_.dense_offsets(k_.depth)),
        score_rows_(block_.dense_offsets(adjuster_ ? keys_ : round_up(keys_, kLineFloats))),
        mask_rows_(block_.offsets(mask_.head_stride, mask_.row_stride)),
        y_rows_(block_.offsets(y_.head_stride, y_.row_stride)) {}

  int64_t scratch_bytes() const override {
    return target_.machine.pool.threads() * slot_floats() * kFloatBytes;
  }

  void run(const Launch& launch) const override {
    const FlushingMode flushing;
    ThreadPool& pool = target_.machine.pool;
    const int64_t blocks = ceil_div(queries_, kBlockRows);
    const int64_t items = batch_.product() / block_.heads * blocks;
    // Each range packs afresh, so a head is cut up only as far as the threads need.
    const int64_t grain =
        std::max(kGrainMultiplyAdds / kBlockRows / keys_ / (k_.depth + v_.columns()),
                 std::min(blocks, items / (2 * int64_t{pool.threads()})));
    pool.for_ranges(items, grain, [&](int64_t begin, int64_t end, int slot) {
      Work work{launch, launch.scratch.as<float>() + slot * slot_floats()};
      for (int64_t index = begin / blocks; index * blocks < end; ++index) {
        turn_to_head(work, index * block_.heads);
        const int64_t stop = std::min((end - index * blocks) * kBlockRows, queries_);
        for (int64_t first = std::max<int64_t>(begin - index * blocks, 0) * kBlockRows;
             first < stop; first += kBlockRows) {
          run_block(work, {first, std::min(first + kBlockRows, stop)});
        }
      }
    });
  }

 private:
  // Where one thread stands.
  struct Work {
    const Launch& launch;
    float* scratch;
    int64_t head = 0;
    const float* key_source = nullptr;
    const float* keys = nullptr;
    const float* value_source = nullptr;
    const float* values = nullptr;
    const float* q = nullptr;
    const float* mask = nullptr;
    float* y = nullptr;
  };

  int64_t block_floats() const {
    return block_.heads * block_.queries * round_up(keys_, kLineFloats);
  }
  int64_t query_floats() const { return round_up(kBlockRows * k_.depth, kLineFloats); }
  // The keys, the values, scaled queries, and up to three blocks: weights, the scores before the
  // program, and what that makes of zeros.
  int64_t slot_floats() const {
    const int blocks = !adjuster_ ? 1 : guard_ == Attention::Guard::kBlindRows ? 3 : 2;
    return k_.packed_floats() + v_.packed_floats() + query_floats() + blocks * block_floats();
  }

  void turn_to_head(Work& work, int64_t head) const {
    const auto input = [&](size_t index, const Matrices& operand) {
      return work.launch.inputs[index].as<float>() + operand.offset_of(head, batch_);
    };
    work.head = head;
    work.q = input(0, q_);
    if (adds_mask_) work.mask = input(Attention::kFirstMask, mask_);
    work.y = work.launch.outputs[0].as<float>() + y_.offset_of(head, batch_);
    if (const float* source = input(1, k_); source != std::exchange(work.key_source, source)) {
      work.keys = k_.pack(target_.f32, source, work.scratch);
      if (key_scale_ != 1) {
        loops_.scale_row(work.keys, k_.depth * k_.panels.padded_columns(), key_scale_,
                         work.scratch);
      }
    }
    if (const float* source = input(2, v_); source != std::exchange(work.value_source, source)) {
      work.values = v_.pack(target_.f32, source, work.scratch + k_.packed_floats());
    }
  }

  void run_block(const Work& work, dense::Range queries) const {
    const int64_t rows = block_.heads * queries.size();
    float* const scaled_q = work.scratch + k_.packed_floats() + v_.packed_floats();
    float* const weights = scaled_q + query_floats();
    float* const scores = adjuster_ ? weights + block_floats() : weights;
    const float* const q = work.q + queries.begin * q_.row_stride;
    const bool scales_q = query_scale_ != 1;
    for (int64_t row = 0; scales_q && row < rows; ++row) {
      loops_.scale_row(q + q_rows_[row], k_.depth, query_scale_, scaled_q + scaled_q_rows_[row]);
    }
    k_.multiply(target_.f32, scales_q ? scaled_q : q, scales_q ? scaled_q_rows_ : q_rows_,
                work.keys, scores, score_rows_, rows);
    if (adjuster_) {
      if (scale_ != 1) loops_.scale_row(scores, rows * keys_, scale_, scores);
      adjuster_->run(work.launch, batch_, work.head, queries, scores, weights);
    }
    const uint32_t nan_rows = take_softmax(work, queries.begin, rows, weights);
    if (nan_rows != 0) guard_rows(work, queries, nan_rows, weights);
    v_.multiply(target_.f32, weights, score_rows_, work.values,
                work.y + queries.begin * y_.row_stride, y_rows_, rows);
  }

  // Gives a bit for each row that is NaN.
  uint32_t take_softmax(const Work& work, int64_t first, int64_t rows, float* weights) const {
    std::array<float, kBlockRows> largest;
    for (int64_t row = 0; row < rows; ++row) {
      const float* const mask =
          adds_mask_ ? work.mask + first * mask_.row_stride + mask_rows_[row] : nullptr;
      largest[row] =
          loops_.bias_scores(weights + score_rows_[row], keys_, adjuster_ ? 1 : scale_, mask);
    }
    std::array<float, kBlockRows> sums;
    for (int64_t row = 0; row < rows; ++row) {
      sums[row] = loops_.exponentiate(weights + score_rows_[row], keys_, largest[row]);
    }
    uint32_t nan_rows = 0;
    for (int64_t row = 0; row < rows; ++row) {
      float* const line = weights + score_rows_[row];
      loops_.scale_row(line, keys_, 1 / sums[row], line);
      if (std::isnan(sums[row])) nan_rows |= 1U << row;
    }
    return nan_rows;
  }

  void guard_rows(const Work& work, dense::Range queries, uint32_t nan_rows, float* weights) const {
    if (guard_ == Attention::Guard::kNone) return;
    float* masks = nullptr;
    if (guard_ == Attention::Guard::kBlindRows) {
      float* const zeros = weights + block_floats();
      masks = zeros + block_floats();
      std::fill(zeros, masks, 0.0F);
      adjuster_->run(work.launch, batch_, work.head, queries, zeros, masks);
    }
    for (; nan_rows != 0; nan_rows &= nan_rows - 1) {
      const int64_t row = score_rows_[std::countr_zero(nan_rows)];
      if (masks == nullptr || std::count(masks + row, masks + row + keys_, -INFINITY) == keys_) {
        std::fill_n(weights + row, keys_, 0.0F);
      }
    }
  }

  const dense::Target target_;
  const AxisLoops& loops_;
  const Dims batch_;
  const int64_t queries_;
  const int64_t keys_;
  const BlockShape block_;
  const bool has_few_rows_;  // for each head of keys
  const Matrices q_;
  const Factor k_;
  const Factor v_;
  const Matrices mask_;
  const Matrices y_;
  const float scale_;
  const float query_scale_;  // with that of the keys, if they are not packed
  const float key_scale_;
  const Attention::Guard guard_;
  const bool adds_mask_;
  const std::unique_ptr<Adjuster> adjuster_;
  const RowOffsets q_rows_;
  const RowOffsets scaled_q_rows_;
  const RowOffsets score_rows_;
  const RowOffsets mask_rows_;
  const RowOffsets y_rows_;
};

}  // namespace

KernelPtr prepare(const Attention& op, const KernelSpec& spec, const Machine& machine) {
  const dense::Target target{machine, dense::vector_routines(machine.simd)};
  return std::make_unique<AttentionKernel>(op, spec, target);
}

}  // namespace weft::cpu
