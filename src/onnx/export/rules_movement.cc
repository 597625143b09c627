// ONNX for the primitives that only move elements.
#include "src/onnx/export/translator.h"

namespace weft::onnx::exporting {
namespace {

Series repeated(const Translator& t, int64_t value) { return Series(t.probe_count(), value); }

Series minus(Series a, const Series& b) {
  for (size_t probe = 0; probe < a.size(); ++probe) a[probe] -= b[probe];
  return a;
}

// Does the order move only axes of extent 1, and so no elements?
bool is_row_major(const Translator& t, const NetValue& x, const Dims& order) {
  int64_t last = -1;
  for (const int64_t axis : order) {
    if (x.extents(axis) == repeated(t, 1)) continue;
    if (axis < last) return false;
    last = axis;
  }
  return true;
}

// A position on an axis, counted from its end where that makes it fixed.
Series position_on(const Series& extents, const Series& position) {
  const Series from_end = minus(position, extents);
  return !is_fixed(position) && is_fixed(from_end) ? from_end : position;
}

// Where a slice stops. With a step above 1 several places give the same elements at one extent, but
// only one of them does at every extent.
Series stop_of(Translator& t, const Series& extents, const Series& last, int64_t step) {
  const bool forward = step > 0;
  const Series gaps = forward ? minus(minus(extents, last), repeated(t, 1)) : last;
  const int64_t least_gap = std::ranges::min(gaps);
  const int64_t spread = std::ranges::max(gaps) - least_gap;
  if (spread == 0 || spread == std::abs(step) - 1) {
    if (least_gap == 0 || (spread == 0 && least_gap < std::abs(step))) {
      return repeated(t, forward ? INT64_MAX : INT64_MIN);
    }
    if (!forward || !is_fixed(last)) return repeated(t, forward ? -least_gap : least_gap - 1);
  }
  return position_on(extents, minus(last, repeated(t, forward ? -1 : 1)));
}

}  // namespace

void translate(Translator& t, const Transpose& op) { t.give_transposed(op.permutation); }

// 0 keeps an extent, and -1 stands for the rest.
void translate(Translator& t, const Reshape& /*op*/) {
  const NetValue& x = t.input(0);
  const Dims order = is_row_major(t, x, t.order_of(0)) ? t.order_of(0) : Dims::iota(x.rank());
  std::vector<Series> shape;
  int inferred = -1;
  for (int axis = 0; axis < t.result().rank(); ++axis) {
    Series& extents = shape.emplace_back(t.result().extents(axis));
    if (is_fixed(extents)) continue;
    if (axis < x.rank() && extents == x.extents(order[axis])) {
      extents = repeated(t, 0);
    } else if (inferred < 0 || t.solver().can_compute(shape[inferred])) {
      inferred = axis;
    }
  }
  if (inferred >= 0) shape[inferred] = repeated(t, -1);
  t.give(t.writer().node("Reshape", {t.read(0, order), t.numbers("its shape", shape)}));
}

void translate(Translator& t, const Broadcast& /*op*/) {
  const Dims order = t.order_of(0);
  std::vector<Series> shape;
  for (const int64_t axis : order) {
    const Series extents = t.result().extents(axis);
    shape.push_back(extents == t.input(0).extents(axis) ? repeated(t, 1) : extents);
  }
  t.give(t.writer().node("Expand", {t.read(0, order), t.numbers("its shape", shape)}), order);
}

void translate(Translator& t, const Slice& op) {
  const Dims order = t.order_of(0);
  const Ref x = t.read(0, order);
  std::vector<Series> starts;
  std::vector<Series> stops;
  Dims axes;
  Dims steps;
  for (int stored = 0; stored < order.size(); ++stored) {
    const int64_t axis = order[stored];
    const int64_t step = op.steps[axis];
    const Series extents = t.input(0).extents(axis);
    const Series counts = t.result().extents(axis);
    if (step == 1 && counts == extents) continue;
    Series first;
    Series last;
    for (size_t probe = 0; probe < t.probe_count(); ++probe) {
      first.push_back(t.op<Slice>(probe).starts[axis]);
      last.push_back(first.back() + (counts[probe] - 1) * step);
    }
    starts.push_back(position_on(extents, first));
    stops.push_back(stop_of(t, extents, last, step));
    axes.push_back(stored);
    steps.push_back(step);
  }
  Writer& w = t.writer();
  t.give(w.node("Slice", {x, t.numbers("its start", starts), t.numbers("its stop", stops),
                          w.integers(axes), w.integers(steps)}),
         order);
}

void translate(Translator& t, const Pad& op) {
  // In the order of PadMode.
  static constexpr const char* kModes[] = {"constant", "reflect", nullptr, "edge", "wrap"};
  if (op.mode == PadMode::kSymmetric) t.refuse("ONNX has no symmetric pad");
  const Dims order = t.order_of(0);
  std::vector<Ref> inputs = {t.read(0, order)};
  std::vector<Series> amounts;
  for (const Shape Pad::* side : {&Pad::before, &Pad::after}) {
    for (const int64_t axis : order) {
      Series& amount = amounts.emplace_back();
      for (size_t probe = 0; probe < t.probe_count(); ++probe) {
        amount.push_back((t.op<Pad>(probe).*side)[axis]);
      }
    }
  }
  inputs.push_back(t.numbers("its padding", amounts));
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
