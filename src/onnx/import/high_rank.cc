#include "src/onnx/import/high_rank.h"

#include <algorithm>
#include <numeric>

#include "src/onnx/import/rules.h"
#include "src/ops/views.h"

namespace weft::onnx {
namespace {

// An ordinary tensor with the same elements in row-major order.
const Value& elements_of(const Value& x) {
  return has_high_rank(x) ? x.items->list[0] : require_tensor(x, "the input");
}

Ints permuted(const Ints& values, const Ints& permutation) {
  Ints result;
  for (const int64_t axis : permutation) result.push_back(values[axis]);
  return result;
}

Ints all_axes(size_t rank) {
  Ints axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

struct Transposition {
  Ints extents;
  Ints permutation;
};

// The same movement of elements, without axes of extent 1, and with axes that stay neighbours as
// one.
Transposition with_fewest_axes(Transposition step) {
  auto& [extents, permutation] = step;
  for (auto axis = std::ssize(extents) - 1; axis >= 0; --axis) {
    const auto place = std::ranges::find(permutation, axis);
    const bool follows = place != permutation.begin() && place[-1] == axis - 1;
    if (!follows && extents[axis] != 1) continue;
    if (follows) extents[axis - 1] *= extents[axis];
    extents.erase(extents.begin() + axis);
    permutation.erase(place);
    for (int64_t& other : permutation) other -= other > axis ? 1 : 0;
  }
  return step;
}

// Brings as many leading axes to their places as one transpose can; the others keep their order.
Ints first_step_of(const Transposition& whole) {
  Ints step = whole.permutation;
  for (auto rest = step.end(); with_fewest_axes({whole.extents, step}).extents.size() > kMaxRank;) {
    std::sort(--rest, step.end());
  }
  return step;
}

// These have no formulas: a model with such a tensor is compiled for each of its shapes.
Ints numbers(const Extents& extents) { return {extents.begin(), extents.end()}; }
Extents as_extents(const Ints& values) { return {values.begin(), values.end()}; }

}  // namespace

Extent product_of(std::span<const Extent> extents) {
  return std::accumulate(extents.begin(), extents.end(), Extent(1), Extent::multiply);
}

Extents extents_of(const Value& x) {
  if (has_high_rank(x)) return as_extents(x.items->extents);
  const Shape& dims = elements_of(x).dims();
  return {dims.begin(), dims.end()};
}

Value reshape_any(Builder& b, const Value& x, const Extents& wanted) {
  const Value& elements = elements_of(x);
  if (wanted.size() <= kMaxRank) return ops::reshape(b, elements, Shape(wanted));
  Ints extents = numbers(wanted);
  if (extents.size() > kMaxInnerRank) {
    fail(Code::kLimit, "rank ", extents.size(), " is above the limit of ", kMaxInnerRank,
         " inside a graph");
  }
  const auto inferred = std::ranges::find(extents, ops::kInferDim);
  int64_t nonzero = 1;
  bool is_empty = false;
  bool fits = true;
  for (auto extent = extents.begin(); extent != extents.end(); ++extent) {
    if (extent == inferred) continue;
    fits &= *extent >= 0;
    is_empty |= *extent == 0;
    nonzero = checked_mul(nonzero, std::max<int64_t>(*extent, 1), "reshape");
  }
  const int64_t count = elements.count();
  fits &= inferred == extents.end() ? count == (is_empty ? 0 : nonzero)
                                    : !is_empty && count % nonzero == 0;
  if (!fits) {
    invalid("reshape: the ", count, " elements of ", list_text(extents_of(x)), " do not fit shape ",
            list_text(extents));
  }
  if (inferred != extents.end()) *inferred = count / nonzero;
  const Value flat = ops::reshape(b, elements, {count});
  return Value::of(Items{Sequence({&flat, 1}), std::move(extents)});
}

Value transpose_any(Builder& b, const Value& x, const Ints& permutation) {
  if (!has_high_rank(x)) return ops::transpose(b, elements_of(x), Dims(permutation));
  const Ints& extents = x.items->extents;
  const Ints done = all_axes(extents.size());
  if (!std::ranges::is_permutation(permutation, done)) {
    invalid("transpose: ", list_text(permutation), " is no permutation of the axes of ",
            list_text(extents));
  }
  Value y = elements_of(x);
  for (Transposition left{extents, permutation}; y.count() > 0 && left.permutation != done;) {
    const Ints step = first_step_of(left);
    const Transposition merged = with_fewest_axes({left.extents, step});
    y = ops::transpose(b, ops::reshape(b, y, Dims(merged.extents)), Dims(merged.permutation));
    left.extents = permuted(left.extents, step);
    for (int64_t& axis : left.permutation) axis = std::ranges::find(step, axis) - step.begin();
  }
  return reshape_any(b, y, as_extents(permuted(extents, permutation)));
}

void replay_merged(const ReplayFn& replay, Builder& b, Inputs in, Outputs out) {
  std::vector<Ints> shapes;
  size_t rank = 0;
  for (const Value& x : in)
    rank = std::max(rank, shapes.emplace_back(x ? numbers(extents_of(x)) : Ints()).size());
  for (Ints& shape : shapes) shape.insert(shape.begin(), rank - shape.size(), 1);

  Ints result(rank, 1);
  std::vector<Ints> merged(in.size());
  std::vector<bool> last_spreads;
  for (size_t axis = 0; axis < rank; ++axis) {
    std::vector<bool> spreads;
    for (const Ints& shape : shapes) {
      if (spreads.emplace_back(shape[axis] == 1)) continue;
      if (result[axis] != 1 && result[axis] != shape[axis]) {
        invalid("the shape ", list_text(shape), " does not broadcast with the other inputs");
      }
      result[axis] = shape[axis];
    }
    if (result[axis] == 1) continue;
    for (size_t i = 0; i < in.size(); ++i) {
      if (spreads != last_spreads) merged[i].push_back(1);
      merged[i].back() *= shapes[i][axis];
    }
    last_spreads = std::move(spreads);
  }

  Values operands(in.size());
  for (size_t i = 0; i < in.size(); ++i) {
    if (in[i]) operands[i] = ops::reshape(b, elements_of(in[i]), Dims(merged[i]));
  }
  replay(b, operands, out);
  out[0] = reshape_any(b, out[0], as_extents(result));
}

}  // namespace weft::onnx
