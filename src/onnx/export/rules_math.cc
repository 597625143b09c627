// ONNX for products, windows and reductions.
#include "src/onnx/export/translator.h"
#include "src/ops/conv.h"
#include "src/ops/pool.h"

namespace weft::onnx::exporting {
namespace {

using ops::Padding;

Dims oihw_order() { return {3, 2, 0, 1}; }

Dims pads_of(const Window& window) {
  return {window.height.pad_before, window.width.pad_before, window.height.pad_after,
          window.width.pad_after};
}

// Are the result's extents those of whole windows only?
bool rounds_down(const Translator& t, const Window& window) {
  return std::ranges::all_of(std::array{1, 2}, [&](int i) {
    const WindowAxis& axis = i == 1 ? window.height : window.width;
    const int64_t span = (axis.size - 1) * axis.dilation + 1;
    const Extent padded = t.input(0).dims[i] + axis.pad_before + axis.pad_after;
    return always_equal(floor_div(padded - span, axis.stride) + 1, t.result().dims[i]);
  });
}

std::vector<Attribute> spacing_of(const Window& window) {
  return {{"strides", Dims{window.height.stride, window.width.stride}},
          {"dilations", Dims{window.height.dilation, window.width.dilation}},
          {"kernel_shape", Dims{window.height.size, window.width.size}}};
}

// The window is that of the traced extents. For others it takes the call's options.
std::vector<Attribute> window_attributes(const Translator& t, const Window& window) {
  const bool is_pool = std::holds_alternative<Pool>(*t.step().op);
  const bool is_dynamic = !is_fixed(t.input(0).dims.slice(1, 3));
  if (!is_pool && !is_fixed(t.input(1).dims.slice(0, 2)))
    t.refuse("its filter's size depends on a dynamic dimension");
  std::vector<Attribute> attributes = spacing_of(window);
  const ops::WindowOptions* options = window_options_of(t.origins(), t.step().label);
  if (has_varying_pads(options, t.input(0).dims)) {
    attributes.emplace_back("auto_pad",
                            options->padding == Padding::kSame ? "SAME_UPPER" : "SAME_LOWER");
    return attributes;
  }
  attributes.emplace_back("pads", pads_of(window));
  const bool has_strides = window.height.stride > 1 || window.width.stride > 1;
  if (is_pool && has_strides && !rounds_down(t, window)) {
    const auto* pool = origin_as<ops::PoolOptions>(t.origins(), t.step().label);
    if (is_dynamic && pool == nullptr) t.refuse("its rounding at a dynamic extent is not known");
    if (pool == nullptr || pool->ceil_mode) attributes.emplace_back("ceil_mode", 1);
  }
  return attributes;
}

// What follows the bias.
void finish_product(Translator& t, const Epilogue& epilogue, Ref sum, const Dims& order) {
  Writer& w = t.writer();
  if (epilogue.has_residual) sum = w.node("Add", {sum, t.read(epilogue.residual_input(), order)});
  if (epilogue.activation != ElementOp::kNone) {
    const Instruction step{
        .op = epilogue.activation, .alpha = epilogue.alpha, .beta = epilogue.beta};
    sum = float_unary(w, step, DType::kF32, sum);
  }
  t.give(sum, order);
}

int64_t stored_axis(const Translator& t, int axis) {
  return inverse_permutation(t.order_of(0))[axis];
}

// For an op that works along one axis, in whatever order its input has.
void along_axis(Translator& t, const char* op, std::initializer_list<Attribute> attributes) {
  const Dims order = t.order_of(0);
  t.give(t.writer().node(op, {t.read(0, order)}, attributes), order);
}

}  // namespace

const ops::WindowOptions* window_options_of(const Origins& origins, std::string_view label) {
  if (const auto* conv = origin_as<ops::ConvOptions>(origins, label)) return conv;
  return origin_as<ops::PoolOptions>(origins, label);
}

bool has_varying_pads(const ops::WindowOptions* options, const Shape& images) {
  if (options == nullptr) return false;
  const bool is_same =
      options->padding == Padding::kSame || options->padding == Padding::kSameLower;
  const auto varies = [&](int i) { return options->strides[i] > 1 && !images[i + 1].is_fixed(); };
  return is_same && (varies(0) || varies(1));
}

void translate(Translator& t, const Conv& op) {
  if (!is_float(t.result().dtype)) t.refuse("ONNX has no convolution of 32-bit integers");
  std::vector<Attribute> attributes = window_attributes(t, op.window);
  attributes.emplace_back("group", op.groups);
  std::vector<Ref> inputs = {t.read(0, nchw_order()), t.read(1, oihw_order())};
  if (op.epilogue.has_bias) inputs.push_back(t.read_bias());
  finish_product(t, op.epilogue, t.writer().node("Conv", inputs, attributes), nchw_order());
}

void translate(Translator& t, const ConvBackpropInput& op) {
  // The pixels at the end that no window reaches.
  Dims untouched;
  for (const int i : {1, 2}) {
    const WindowAxis& axis = i == 1 ? op.window.height : op.window.width;
    const Extent reach =
        (t.input(0).dims[i] - 1) * axis.stride + (axis.size - 1) * axis.dilation + 1;
    const Extent rest = axis.pad_before + t.result().dims[i] + axis.pad_after - reach;
    if (!rest.is_fixed())
      t.refuse("the pixels that no window reaches depend on a dynamic dimension");
    untouched.push_back(rest);
  }
  std::vector<Attribute> attributes = spacing_of(op.window);
  attributes.emplace_back("pads", pads_of(op.window));
  attributes.emplace_back("output_padding", untouched);
  attributes.emplace_back("group", op.groups);
  const Ref inputs[] = {t.read(0, nchw_order()), t.read(1, oihw_order())};
  t.give(t.writer().node("ConvTranspose", inputs, attributes), nchw_order());
}

void translate(Translator& t, const MatMul& op) {
  Writer& w = t.writer();
  const Dims order = Dims::iota(t.result().rank());
  const Ref left = t.read(0);
  const Ref right = t.read_with_rank(1, 2);
  const Ref bias = op.epilogue.has_bias ? t.read_bias() : Ref::kAbsent;
  if (op.epilogue.has_bias && order.size() == 2 && is_float(t.result().dtype)) {
    return finish_product(t, op.epilogue, w.node("Gemm", {left, right, bias}), order);
  }
  const Ref sum = w.node("MatMul", {left, right});
  finish_product(t, op.epilogue, op.epilogue.has_bias ? w.node("Add", {sum, bias}) : sum, order);
}

void translate(Translator& t, const Pool& op) {
  std::vector<Attribute> attributes = window_attributes(t, op.window);
  const bool is_max = op.kind == PoolKind::kMax;
  if (!is_max) attributes.emplace_back("count_include_pad", op.count_include_pad);
  const Ref x[] = {t.read(0, nchw_order())};
  t.give(t.writer().node(is_max ? "MaxPool" : "AveragePool", x, attributes), nchw_order());
}

void translate(Translator& t, const Lrn& op) {
  const int64_t size = op.below + op.above + 1;
  const Ref y = t.writer().node("LRN", {t.read(0, nchw_order())},
                                {{"size", size},
                                 {"alpha", op.scale * static_cast<float>(size)},
                                 {"beta", op.beta},
                                 {"bias", op.bias}});
  t.give(y, nchw_order());
}

void translate(Translator& t, const Reduce& op) {
  // In the order of ReduceOp.
  static constexpr const char* kOps[] = {nullptr,      "ReduceSum", "ReduceMean",
                                         "ReduceProd", "ReduceMax", "ReduceMin"};
  const Dims order = t.order_of(0);
  Dims axes;
  Extent count = 1;
  for (int stored = 0; stored < order.size(); ++stored) {
    if (!has_axis(op.axes, order[stored])) continue;
    axes.push_back(stored);
    count *= t.input(0).dims[order[stored]];
  }
  Writer& w = t.writer();
  // ONNX leaves the mean of no elements open.
  if (op.op == ReduceOp::kMean && !count.is_fixed()) {
    const Ref sum = w.node("ReduceSum", {t.read(0, order), w.integers(axes)});
    const Ref divisor = w.cast(t.sizes().vector_of(Shape{count}), t.result().dtype);
    return t.give(w.node("Div", {sum, divisor}), order);
  }
  t.give(w.node(kOps[static_cast<size_t>(op.op)], {t.read(0, order), w.integers(axes)}), order);
}

void translate(Translator& t, const ArgReduce& op) {
  along_axis(t, op.largest ? "ArgMax" : "ArgMin",
             {{"axis", stored_axis(t, op.axis)}, {"select_last_index", op.last_of_ties}});
}

void translate(Translator& t, const Softmax& op) {
  along_axis(t, op.log ? "LogSoftmax" : "Softmax", {{"axis", stored_axis(t, op.axis)}});
}

void translate(Translator& t, const Scan& op) {
  Writer& w = t.writer();
  const Dims order = t.order_of(0);
  const Ref axis = w.scalar(DType::kI64, static_cast<double>(stored_axis(t, op.axis)));
  t.give(w.node("CumSum", {t.read(0, order), axis},
                {{"exclusive", op.exclusive}, {"reverse", op.reverse}}),
         order);
}

void translate(Translator& t, const TopK& op) {
  const Dims order = t.order_of(0);
  const Ref x = t.read(0, order);
  const Ref values =
      t.writer().node("TopK", {x, t.sizes().vector_of(Shape{t.result().dims[op.axis]})},
                      {{"axis", stored_axis(t, op.axis)}, {"largest", op.largest}}, 2);
  t.give(values, order);
  t.give(later_output(values, 1), order, 1);
}

}  // namespace weft::onnx::exporting
