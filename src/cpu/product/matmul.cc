// Matmul. One by a large constant matrix has its own kernel. Most others are direct products whose
// groups are the batch. Where one side is a vector, or nearly so, and the other is contiguous along
// K, each output is a dot product instead: that reads the large operand once, in order, and fills
// every lane.
#include <algorithm>
#include <array>

#include "src/core/parts.h"
#include "src/cpu/product/matrix_product.h"
#include "src/cpu/product/scaled.h"
#include "src/cpu/product/staged_product.h"

namespace weft::cpu::dense {
namespace {

// The operands' shapes, with the batch axes that share B folded into M.
struct Shapes {
  explicit Shapes(const KernelSpec& spec) {
    const TensorDesc& a = spec.inputs[0];
    const TensorDesc& b = spec.inputs[1];
    const Dims& c = spec.outputs[0].dims;
    int batch_rank = c.size() - 2;
    rows = c[batch_rank];
    columns = c.back();
    depth = a.dims.back();
    row_stride = stride_of(a, batch_rank);
    for (; batch_rank > 0 && b.dims[batch_rank - 1] == 1; --batch_rank) {
      const int axis = batch_rank - 1;
      if (rows == 1) row_stride = stride_of(a, axis);
      if (c[axis] > 1 && a.strides[axis] != rows * row_stride) break;
      rows *= c[axis];
    }
    for (int axis = 0; axis < batch_rank; ++axis) {
      groups.extents.push_back(c[axis]);
      groups.input_strides.push_back(stride_of(a, axis));
      groups.output_strides.push_back(c.product(axis + 1, c.size()));
      groups.weight_extents.push_back(b.dims[axis]);
    }
  }

  static int64_t stride_of(const TensorDesc& desc, int axis) {
    return desc.dims[axis] > 1 ? desc.strides[axis] : 0;
  }

  WeightPlaces locate(const TensorDesc& b) const {
    WeightPlaces places;
    places.layout.channel_stride = stride_of(b, b.rank() - 2);
    places.layout.column_stride = stride_of(b, b.rank() - 1);
    for (int axis = 0; axis < groups.extents.size(); ++axis) {
      places.group_strides.push_back(stride_of(b, axis));
    }
    return places;
  }

  int64_t rows;
  int64_t columns;
  int64_t depth;
  int64_t row_stride;
  Groups groups;
};

class DotKernel final : public Kernel {
 public:
  DotKernel(const Shapes& shapes, const WeightPlaces& b, const Epilogue& epilogue,
            const Target& target)
      : shapes_(shapes), b_(b), epilogue_(epilogue), target_(target) {}

  std::string variant() const override { return "dot"; }

  void run(const Launch& launch) const override {
    const FlushingMode flushing;
    constexpr int64_t kMultiplyAddsPerTask = 1 << 15;
    const int64_t blocks = ceil_div(std::max(shapes_.rows, shapes_.columns), kBlock);
    const int64_t block_work = kBlock * std::min(shapes_.rows, shapes_.columns) * shapes_.depth;
    const auto run_blocks = [&](int64_t begin, int64_t end, int /*slot*/) {
      for (int64_t index = begin; index < end; ++index) {
        run_block(launch, index / blocks, index % blocks * kBlock);
      }
    };
    target_.machine.pool.for_ranges(shapes_.groups.extents.product() * blocks,
                                    ceil_div(kMultiplyAddsPerTask, block_work), run_blocks);
  }

 private:
  static constexpr int64_t kBlock = 16;

  // The rows of A or the columns of B: vectors of length K.
  struct Side {
    const float* first;
    int64_t count;
    int64_t stride;
    int64_t output_stride;
    int64_t bias_stride;
  };

  void run_block(const Launch& launch, int64_t group, int64_t first) const {
    const Groups& groups = shapes_.groups;
    Side many{launch.inputs[0].as<float>() + offset_at(group, groups.extents, groups.input_strides),
              shapes_.rows, shapes_.row_stride, shapes_.columns, 0};
    Side few{launch.inputs[1].as<float>() + offset_at(group, groups.extents, b_.group_strides),
             shapes_.columns, b_.layout.column_stride, 1, 1};
    if (many.count < few.count) std::swap(many, few);
    const int64_t count = std::min(kBlock, many.count - first);
    const int64_t first_output =
        group * shapes_.rows * shapes_.columns + first * many.output_stride;
    const auto [bias, residual] = EpilogueOperands<float>(epilogue_, launch);
    std::array<float, kBlock> storage;
    float* sums = storage.data();
    for (int64_t j = 0; j < few.count; ++j) {
      target_.f32.dot_rows(many.first + first * many.stride, many.stride, count,
                           few.first + j * few.stride, shapes_.depth, sums);
      const FlushingPause pause(residual != nullptr || activates_later(epilogue_));
      const int64_t output = first_output + j * few.output_stride;
      for (int64_t i = 0; i < count; ++i) {
        if (bias) sums[i] += bias[(first + i) * many.bias_stride + j * few.bias_stride];
        if (residual) sums[i] += residual[output + i * many.output_stride];
      }
      target_.f32.activate(epilogue_, sums, count, 1, 0);
      float* c = launch.outputs[0].as<float>() + output;
      for (int64_t i = 0; i < count; ++i) c[i * many.output_stride] = sums[i];
    }
  }

  const Shapes shapes_;
  const WeightPlaces b_;
  const Epilogue epilogue_;
  const Target target_;
};

bool suits_dot_products(const Shapes& shapes, const WeightLayout& b, const KernelSpec& spec,
                        int64_t lanes) {
  if (spec.outputs[0].dtype != DType::kF32 || b.channel_stride != 1) return false;
  if (shapes.depth < 4 * lanes) return false;
  // Transposing B into panels costs about as much as four rows of dot products.
  return 2 * shapes.columns < lanes || (shapes.rows <= 4 && !spec.is_constant(1));
}

// Encoded weights are narrower as they are.
KernelPtr prepare_fast(const MatMul& op, const Shapes& shapes, const KernelSpec& spec,
                       const Target& target, const TileTable& table) {
  if (!spec.is_constant(1) || spec.inputs[0].dtype != DType::kF32) return nullptr;
  const std::optional<StoredMatrix> stored = spec.constants->stored_matrix(1);
  if ((stored && stored->encoding) || shapes.groups.extents.product() != 1) return nullptr;
  const auto line = [&](int64_t channels, int64_t stride) {
    return Images({DType::kF32, {1, 1, shapes.rows, channels}, {0, 0, stride, 1}});
  };
  const StagedProblem problem{
      {}, line(shapes.depth, shapes.row_stride), line(shapes.columns, shapes.columns), op.epilogue};
  if (!scaled_cycles(problem, target, table)) return nullptr;
  const auto locate = [&](const TensorDesc& weights) { return shapes.locate(weights).layout; };
  return prepare_scaled(problem, locate, spec, target, table);
}

}  // namespace

KernelPtr prepare_for(const MatMul& op, const KernelSpec& spec, const Target& target) {
  const Shapes shapes(spec);
  const TileTable table(target.machine.simd);
  if (KernelPtr fast =
          kHasScaledTiles && op.is_fast ? prepare_fast(op, shapes, spec, target, table) : nullptr) {
    return fast;
  }
  if (std::optional<PackedMatrix> weights =
          builds("matrices") ? PackedMatrix::of(spec, 1, false, target) : std::nullopt) {
    return prepare_matrix_product(op, *std::move(weights),
                                  {shapes.groups, shapes.rows, shapes.row_stride}, target, table);
  }
  const WeightPlaces b = shapes.locate(spec.inputs[1]);
  if (suits_dot_products(shapes, b.layout, spec, target.f32.dense.lanes)) {
    return std::make_unique<DotKernel>(shapes, b, op.epilogue, target);
  }
  DirectProblem problem{.tiles = target.dense_tiles(spec.outputs[0].dtype, shapes.columns),
                        .pixels = PixelGrid::line(shapes.rows, shapes.row_stride, shapes.columns),
                        .groups = shapes.groups,
                        .channels = shapes.depth,
                        .columns = shapes.columns,
                        .epilogue = op.epilogue};
  const auto locate = [&](const TensorDesc& weights) { return shapes.locate(weights); };
  return prepare_direct(std::move(problem), "matmul", locate, spec, target);
}

}  // namespace weft::cpu::dense
