// ONNX for products, windows and reductions.
#include "src/onnx/export/translator.h"
#include "src/ops/window.h"

namespace weft::onnx::exporting {
namespace {

using ops::Padding;

Dims oihw_order() { return {3, 2, 0, 1}; }

Dims pads_of(const Window& window) {
  return {window.height.pad_before, window.width.pad_before, window.height.pad_after,
          window.width.pad_after};
}

Window window_of(const Primitive& op) {
  const auto* conv = std::get_if<Conv>(&op);
  return conv != nullptr ? conv->window : std::get<Pool>(op).window;
}

// Do these options give each probe's pads and extents? Explicit pads are those of the first probe.
bool explains(const Translator& t, Padding padding, bool ceil_mode) {
  const Window first = window_of(*t.step().ops[0]);
  for (size_t probe = 0; probe < t.probe_count(); ++probe) {
    const Window given = window_of(*t.step().ops[probe]);
    if (padding == Padding::kExplicit && pads_of(given) != pads_of(first)) return false;
    Window found = given;
    for (const int i : {1, 2}) {
      WindowAxis& axis = i == 1 ? found.height : found.width;
      if (padding != Padding::kExplicit) axis.pad_before = axis.pad_after = 0;
      const int64_t extent = t.input(0).dims[probe][i];
      if (ops::resolve_window_axis("window", extent, padding, ceil_mode, axis) !=
          t.result().dims[probe][i]) {
        return false;
      }
    }
    if (pads_of(found) != pads_of(given)) return false;
  }
  return true;
}

bool has_fixed_size(const Translator& t) {
  const Window first = window_of(*t.step().ops[0]);
  return std::ranges::all_of(t.step().ops, [&](const Primitive* op) {
    const Window other = window_of(*op);
    return other.height.size == first.height.size && other.width.size == first.width.size;
  });
}

std::vector<Attribute> spacing_of(const Window& window, bool with_size) {
  std::vector<Attribute> attributes = {
      {"strides", Dims{window.height.stride, window.width.stride}},
      {"dilations", Dims{window.height.dilation, window.width.dilation}}};
  if (with_size) {
    attributes.emplace_back("kernel_shape", Dims{window.height.size, window.width.size});
  }
  return attributes;
}

std::vector<Attribute> window_attributes(const Translator& t, const Window& window) {
  std::vector<Attribute> attributes = spacing_of(window, has_fixed_size(t));
  if (explains(t, Padding::kExplicit, false)) {
    attributes.emplace_back("pads", pads_of(window));
  } else if (explains(t, Padding::kExplicit, true)) {
    attributes.emplace_back("pads", pads_of(window));
    attributes.emplace_back("ceil_mode", 1);
  } else if (explains(t, Padding::kSame, false)) {
    attributes.emplace_back("auto_pad", "SAME_UPPER");
  } else if (explains(t, Padding::kSameLower, false)) {
    attributes.emplace_back("auto_pad", "SAME_LOWER");
  } else {
    t.refuse("its padding depends on a dynamic dimension in a way that cannot be saved");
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
    Series rest;
    for (size_t probe = 0; probe < t.probe_count(); ++probe) {
      const int64_t reach =
          (t.input(0).dims[probe][i] - 1) * axis.stride + (axis.size - 1) * axis.dilation + 1;
      rest.push_back(axis.pad_before + t.result().dims[probe][i] + axis.pad_after - reach);
    }
    if (!is_fixed(rest)) {
      t.refuse("its output's shape depends on a dynamic dimension in a way that cannot be saved");
    }
    untouched.push_back(rest[0]);
  }
  std::vector<Attribute> attributes = spacing_of(op.window, true);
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
  if (!has_fixed_size(t)) t.refuse("its window's size depends on a dynamic dimension");
  std::vector<Attribute> attributes = window_attributes(t, op.window);
  const bool is_max = op.kind == PoolKind::kMax;
  if (!is_max) attributes.emplace_back("count_include_pad", op.count_include_pad);
  const Ref x[] = {t.read(0, nchw_order())};
  t.give(t.writer().node(is_max ? "MaxPool" : "AveragePool", x, attributes), nchw_order());
}

void translate(Translator& t, const Lrn& op) {
  if (op.below != op.above) t.refuse("ONNX's LRN has no such window");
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
  for (int stored = 0; stored < order.size(); ++stored) {
    if (has_axis(op.axes, order[stored])) axes.push_back(stored);
  }
  Writer& w = t.writer();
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
      t.writer().node("TopK", {x, t.numbers("its k", {t.result().extents(op.axis)})},
                      {{"axis", stored_axis(t, op.axis)}, {"largest", op.largest}}, 2);
  t.give(values, order);
  t.give(later_output(values, 1), order, 1);
}

}  // namespace weft::onnx::exporting
