#include "opencl/product.h"

#include <algorithm>
#include <cmath>

namespace weft::opencl {
namespace {

constexpr size_t kUsualGroupRank = 2;
constexpr size_t kMaxGroupRank = kMaxRank - 2;
// The inputs that a CPU core runs one panel past, before the next panel reads them again.
constexpr int64_t kInputBlockBytes = int64_t{128} << 10;
// Its cache should hold a panel and the next.
constexpr int64_t kMaxPanelBytes = int64_t{384} << 10;
// A split sum leaves each part at least this long.
constexpr int64_t kLeastPart = 128;

// Integers are summed as unsigned ones, which wrap.
DType sum_dtype(DType stored) { return is_float(stored) ? computed_as(stored) : bits_of(stored); }

int64_t panel_of(const Plan& plan, const Product& product, const Tile& tile) {
  const int width = plan.width(product.x_dtype);
  return product.is_depthwise ? round_up(product.columns.count, width) : tile.panel(width);
}

// The packed elements of one group.
int64_t packed_group_size(const Product& product, int64_t panel) {
  return checked_mul(round_up(product.columns.count, panel), product.taps() * product.depth.count,
                     "opencl");
}

int64_t packed_group_count(const Product& product) {
  int64_t count = 1;
  for (const GroupAxis& axis : product.groups) count *= axis.shares_weights ? 1 : axis.count;
  return count;
}

Job pack_job(const Plan& plan, const Product& product, int64_t panel) {
  std::vector<GroupAxis> axes = product.groups;
  std::erase_if(axes, [](const GroupAxis& axis) { return axis.shares_weights || axis.count == 1; });
  axes.resize(axes.size() <= kUsualGroupRank ? kUsualGroupRank : kMaxGroupRank);
  const DType dtype = sum_dtype(product.w_dtype);
  const int width = plan.width(dtype);
  const int64_t block = plan.tuning().is_contiguous() ? 16 : 4;

  Job job{plan.source("pack")};
  job.source.store_as("X_TYPE", product.w_dtype).store_as("Y_TYPE", product.w_dtype);
  job.source.define("BATCH_RANK", axes.size()).use_vectors(dtype, width).include({"pack"});
  job.tasks = packed_group_count(product) * product.taps() * ceil_div(product.depth.count, block) *
              (round_up(product.columns.count, panel) / width);
  job.shape = {product.vertical.window.size, product.vertical.w_stride,
               product.horizontal.window.size, product.horizontal.w_stride};
  append(job.shape, {product.depth.count, product.depth.stride, product.columns.count,
                     product.columns.stride, panel, block});
  for (const GroupAxis& axis : axes) append(job.shape, {axis.count, axis.w_stride});
  return job;
}

// The group axes with strides in the packed weights, merged where both operands allow it.
std::vector<GroupAxis> packed_groups(const Product& product, int64_t panel) {
  std::vector<GroupAxis> axes;
  int64_t stride = packed_group_size(product, panel);
  for (GroupAxis axis : product.groups) {
    if (axis.count == 1) continue;
    axis.w_stride = axis.shares_weights ? 0 : stride;
    if (!axis.shares_weights) stride *= axis.count;
    if (!axes.empty() && axis.x_stride == axes.back().x_stride * axes.back().count &&
        axis.w_stride == axes.back().w_stride * axes.back().count) {
      axes.back().count *= axis.count;
    } else {
      axes.push_back(axis);
    }
  }
  axes.resize(axes.size() <= kUsualGroupRank ? kUsualGroupRank : kMaxGroupRank);
  return axes;
}

// Makes one row of all the pixels, if each reads just its own input and they are evenly spaced.
bool flatten(Product& product) {
  ProductAxis& down = product.vertical;
  ProductAxis& across = product.horizontal;
  const auto is_plain = [](const ProductAxis& axis) {
    return axis.window.size == 1 && axis.window.stride == 1 && axis.window.pad_before == 0 &&
           axis.extent == axis.out_extent;
  };
  const auto follows = [&](int64_t count, int64_t x_stride, int64_t y_stride, int64_t pixels) {
    return count == 1 ||
           (x_stride == across.x_stride * pixels && y_stride == across.y_stride * pixels);
  };
  if (product.is_depthwise || !is_plain(down) || !is_plain(across) ||
      !follows(down.extent, down.x_stride, down.y_stride, across.extent) ||
      !follows(product.images, product.x_image_stride, product.y_image_stride,
               across.extent * down.extent)) {
    return false;
  }
  across.extent = across.out_extent = product.pixels();
  down.extent = down.out_extent = product.images = 1;
  return true;
}

void append_shape(Job& job, const Product& product, int64_t panel, int64_t block,
                  int64_t part_stride) {
  for (const ProductAxis& axis : {product.vertical, product.horizontal}) {
    append(job.shape, axis.window, axis.extent, axis.out_extent);
    append(job.shape, {axis.x_stride, axis.y_stride});
  }
  append(job.shape, {product.x_image_stride, product.y_image_stride, product.y_group_stride,
                     product.bias_group_stride, product.pixels(), product.depth.count,
                     product.columns.count, block, part_stride});
  const std::vector<GroupAxis> axes = packed_groups(product, panel);
  for (const GroupAxis& axis : axes) append(job.shape, {axis.count, axis.x_stride, axis.w_stride});
  job.source.define("BATCH_RANK", axes.size());
}

// The next three set a job's function and tasks, and give the `block` of its shape.

int64_t plan_depthwise(Job& job, const Plan& plan, const Product& product) {
  const int rows = plan.tuning().depthwise_pixels;
  const int64_t block = plan.block(product.columns.count, plan.width(product.x_dtype));
  job.source.function = "depthwise";
  job.source.define("ROWS", rows).define("VECTORS", 1).include({"depthwise"});
  job.tasks = product.images * product.vertical.out_extent *
              ceil_div(product.horizontal.out_extent, rows) *
              ceil_div(product.columns.count, block);
  return block;
}

// The pixels that one task runs a panel past.
int64_t pixel_block(const Plan& plan, const Product& product, int rows, int64_t lines) {
  if (!plan.tuning().is_contiguous()) return rows;
  const int64_t input_bytes = product.pixels() * product.depth.count * size_of(product.x_dtype);
  const int64_t blocks = std::max(ceil_div(input_bytes, kInputBlockBytes),
                                  ceil_div(4 * plan.saturating_items(), lines));
  return ceil_div(ceil_div(product.pixels(), rows), blocks) * rows;
}

// The weights as an image, where the tuning wants that.
Operand weights_image(Plan& plan, const Product& product, Operand weights) {
  const bool suits = plan.tuning().image_weights != 0 && plan.tuning().vector_width == 4 &&
                     computed_as(product.w_dtype) == DType::kF32;
  return suits ? plan.image_over(weights, product.w_dtype) : Operand();
}

int64_t plan_direct(Job& job, Plan& plan, const Product& product, const Tile& tile, bool is_flat) {
  const int64_t lines =
      product.group_count() * ceil_div(product.columns.count, panel_of(plan, product, tile));
  const int64_t block = pixel_block(plan, product, tile.rows, lines);
  job.source.function = "product_direct";
  job.source.include({"product_direct"});
  job.tasks = lines * ceil_div(product.pixels(), block);

  const int64_t run = is_flat ? 0 : product.horizontal.window.size * product.depth.count;
  const std::string zeros(static_cast<size_t>(run * size_of(product.x_dtype)), '\0');
  job.operands.push_back(zeros.empty() ? Operand() : plan.table(zeros.data(), zeros.size()));
  const Operand image = weights_image(plan, product, job.operands[1]);
  job.source.ends_in_image = image != Operand();
  job.source.define("IMAGE", job.source.ends_in_image).define("HALF_SUMS", product.has_half_sums);
  if (job.source.ends_in_image) {
    job.operands.push_back(image);
    plan.note_variant("_image");
  }
  return block;
}

int64_t plan_stored(Job& job, const Plan& plan, const Product& product, const StoredForm& form) {
  const int rows = plan.tuning().is_contiguous() ? 6 : 4;
  const int64_t lines = product.group_count() * ceil_div(product.columns.count, form.panel);
  const int64_t block = pixel_block(plan, product, rows, lines);
  job.source.function = "product_stored";
  spread_panel(job.source, plan.tuning(), form);
  job.source.define("ROWS", rows).include({"product_stored"});
  job.tasks = lines * ceil_div(product.pixels(), block);
  return block;
}

int64_t tile_count(const Plan& plan, const Product& product, const Tile& tile) {
  return product.group_count() * ceil_div(product.pixels(), tile.pixels()) *
         ceil_div(product.columns.count, panel_of(plan, product, tile));
}

int64_t plan_tiled(Job& job, const Plan& plan, const Product& product, const Tile& tile,
                   int64_t parts, const char* function = "product_tiled") {
  job.source.function = function;
  job.source.group = tile.group();
  job.source.is_cooperative = true;
  job.source.define("SLICE", tile.slice).define("GROUP_COLUMNS", tile.group_columns);
  job.source.include({"slices", function});
  job.tasks = tile_count(plan, product, tile) * parts;
  return round_up(ceil_div(product.taps() * product.depth.count, parts), tile.slice);
}

// A few rows would leave most of a tile in local memory empty.
bool is_tiled(const Product& product, const Tile& tile) {
  constexpr int64_t kMaxFewRows = 16;
  return !product.is_depthwise && tile.uses_local_memory() &&
         (!product.stored || product.pixels() > kMaxFewRows);
}

// How many parts to split the sum into, so that a problem with few tiles still fills the device.
int64_t part_count(const Plan& plan, const Product& product, const Tile& tile) {
  if (!is_tiled(product, tile)) return 1;
  const int64_t summed = product.taps() * product.depth.count;
  const int64_t items = tile_count(plan, product, tile) * tile.group();
  const int64_t wanted = std::min(plan.saturating_items() / items, summed / kLeastPart);
  return wanted <= 1 ? 1 : ceil_div(summed, round_up(ceil_div(summed, wanted), tile.slice));
}

}  // namespace

int64_t Product::group_count() const {
  int64_t count = 1;
  for (const GroupAxis& axis : groups) count *= axis.count;
  return count;
}

const Tile& choose_tile(const Plan& plan, const Product& product) {
  const Tuning& tuning = plan.tuning();
  if (computed_as(product.x_dtype) != DType::kF32) return tuning.small;
  if (product.columns.count <= tuning.narrow.panel(tuning.vector_width)) return tuning.narrow;
  const int64_t items = tile_count(plan, product, tuning.large) * tuning.large.group();
  const bool fills_panel = product.columns.count * 2 > tuning.large.panel(tuning.vector_width);
  if (!fills_panel || items < plan.saturating_items()) return tuning.small;
  if (!tuning.is_contiguous()) return tuning.large;
  const auto padded = [&](const Tile& tile) {
    return round_up(product.columns.count, tile.panel(tuning.vector_width));
  };
  const int64_t panel_bytes = product.taps() * product.depth.count * size_of(product.w_dtype) *
                              tuning.large.panel(tuning.vector_width);
  const bool suits =
      7 * padded(tuning.large) <= 8 * padded(tuning.small) && panel_bytes <= kMaxPanelBytes;
  return suits ? tuning.large : tuning.small;
}

void add_product(Plan& plan, Product product, const Tile& tile, Operand x, Operand weights,
                 const Destination& destination) {
  const int64_t parts = destination.is_whole_output ? part_count(plan, product, tile) : 1;
  const int64_t part_stride = parts > 1 ? plan.spec().outputs[0].count() : 0;
  const Epilogue whole = destination.epilogue != nullptr ? *destination.epilogue : Epilogue();
  const Epilogue epilogue = parts > 1 ? Epilogue() : whole;
  const DType y_dtype = parts > 1 ? computed_as(product.y_dtype) : product.y_dtype;
  const Operand y = parts > 1 ? plan.scratch(parts * part_stride, y_dtype)
                              : destination.y.plus(product.y_offset, y_dtype);
  const bool is_flat = flatten(product);

  Job job{plan.source(nullptr)};
  job.source.store_as("X_TYPE", product.x_dtype).store_as("W_TYPE", product.w_dtype);
  start_epilogue(job, plan, epilogue, y_dtype);
  job.source.include({"product"});
  if (product.stored) product.stored->describe(job.source);
  job.operands = {x, weights};
  append_output(job, plan, epilogue, y);
  int64_t block = 0;
  if (product.is_depthwise) {
    block = plan_depthwise(job, plan, product);
  } else if (product.stored && !is_tiled(product, tile)) {
    block = plan_stored(job, plan, product, *product.stored);
  } else {
    job.source.define("ROWS", tile.rows).define("VECTORS", tile.vectors);
    job.source.define("WINDOWED", !is_flat);
    block = tile.uses_local_memory() ? plan_tiled(job, plan, product, tile, parts)
                                     : plan_direct(job, plan, product, tile, is_flat);
  }
  append_shape(job, product, panel_of(plan, product, tile), block, part_stride);
  plan.add(job);
  if (parts > 1) add_sum_of_parts(plan, whole, y, parts);
}

std::string add_stored_product(Plan& plan, const Epilogue& epilogue, Product product,
                               const StoredWeights& weights) {
  if (product.pixels() * product.group_count() == 1) {
    add_row_product(plan, epilogue, weights);
    return cat(weights.form.name(), ", row");
  }
  product.stored = weights.form;
  const Tile& tile = choose_tile(plan, product);
  add_product(plan, product, tile, plan.input(0), weights.operand,
              {plan.output(), &epilogue, true});
  const std::string kernel =
      is_tiled(product, tile) ? name_of(tile, plan.width(DType::kF32)) : "rows";
  return cat(weights.form.name(), ", ", kernel);
}

std::string add_products(Plan& plan, const Epilogue& epilogue,
                         FunctionRef<std::vector<Product>(const TensorDesc& w)> describe) {
  const TensorDesc& w = plan.spec().inputs[1];
  const std::vector<Product> products = describe(w);
  const Tile& tile = choose_tile(plan, products.back());
  const int64_t panel = panel_of(plan, products.back(), tile);

  // What the packing jobs would be for row-major weights says all about the format.
  Hash format = Hash().add(panel);
  std::vector<int64_t> starts = {0};
  for (const Product& product : describe(w.dense())) {
    format.add(product.w_offset);
    for (const Field& field : pack_job(plan, product, panel).shape) format.add(field.value);
    const int64_t size =
        checked_mul(packed_group_size(product, panel), packed_group_count(product), "opencl");
    starts.push_back(checked_add(starts.back(), size, "opencl"));
  }
  const auto pack = [&](Plan& packing, const TensorDesc& given, Operand source, Operand target) {
    const int64_t* start = starts.data();
    for (const Product& product : describe(given)) {
      Job job = pack_job(packing, product, panel);
      job.operands = {source.plus(product.w_offset, w.dtype), target.plus(*start++, w.dtype)};
      packing.add(job);
    }
  };
  const Operand weights = starts.back() == 0
                              ? Operand()
                              : plan.packed(1, cat("panels ", format.low, " ", format.high),
                                            starts.back(), w.dtype, pack);

  const Destination destination{plan.output(), &epilogue, products.size() == 1};
  for (size_t i = 0; i < products.size(); ++i) {
    add_product(plan, products[i], tile, plan.input(0), weights.plus(starts[i], w.dtype),
                destination);
  }
  if (products.back().is_depthwise) return "depthwise";
  const bool is_split = destination.is_whole_output && part_count(plan, products[0], tile) > 1;
  return name_of(tile, plan.width(w.dtype)) + (is_split ? "_split" : "");
}

std::string add_tiled_filter_gradient(Plan& plan, const Product& forward) {
  Product sizes = forward;
  sizes.images = 1;
  sizes.vertical = {};
  sizes.horizontal = {.out_extent = forward.taps() * forward.depth.count};
  sizes.depth.count = forward.pixels();
  const Tile& tile = choose_tile(plan, sizes);
  if (forward.is_depthwise || !tile.uses_local_memory()) return "";

  const TensorDesc& dw = plan.spec().outputs[0];
  const int64_t parts = part_count(plan, sizes, tile);
  const Operand sums = parts > 1 ? plan.scratch(parts * dw.count(), dw.dtype) : plan.output();
  Job job{plan.source(nullptr), 0, {}, {plan.input(0), plan.input(1)}};
  start_epilogue(job, plan, {}, dw.dtype);
  append_output(job, plan, {}, sums);
  job.source.define("ROWS", tile.rows).define("VECTORS", tile.vectors).define("WINDOWED", 1);
  job.source.include({"product"});
  const int64_t block = plan_tiled(job, plan, sizes, tile, parts, "filter_gradient_tiled");
  append_shape(job, forward, panel_of(plan, sizes, tile), block, dw.count());
  plan.add(job);
  if (parts > 1) add_sum_of_parts(plan, {}, sums, parts);
  return name_of(tile, plan.width(dw.dtype)) + (parts > 1 ? "_split" : "");
}

void start_epilogue(Job& job, const Plan& plan, const Epilogue& epilogue, DType y_dtype) {
  const ElementOp op = epilogue.activation;
  const bool is_clamp = op == ElementOp::kNone || op == ElementOp::kRelu || op == ElementOp::kClamp;
  job.source.store_as("Y_TYPE", y_dtype);
  if (!is_clamp) job.source.activation = op;
  if (epilogue.has_residual) {
    job.source.store_as("R_TYPE", plan.spec().inputs[epilogue.residual_input()].dtype);
  }
  job.source.use_vectors(sum_dtype(y_dtype), plan.width(y_dtype)).include({"epilogue"});

  float alpha = epilogue.alpha;
  float beta = epilogue.beta;
  if (op == ElementOp::kNone || op == ElementOp::kRelu) {
    alpha = op == ElementOp::kRelu ? 0.0F : -INFINITY;
    beta = INFINITY;
  }
  job.shape = {epilogue.has_bias, epilogue.has_residual, is_clamp, alpha, beta};
}

void append_output(Job& job, const Plan& plan, const Epilogue& epilogue, Operand y) {
  job.operands.push_back(epilogue.has_bias ? plan.input(Epilogue::kBiasInput) : Operand());
  job.operands.push_back(epilogue.has_residual ? plan.input(epilogue.residual_input()) : Operand());
  job.operands.push_back(y);
}

void add_sum_of_parts(Plan& plan, const Epilogue& epilogue, Operand parts, int64_t count) {
  const TensorDesc& y = plan.spec().outputs[0];
  const int64_t columns = y.dims.back();
  Job job{plan.source("sum_parts"), y.count() / columns * ceil_div(columns, plan.width(y.dtype))};
  start_epilogue(job, plan, epilogue, y.dtype);
  job.source.include({"sum_parts"});
  append(job.shape, {count, y.count(), columns});
  job.operands = {parts};
  append_output(job, plan, epilogue, plan.output());
  plan.add(job);
}

}  // namespace weft::opencl
