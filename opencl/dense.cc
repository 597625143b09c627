// Plans matmul, convolution and its two gradients.
#include <algorithm>
#include <numeric>

#include "opencl/product.h"

namespace weft::opencl {
namespace {

// The filter gradient's partial sums stay within both of these.
constexpr int64_t kMaxParts = 256;
constexpr int64_t kMaxPartBytes = int64_t{32} << 20;
// What one part reads should stay in a CPU core's cache.
constexpr int64_t kPartInputBytes = int64_t{256} << 10;

Product typed_product(const KernelSpec& spec) {
  return {spec.inputs[0].dtype, spec.inputs[1].dtype, spec.outputs[0].dtype};
}

// From input 0 to the output, both [N,H,W,C]. `depth_axis` of the filter is summed over.
Product image_product(const ConvGeometry& op, const KernelSpec& spec, const TensorDesc& w,
                      int depth_axis) {
  const Dims& x = spec.inputs[0].dims;
  const Dims& y = spec.outputs[0].dims;
  Product product = typed_product(spec);
  product.vertical = {op.window.height, x[1], y[1], x[2] * x[3], y[2] * y[3], w.strides[0]};
  product.horizontal = {op.window.width, x[2], y[2], x[3], y[3], w.strides[1]};
  product.images = x[0];
  product.x_image_stride = x.product(1, 4);
  product.y_image_stride = y.product(1, 4);
  product.depth = {x[3] / op.groups, w.strides[depth_axis]};
  product.columns = {y[3] / op.groups, w.strides[depth_axis == 2 ? 3 : 2]};
  product.is_depthwise = op.groups > 1 && x[3] == op.groups && y[3] == op.groups;
  if (product.is_depthwise) {
    product.columns = {op.groups, w.strides[3]};
  } else {
    product.groups = {{op.groups, product.depth.count, w.dims[3] / op.groups * w.strides[3]}};
    product.y_group_stride = product.bias_group_stride = product.columns.count;
  }
  return product;
}

// The positions of dx that leave one remainder by the stride. They all meet the same taps, so for
// them the gradient is a convolution of dy with stride 1, and those taps in reverse.
struct Phase {
  ProductAxis axis;
  int64_t w_offset;
  int64_t y_offset;
};

// `whole` has the forward window, and reads dy to write dx. Phases without a tap are left out.
std::vector<Phase> phases_of(const ProductAxis& whole) {
  const WindowAxis& window = whole.window;
  const int64_t common = std::gcd(window.stride, window.dilation);
  const int64_t tap_step = window.stride / common;
  std::vector<Phase> phases;
  for (int64_t tap = 0; tap < std::min(window.size, tap_step); ++tap) {
    const int64_t reach = tap * window.dilation - window.pad_before;
    int64_t first = reach % window.stride;
    if (first < 0) first += window.stride;
    if (first >= whole.out_extent) continue;
    const int64_t taps = ceil_div(window.size - tap, tap_step);
    const int64_t dilation = window.dilation / common;
    ProductAxis axis = whole;
    axis.window = {taps, 1, dilation, (taps - 1) * dilation - (first - reach) / window.stride};
    axis.out_extent = ceil_div(whole.out_extent - first, window.stride);
    if (axis.out_extent > 1) axis.y_stride *= window.stride;
    axis.w_stride = taps > 1 ? -tap_step * whole.w_stride : 0;
    phases.push_back(
        {axis, (tap + (taps - 1) * tap_step) * whole.w_stride, first * whole.y_stride});
  }
  return phases;
}

std::vector<Product> backprop_products(const Product& whole) {
  std::vector<Product> products;
  int64_t covered = 0;
  for (const Phase& down : phases_of(whole.vertical)) {
    for (const Phase& across : phases_of(whole.horizontal)) {
      Product& product = products.emplace_back(whole);
      product.vertical = down.axis;
      product.horizontal = across.axis;
      product.w_offset = down.w_offset + across.w_offset;
      product.y_offset = down.y_offset + across.y_offset;
      covered += product.pixels();
    }
  }
  if (covered < whole.pixels()) {
    Product zeros = whole;
    zeros.vertical.window = zeros.horizontal.window = {.size = 0};
    products.insert(products.begin(), zeros);
  }
  return products;
}

Product matmul_product(const KernelSpec& spec, const TensorDesc& b) {
  const TensorDesc& a = spec.inputs[0];
  const Dims& y = spec.outputs[0].dims;
  const int row_axis = y.size() - 2;
  Product product = typed_product(spec);
  product.horizontal = {{}, y[row_axis], y[row_axis], a.strides[row_axis], y.back()};
  product.depth = {a.dims.back(), b.strides[row_axis]};
  product.columns = {y.back(), b.strides.back()};
  for (int axis = row_axis - 1; axis >= 0; --axis) {
    ProductAxis& rows = product.horizontal;
    const int64_t x_stride = a.dims[axis] == 1 ? 0 : a.strides[axis];
    const bool shares_weights = b.dims[axis] == 1;
    if (y[axis] == 1) continue;
    if (product.groups.empty() && shares_weights &&
        (rows.extent == 1 || x_stride == rows.extent * rows.x_stride)) {
      // More rows for the same weights.
      if (rows.extent == 1) rows.x_stride = x_stride;
      rows.extent = rows.out_extent = rows.extent * y[axis];
    } else {
      product.groups.push_back({y[axis], x_stride, b.strides[axis], shares_weights});
    }
  }
  product.y_group_stride = product.horizontal.extent * y.back();
  return product;
}

}  // namespace

std::string add_jobs(const MatMul& op, Plan& plan) {
  const auto describe = [&](const TensorDesc& b) { return matmul_product(plan.spec(), b); };
  if (op.is_fast) {
    if (std::string name = add_half_product(plan, op.epilogue, describe); !name.empty())
      return name;
  }
  if (const std::optional<StoredWeights> weights = store_matrix(plan, 1, false)) {
    return add_stored_product(plan, op.epilogue, describe(plan.spec().inputs[1]), *weights);
  }
  return add_products(plan, op.epilogue,
                      [&](const TensorDesc& b) { return std::vector{describe(b)}; });
}

std::string add_jobs(const Conv& op, Plan& plan) {
  if (add_winograd(op, plan)) return "winograd4";
  const auto describe = [&](const TensorDesc& w) { return image_product(op, plan.spec(), w, 2); };
  if (op.is_fast) {
    if (std::string name = add_half_product(plan, op.epilogue, describe); !name.empty())
      return name;
  }
  return add_products(plan, op.epilogue,
                      [&](const TensorDesc& w) { return std::vector{describe(w)}; });
}

std::string add_jobs(const ConvBackpropInput& op, Plan& plan) {
  Conv turned{op};
  for (WindowAxis* axis : {&turned.window.height, &turned.window.width}) {
    axis->pad_before = axis->size - 1 - axis->pad_before;
  }
  if (add_winograd(turned, plan, true)) return "winograd4";
  return add_products(plan, {}, [&](const TensorDesc& w) {
    return backprop_products(image_product(op, plan.spec(), w, 3));
  });
}

std::string add_jobs(const ConvBackpropFilter& op, Plan& plan) {
  const TensorDesc& x = plan.spec().inputs[0];
  const TensorDesc& dy = plan.spec().inputs[1];
  const TensorDesc& dw = plan.spec().outputs[0];
  const Product forward = image_product(op, {plan.spec().op, plan.spec().inputs, {&dy, 1}}, dw, 2);
  if (std::string tiled = add_tiled_filter_gradient(plan, forward); !tiled.empty()) return tiled;

  const bool is_depthwise = forward.is_depthwise;
  const int64_t groups = is_depthwise ? 1 : op.groups;
  const int64_t columns = dy.dims[3] / groups;
  const int width = plan.width(x.dtype);
  const Tile& tile = plan.tuning().small;
  const int rows = is_depthwise ? 1 : tile.rows;
  const int64_t tiles = dw.dims.product(0, 2) * groups * ceil_div(dw.dims[2], rows) *
                        ceil_div(columns, tile.vectors * width);

  const int64_t lines = dy.dims.product(0, 2);
  const int64_t wanted = std::max(ceil_div(plan.saturating_items(), tiles),
                                  ceil_div(x.bytes() + dy.bytes(), kPartInputBytes));
  const int64_t allowed = std::clamp<int64_t>(kMaxPartBytes / dw.bytes(), 1, kMaxParts);
  const int64_t part = ceil_div(lines, std::min(wanted, allowed));
  const int64_t parts = ceil_div(lines, part);
  const Operand sums = parts > 1 ? plan.scratch(parts * dw.count(), dw.dtype) : plan.output();

  Job job{plan.source("filter_gradient"), tiles * parts, {}, {plan.input(0), plan.input(1), sums}};
  job.source.define("DEPTHWISE", is_depthwise).define("ROWS", rows).define("VECTORS", tile.vectors);
  job.source.use_vectors(x.dtype, width).include({"filter_gradient"});
  append(job.shape, op.window, x.dims, dy.dims);
  append(job.shape, {x.dims[3], groups, dw.dims[2], columns, lines, part});
  plan.add(job);
  if (parts > 1) add_sum_of_parts(plan, {}, sums, parts);
  return is_depthwise ? "depthwise" : "direct";
}

std::string add_jobs(const Determinant& /*op*/, Plan& plan) {
  const TensorDesc& x = plan.spec().inputs[0];
  const DType work = plan.device().has_f64 ? DType::kF64 : DType::kF32;
  Source source = plan.source("determinant");
  source.define("T", type_of(x.dtype)).define("WORK", type_of(work)).include({"determinant"});
  plan.add({source,
            plan.spec().outputs[0].count(),
            {x.dims.back()},
            {plan.input(0), plan.scratch(x.count(), work), plan.output()}});
  return {};
}

}  // namespace weft::opencl
