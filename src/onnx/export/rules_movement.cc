// ONNX for the primitives that only move elements.
#include "src/onnx/export/translator.h"

namespace weft::onnx::exporting {
namespace {

// Does the order move only axes of extent 1, and so no elements?
bool is_row_major(const NetValue& x, const Dims& order) {
  int64_t last = -1;
  for (const int64_t axis : order) {
    if (always_equal(x.dims[axis], 1)) continue;
    if (axis < last) return false;
    last = axis;
  }
  return true;
}

// The shape for a Reshape without formulas, if there is one: 0 keeps an extent, and -1 stands for
// the rest. Both at once would leave that rest open for an empty tensor.
std::optional<Dims> plain_shape(const Shape& from, const Shape& to) {
  Dims kept;
  Dims inferred;
  bool keeps_all = true;
  for (int axis = 0; axis < to.size(); ++axis) {
    if (always_equal(to[axis], 0)) return std::nullopt;
    const bool is_fixed = to[axis].is_fixed();
    keeps_all &= is_fixed || (axis < from.size() && always_equal(to[axis], from[axis]));
    kept.push_back(is_fixed ? int64_t{to[axis]} : 0);
    inferred.push_back(is_fixed ? int64_t{to[axis]} : -1);
  }
  if (keeps_all) return kept;
  return std::ranges::count(inferred, -1) == 1 ? std::optional(inferred) : std::nullopt;
}

Ref reshape_to(Translator& t, Ref x, const Shape& from, const Shape& to) {
  Writer& w = t.writer();
  if (const std::optional<Dims> shape = plain_shape(from, to)) {
    return w.node("Reshape", {x, w.integers(*shape)});
  }
  return w.node("Reshape", {x, t.sizes().vector_of(to)}, {{"allowzero", 1}});
}

}  // namespace

ops::SliceRange range_of(const Slice& op, int axis, Extent count) {
  const int64_t step = op.steps[axis];
  const Extent start = larger_of(op.starts[axis], 0);
  const Extent stop = start + count * step;
  // A negative position would count from the end.
  return {axis, start, step > 0 ? stop : choose(is_less(stop, 0), INT64_MIN, stop), step};
}

void translate(Translator& t, const Sizes& op) {
  const NetValue& result = t.result();
  Ref values = t.sizes().vector_of(op.values);
  const Shape flat = {Extent(op.values.size())};
  if (!always_equal(flat, result.dims)) {
    values =
        t.writer().node("Reshape", {values, t.sizes().vector_of(result.dims)}, {{"allowzero", 1}});
  }
  t.give(result.dtype == DType::kI64 ? values : t.writer().cast(values, result.dtype));
}

void translate(Translator& t, const Iota& /*op*/) {
  Writer& w = t.writer();
  const Ref count = w.node("Squeeze", {t.sizes().vector_of(t.result().dims), w.integer(0)});
  t.give(w.node("Range", {w.scalar(DType::kI64, 0), count, w.scalar(DType::kI64, 1)}));
}

void translate(Translator& t, const Transpose& op) { t.give_transposed(op.permutation); }

void translate(Translator& t, const Reshape& /*op*/) {
  const NetValue& x = t.input(0);
  const Dims order = is_row_major(x, t.order_of(0)) ? t.order_of(0) : Dims::iota(x.rank());
  t.give(reshape_to(t, t.read(0, order), x.dims.permuted(order), t.result().dims));
}

void translate(Translator& t, const Broadcast& /*op*/) {
  const Dims order = t.order_of(0);
  Shape shape;
  for (const int64_t axis : order) {
    const Extent extent = t.result().dims[axis];
    shape.push_back(always_equal(extent, t.input(0).dims[axis]) ? Extent(1) : extent);
  }
  t.give(t.writer().node("Expand", {t.read(0, order), t.sizes().vector_of(shape)}), order);
}

void translate(Translator& t, const Slice& op) {
  const Dims order = t.order_of(0);
  const Ref x = t.read(0, order);
  Shape starts;
  Shape stops;
  Dims axes;
  Dims steps;
  for (int stored = 0; stored < order.size(); ++stored) {
    const auto axis = static_cast<int>(order[stored]);
    const Extent count = t.result().dims[axis];
    if (op.steps[axis] == 1 && always_equal(count, t.input(0).dims[axis])) continue;
    const ops::SliceRange range = range_of(op, axis, count);
    starts.push_back(range.start);
    stops.push_back(range.stop);
    axes.push_back(stored);
    steps.push_back(range.step);
  }
  if (axes.empty()) return t.give(x, order);
  Writer& w = t.writer();
  t.give(w.node("Slice", {x, t.sizes().vector_of(starts), t.sizes().vector_of(stops),
                          w.integers(axes), w.integers(steps)}),
         order);
}

void translate(Translator& t, const Pad& op) {
  // In the order of PadMode. A symmetric pad has been decomposed.
  static constexpr const char* kModes[] = {"constant", "reflect", nullptr, "edge", "wrap"};
  const Dims order = t.order_of(0);
  std::vector<Ref> inputs = {t.read(0, order)};
  std::vector<Extent> amounts;
  for (const Shape* side : {&op.before, &op.after}) {
    for (const int64_t axis : order) amounts.push_back((*side)[axis]);
  }
  inputs.push_back(t.sizes().vector_of(amounts));
  if (op.mode == PadMode::kConstant) inputs.push_back(t.read(1));
  const Attribute mode[] = {{"mode", kModes[static_cast<size_t>(op.mode)]}};
  t.give(t.writer().node("Pad", inputs, mode), order);
}

void translate(Translator& t, const Concat& op) {
  const Dims order = t.common_order();
  std::vector<Ref> parts;
  for (size_t i = 0; i < t.step().inputs.size(); ++i) parts.push_back(t.read(i, order));
  const Attribute axis[] = {{"axis", inverse_permutation(order)[op.axis]}};
  t.give(t.writer().node("Concat", parts, axis), order);
}

void translate(Translator& t, const Gather& op) {
  if (t.input(1).rank() != 1) {
    return t.give(t.writer().node("Gather", {t.read(0), t.read(1)}, {{"axis", op.axis}}));
  }
  const Dims order = t.order_of(0);
  const int64_t axis = inverse_permutation(order)[op.axis];
  t.give(t.writer().node("Gather", {t.read(0, order), t.read(1)}, {{"axis", axis}}), order);
}

// ScatterND indexes the leading axis.
void translate(Translator& t, const Scatter& op) {
  // In the order of ScatterOp.
  static constexpr const char* kReductions[] = {"none", "add", "mul", "max", "min"};
  const auto leading = [&](int rank, int count) {
    Dims order = Dims::iota(rank);
    std::rotate(order.begin(), order.begin() + op.axis, order.begin() + op.axis + count);
    return order;
  };
  Writer& w = t.writer();
  const Dims order = leading(t.input(0).rank(), 1);
  const Ref indices = w.node("Unsqueeze", {w.cast(t.read(1), DType::kI64), w.integer(-1)});
  const Ref updates = t.read(2, leading(t.input(2).rank(), t.input(1).rank()));
  t.give(w.node("ScatterND", {t.read(0, order), indices, updates},
                {{"reduction", kReductions[static_cast<size_t>(op.op)]}}),
         order);
}

}  // namespace weft::onnx::exporting
