// Plans a convolution as kernels/winograd.cl describes it. The tiles go through the three steps in
// chunks, so the scratch stays small however large the image is.
#include <algorithm>

#include "opencl/product.h"

namespace weft::opencl {
namespace {

constexpr int64_t kPoints = 36;
constexpr int64_t kTaps = 9;
constexpr int64_t kInputSide = 6;
constexpr int64_t kOutputSide = 4;
// The weights grow fourfold, which only pays if enough tiles use them; more so if they must be
// transformed in each run.
constexpr int64_t kLeastTiles = 12;
constexpr int64_t kLeastTilesUnpacked = 96;
constexpr int64_t kCpuChunkBytes = int64_t{4} << 20;
constexpr int64_t kGpuChunkBytes = int64_t{64} << 20;

int64_t winograd_tiles(const Dims& y) {
  return y[0] * ceil_div(y[1], kOutputSide) * ceil_div(y[2], kOutputSide);
}

bool pays(const Conv& op, const Plan& plan) {
  const KernelSpec& spec = plan.spec();
  const Dims& y = spec.outputs[0].dims;
  const auto fits = [](const WindowAxis& axis) {
    return axis.size == 3 && axis.stride == 1 && axis.dilation == 1;
  };
  const auto is_deep = [&](int64_t channels) {
    const Tuning& tuning = plan.tuning();
    return tuning.winograd_channels > 0 && channels >= tuning.winograd_channels &&
           channels % tuning.vector_width == 0;
  };
  const int64_t tiles = winograd_tiles(y);
  const bool tiles_are_half_used = 2 * y.product(0, 3) >= tiles * kOutputSide * kOutputSide;
  return !op.direct_only && op.groups == 1 && computed_as(spec.inputs[0].dtype) == DType::kF32 &&
         fits(op.window.height) && fits(op.window.width) && is_deep(spec.inputs[0].dims[3]) &&
         is_deep(y[3]) && tiles_are_half_used &&
         tiles >= (spec.is_constant(1) ? kLeastTiles : kLeastTilesUnpacked);
}

// The products of a chunk of tiles, one group for each point.
Product point_products(int64_t tiles, int64_t in_channels, int64_t out_channels) {
  Product product;
  product.horizontal = {{}, tiles, tiles, kPoints * in_channels, kPoints * out_channels};
  product.depth.count = in_channels;
  product.columns.count = out_channels;
  product.groups = {{kPoints, in_channels}};
  product.y_group_stride = out_channels;
  return product;
}

// A job with the start of its shape; `x_dtype` and `y_dtype` are those of what it reads and writes.
Job transform_job(const Plan& plan, const char* function, const Epilogue& epilogue, DType x_dtype,
                  DType y_dtype) {
  Job job{plan.source(function)};
  job.source.store_as("X_TYPE", x_dtype);
  start_epilogue(job, plan, epilogue, y_dtype);
  job.source.include({"winograd"});
  return job;
}

// Where the largest weight of each input channel starts in the packed filter.
int64_t largest_weights_offset(int64_t in_channels, int64_t out_channels, int64_t panel) {
  return (kPoints + kTaps) * in_channels * round_up(out_channels, panel);
}

Operand transformed_filter(Plan& plan, int64_t panel, bool is_gradient) {
  const Dims axes = is_gradient ? Dims{0, 1, 3, 2} : Dims::iota(4);
  const Dims filter = plan.spec().inputs[1].dims.permuted(axes);
  const auto pack = [&](Plan& packing, const TensorDesc& w, Operand source, Operand target) {
    Job job = transform_job(packing, "winograd_filter", {}, w.dtype, DType::kF32);
    job.tasks = filter[2] * (round_up(filter[3], panel) / packing.width(DType::kF32) + 1);
    append(job.shape, Window(), filter, filter);
    append(job.shape, {filter[3], 0, filter[2], panel});
    Dims strides = w.strides.permuted(axes);
    for (int axis = 0; is_gradient && axis < 2; ++axis) {
      source = source.plus(2 * strides[axis], w.dtype);
      strides[axis] = -strides[axis];
    }
    job.shape.insert(job.shape.end(), strides.begin(), strides.end());
    job.operands = {source, target};
    packing.add(job);
  };
  const std::string format = cat(is_gradient ? "turned " : "", "winograd4 ", panel);
  const int64_t size = largest_weights_offset(filter[2], filter[3], panel) + filter[2];
  return plan.packed(1, format, size, DType::kF32, pack);
}

}  // namespace

bool add_winograd(const Conv& op, Plan& plan, bool is_gradient) {
  if (!pays(op, plan)) return false;
  const TensorDesc& x = plan.spec().inputs[0];
  const TensorDesc& y = plan.spec().outputs[0];
  const int64_t tiles = winograd_tiles(y.dims);
  const int64_t tile_bytes = kPoints * (x.dims[3] + y.dims[3]) * size_of(DType::kF32);
  const int64_t budget = plan.tuning().is_contiguous() ? kCpuChunkBytes : kGpuChunkBytes;
  const int64_t most = std::max(budget / tile_bytes, kLeastTilesUnpacked);
  const int64_t chunk = ceil_div(tiles, ceil_div(tiles, most));
  const Tile& tile = choose_tile(plan, point_products(chunk, x.dims[3], y.dims[3]));
  const int width = plan.width(DType::kF32);
  const int64_t panel = tile.panel(width);

  const Operand weights = transformed_filter(plan, panel, is_gradient);
  const Operand largest_weights =
      weights.plus(largest_weights_offset(x.dims[3], y.dims[3], panel), DType::kF32);
  const Operand peaks = plan.scratch(chunk * kInputSide * kOutputSide, DType::kF32);
  const Operand inputs = plan.scratch(chunk * kPoints * x.dims[3], DType::kF32);
  const Operand products = plan.scratch(chunk * kPoints * y.dims[3], DType::kF32);
  for (int64_t first = 0; first < tiles; first += chunk) {
    const int64_t count = std::min(chunk, tiles - first);
    const auto add_transform = [&](Job& job, int64_t channels, int64_t more_tasks) {
      job.tasks = count * (channels / width + more_tasks);
      append(job.shape, op.window, x.dims, y.dims);
      append(job.shape, {channels, first, x.dims[3], panel, 0, 0, 0, 0});
      plan.add(job);
    };
    Job before = transform_job(plan, "winograd_input", {}, x.dtype, DType::kF32);
    before.operands = {plan.input(0), largest_weights, inputs, peaks};
    add_transform(before, x.dims[3], kInputSide);

    add_product(plan, point_products(count, x.dims[3], y.dims[3]), tile, inputs, weights,
                {products});

    Job after = transform_job(plan, "winograd_output", op.epilogue, x.dtype, y.dtype);
    after.operands = {products, peaks, plan.input(0), weights};
    append_output(after, plan, op.epilogue, plan.output());
    add_transform(after, y.dims[3], 0);
  }
  return true;
}

}  // namespace weft::opencl
