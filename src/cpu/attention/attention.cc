// Scaled dot-product attention, a block of queries at a time, so that scores never leave the cache.
//
// A thread packs one head's keys and values into panels, and for each block multiplies by the keys,
// turns the scores into weights in place, and multiplies those by the values. Every scale and the
// softmax's division stay where the formula has them, so nothing overflows that would not there.
// A few queries, as in decoding, do not pay for packing: they read keys and values where they lie.
#include <algorithm>
#include <array>
#include <cmath>

#include "src/cpu/product/direct.h"
#include "src/cpu/rows/axis_loops.h"

namespace weft::cpu {
namespace {

using dense::kFloatBytes;
using dense::kLineFloats;

// A multiple of each tile's height.
constexpr int64_t kBlockRows = 12;
constexpr int64_t kMaxRowsInPlace = 4;
constexpr int64_t kGrainMultiplyAdds = 1 << 17;

using RowOffsets = std::array<int64_t, kBlockRows>;

RowOffsets row_offsets(int64_t stride) {
  RowOffsets offsets;
  for (int64_t row = 0; row < kBlockRows; ++row) offsets[row] = row * stride;
  return offsets;
}

// An operand as a batch of matrices. Its strides are 0 where it broadcasts.
struct Matrices {
  explicit Matrices(const TensorDesc& desc) : batch_strides(desc.strides) {
    for (int axis = 0; axis < desc.rank(); ++axis) {
      if (desc.dims[axis] == 1) batch_strides[axis] = 0;
    }
    row_stride = batch_strides[desc.rank() - 2];
    column_stride = batch_strides.back();
  }

  int64_t offset_of(int64_t head, const Dims& batch) const {
    return dense::offset_at(head, batch, batch_strides);
  }

  Dims batch_strides;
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
      for (int64_t row = 0; row < rows; ++row) {
        routines.dot_rows(b, column_stride, columns(), a + a_rows[row], depth, c + c_rows[row]);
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

class AttentionKernel final : public Kernel {
 public:
  AttentionKernel(const Attention& op, const KernelSpec& spec, const dense::Target& target)
      : target_(target),
        loops_(axis_loops(target.machine.simd)),
        op_(op),
        batch_(spec.outputs[0].dims.slice(0, spec.outputs[0].rank() - 2)),
        queries_(spec.outputs[0].dims[batch_.size()]),
        width_(spec.outputs[0].dims.back()),
        q_(spec.inputs[0]),
        k_(spec.inputs[1], target, queries_ <= kMaxRowsInPlace && std::abs(op.key_scale) <= 1),
        v_(spec.inputs[2], target, queries_ <= kMaxRowsInPlace),
        query_scale_(op.query_scale * (k_.in_place ? op.key_scale : 1)),
        mask_(spec.inputs.back()),
        y_(spec.outputs[0]),
        score_stride_(round_up(v_.depth, kLineFloats)),
        q_rows_(row_offsets(query_scale_ != 1 ? k_.depth : q_.row_stride)),
        score_rows_(row_offsets(score_stride_)),
        y_rows_(row_offsets(y_.row_stride)) {}

  int64_t scratch_bytes() const override {
    return target_.machine.pool.threads() * slot_floats() * kFloatBytes;
  }

  void run(const Launch& launch) const override {
    const FlushingMode flushing;
    ThreadPool& pool = target_.machine.pool;
    const int64_t blocks = ceil_div(queries_, kBlockRows);
    const int64_t items = batch_.product() * blocks;
    // Each range packs afresh, so a head is cut up only as far as the threads need.
    const int64_t grain = std::max(kGrainMultiplyAdds / kBlockRows / v_.depth / (k_.depth + width_),
                                   std::min(blocks, items / (2 * int64_t{pool.threads()})));
    pool.for_ranges(items, grain, [&](int64_t begin, int64_t end, int slot) {
      for (int64_t head = begin / blocks; head * blocks < end; ++head) {
        const int64_t first = std::max<int64_t>(begin - head * blocks, 0) * kBlockRows;
        run_head(launch, head, first, std::min((end - head * blocks) * kBlockRows, queries_),
                 launch.scratch.as<float>() + slot * slot_floats());
      }
    });
  }

 private:
  // The keys, the values, a block of scores, one row of the mask, and a block of scaled queries.
  int64_t slot_floats() const {
    return k_.packed_floats() + v_.packed_floats() + (kBlockRows + 1) * score_stride_ +
           round_up(kBlockRows * k_.depth, kLineFloats);
  }

  void run_head(const Launch& launch, int64_t head, int64_t begin, int64_t end,
                float* scratch) const {
    float* const scores = scratch + k_.packed_floats() + v_.packed_floats();
    float* const spare_row = scores + kBlockRows * score_stride_;
    const dense::Routines& f32 = target_.f32;
    const float* const keys =
        k_.pack(f32, launch.inputs[1].as<float>() + k_.offset_of(head, batch_), scratch);
    if (!k_.in_place && op_.key_scale != 1) {
      loops_.scale_row(keys, k_.depth * k_.panels.padded_columns(), op_.key_scale, scratch);
    }
    const float* const values =
        v_.pack(f32, launch.inputs[2].as<float>() + v_.offset_of(head, batch_),
                scratch + k_.packed_floats());
    const float* const q = launch.inputs[0].as<float>() + q_.offset_of(head, batch_);
    const float* const mask = launch.inputs.size() > 3
                                  ? launch.inputs[3].as<float>() + mask_.offset_of(head, batch_)
                                  : nullptr;
    float* const y = launch.outputs[0].as<float>() + y_.offset_of(head, batch_);

    for (int64_t first = begin; first < end; first += kBlockRows) {
      const int64_t rows = std::min(kBlockRows, end - first);
      const float* queries =
          scaled_queries(q + first * q_.row_stride, rows, spare_row + score_stride_);
      k_.multiply(f32, queries, q_rows_, keys, scores, score_rows_, rows);
      std::array<float, kBlockRows> largest;
      for (int64_t row = 0; row < rows; ++row) {
        largest[row] = loops_.bias_scores(scores + score_rows_[row], v_.depth, op_.scale,
                                          mask_row(mask, first + row, spare_row));
      }
      std::array<float, kBlockRows> sums;
      for (int64_t row = 0; row < rows; ++row) {
        sums[row] = loops_.exponentiate(scores + score_rows_[row], v_.depth, largest[row]);
      }
      for (int64_t row = 0; row < rows; ++row) {
        float* const weights = scores + score_rows_[row];
        loops_.scale_row(weights, v_.depth, 1 / sums[row], weights);
        if (op_.zeroes_nan && std::isnan(sums[row])) std::fill_n(weights, v_.depth, 0.0F);
      }
      v_.multiply(f32, scores, score_rows_, values, y + first * y_.row_stride, y_rows_, rows);
    }
  }

  const float* scaled_queries(const float* q, int64_t rows, float* spare) const {
    if (query_scale_ == 1) return q;
    for (int64_t row = 0; row < rows; ++row) {
      loops_.scale_row(q + row * q_.row_stride, k_.depth, query_scale_, spare + q_rows_[row]);
    }
    return spare;
  }

  // Contiguous, or null without a mask.
  const float* mask_row(const float* mask, int64_t row, float* spare_row) const {
    if (mask == nullptr) return nullptr;
    const float* const first = mask + row * mask_.row_stride;
    if (mask_.column_stride == 1) return first;
    for (int64_t i = 0; i < v_.depth; ++i) spare_row[i] = first[i * mask_.column_stride];
    return spare_row;
  }

  const dense::Target target_;
  const AxisLoops& loops_;
  const Attention op_;
  const Dims batch_;
  const int64_t queries_;
  const int64_t width_;
  const Matrices q_;
  const Factor k_;
  const Factor v_;
  const float query_scale_;  // with that of the keys, if they are not packed
  const Matrices mask_;
  const Matrices y_;
  const int64_t score_stride_;
  const RowOffsets q_rows_;
  const RowOffsets score_rows_;
  const RowOffsets y_rows_;
};

}  // namespace

KernelPtr prepare(const Attention& op, const KernelSpec& spec, const Machine& machine) {
  const dense::Target target{machine, dense::vector_routines(machine.simd)};
  return std::make_unique<AttentionKernel>(op, spec, target);
}

}  // namespace weft::cpu
