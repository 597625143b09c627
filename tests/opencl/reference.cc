#include "tests/opencl/reference.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "src/core/error.h"
#include "tests/cpu/elementwise/reference.h"

namespace weft::test {
namespace {

using Tensors = std::vector<Tensor>;
using Values = std::vector<double>;

void for_each_index(const Dims& dims, FunctionRef<void(const Dims&)> visit) {
  Dims index = Dims::filled(dims.size(), 0);
  do {
    visit(index);
  } while (next_index(index, dims));
}

void fill(const Tensor& y, FunctionRef<double(const Dims&)> value_at) {
  for_each_index(y.dims(), [&](const Dims& index) { set(y, index, value_at(index)); });
}

Dims with(Dims index, int axis, int64_t position) {
  index[axis] = position;
  return index;
}

// The values along an axis, through an index.
Values line_of(const Tensor& x, const Dims& index, int axis) {
  Values line;
  for (int64_t i = 0; i < x.dims()[axis]; ++i) line.push_back(get(x, with(index, axis, i)));
  return line;
}

double sum_of(const Values& values) { return std::accumulate(values.begin(), values.end(), 0.0); }

std::vector<int64_t> best_first(const Values& line, bool largest) {
  std::vector<int64_t> order(line.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(
      order, [&](int64_t a, int64_t b) { return largest ? line[a] > line[b] : line[a] < line[b]; });
  return order;
}

// The inputs in the window of an output.
std::vector<Dims> taps_of(const PoolGeometry& op, const Dims& x, const Dims& output) {
  const auto position = [](const WindowAxis& axis, int64_t out, int64_t tap) {
    return out * axis.stride + tap * axis.dilation - axis.pad_before;
  };
  std::vector<Dims> taps;
  for_each_index({op.window.height.size, op.window.width.size}, [&](const Dims& tap) {
    const int64_t h = position(op.window.height, output[1], tap[0]);
    const int64_t w = position(op.window.width, output[2], tap[1]);
    if (h >= 0 && h < x[1] && w >= 0 && w < x[2]) taps.push_back({output[0], h, w, output[3]});
  });
  return taps;
}

Dims first_maximum(const Tensor& x, const std::vector<Dims>& taps) {
  return *std::ranges::max_element(taps, {}, [&](const Dims& tap) { return get(x, tap); });
}

double norm_at(const LrnGeometry& op, const Tensor& x, const Dims& index) {
  const Values line = line_of(x, index, x.rank() - 1);
  double sum = 0;
  for (int64_t k = 0; k < std::ssize(line); ++k) {
    if (k >= index.back() - op.below && k <= index.back() + op.above) sum += line[k] * line[k];
  }
  return op.bias + op.scale * sum;
}

// Where Gather reads, for a list of indices.
Dims indexed(const Dims& index, int axis, const Tensor& indices, int64_t extent) {
  return with(index, axis, (static_cast<int64_t>(get(indices, {index[axis]})) + extent) % extent);
}

// Only what the tests of this folder ask for: no NaN, no padding in an average's divisor, one
// reduced axis, and a copy that changes the layout.
struct Reference {
  void operator()(const Copy& /*op*/) const {
    fill(y, [&](const Dims& i) { return get(in[0], i); });
  }

  void operator()(const Elementwise& op) const {
    fill(y, [&](const Dims& i) {
      Values registers;
      for (const Tensor& input : in) registers.push_back(get(input, i));
      for (const Instruction& step : op.instructions()) {
        const double a = registers[step.operands[0]];
        const double b = registers[step.operands[1]];
        registers.push_back(step.op == ElementOp::kCast ? a : float_reference(step, a, b));
      }
      return registers.back();
    });
  }

  void operator()(const Pool& op) const {
    fill(y, [&](const Dims& i) {
      const std::vector<Dims> taps = taps_of(op, in[0].dims(), i);
      if (op.kind == PoolKind::kMax) return get(in[0], first_maximum(in[0], taps));
      double sum = 0;
      for (const Dims& tap : taps) sum += get(in[0], tap);
      return sum / static_cast<double>(taps.size());
    });
  }

  void operator()(const PoolGrad& op) const {
    fill(y, [](const Dims&) { return 0.0; });
    for_each_index(in[0].dims(), [&](const Dims& i) {
      std::vector<Dims> taps = taps_of(op, y.dims(), i);
      if (op.kind == PoolKind::kMax) taps = {first_maximum(in[1], taps)};
      const double share = get(in[0], i) / static_cast<double>(taps.size());
      for (const Dims& tap : taps) set(y, tap, get(y, tap) + share);
    });
  }

  void operator()(const Lrn& op) const {
    fill(y,
         [&](const Dims& i) { return get(in[0], i) * std::pow(norm_at(op, in[0], i), -op.beta); });
  }

  void operator()(const LrnGrad& op) const {
    fill(y, [&](const Dims& i) {
      double sum = 0;
      for (int64_t k = 0; k < y.dims().back(); ++k) {
        if (i.back() < k - op.below || i.back() > k + op.above) continue;
        const Dims at = with(i, y.rank() - 1, k);
        sum += get(in[2], at) * get(in[1], at) / norm_at(op, in[0], at);
      }
      return get(in[2], i) * std::pow(norm_at(op, in[0], i), -op.beta) -
             2.0 * op.scale * op.beta * get(in[0], i) * sum;
    });
  }

  void operator()(const Reduce& op) const {
    fill(y, [&](const Dims& i) {
      const Values line = line_of(in[0], i, std::countr_zero(op.axes));
      switch (op.op) {
        case ReduceOp::kSum: return sum_of(line);
        case ReduceOp::kMean: return sum_of(line) / static_cast<double>(line.size());
        case ReduceOp::kMax: return std::ranges::max(line);
        case ReduceOp::kMin: return std::ranges::min(line);
        default: return std::accumulate(line.begin(), line.end(), 1.0, std::multiplies());
      }
    });
  }

  void operator()(const Softmax& op) const {
    for_each_index(with(y.dims(), op.axis, 1), [&](const Dims& start) {
      Values powers = line_of(in[0], start, op.axis);
      for (double& value : powers) value = std::exp(value);
      const double sum = sum_of(powers);
      for (int64_t i = 0; i < std::ssize(powers); ++i) {
        set(y, with(start, op.axis, i), op.log ? std::log(powers[i] / sum) : powers[i] / sum);
      }
    });
  }

  void operator()(const ArgReduce& op) const {
    fill(y, [&](const Dims& i) {
      Values line = line_of(in[0], i, op.axis);
      if (op.last_of_ties) std::ranges::reverse(line);
      const int64_t first = best_first(line, op.largest)[0];
      return static_cast<double>(op.last_of_ties ? std::ssize(line) - 1 - first : first);
    });
  }

  void operator()(const Scan& op) const {
    const int64_t extent = y.dims()[op.axis];
    for_each_index(with(y.dims(), op.axis, 1), [&](const Dims& start) {
      double sum = 0;
      for (int64_t i = 0; i < extent; ++i) {
        const Dims at = with(start, op.axis, op.reverse ? extent - 1 - i : i);
        set(y, at, op.exclusive ? sum : sum + get(in[0], at));
        sum += get(in[0], at);
      }
    });
  }

  void operator()(const TopK& op) const {
    fill(out[1], [&](const Dims& i) {
      return static_cast<double>(best_first(line_of(in[0], i, op.axis), op.largest)[i[op.axis]]);
    });
    fill(y, [&](const Dims& i) {
      return get(in[0], with(i, op.axis, static_cast<int64_t>(get(out[1], i))));
    });
  }

  void operator()(const Gather& op) const {
    const int64_t extent = in[0].dims()[op.axis];
    fill(y, [&](const Dims& i) { return get(in[0], indexed(i, op.axis, in[1], extent)); });
  }

  void operator()(const Scatter& op) const {
    fill(y, [&](const Dims& i) { return get(in[0], i); });
    for_each_index(in[2].dims(), [&](const Dims& i) {
      const Dims at = indexed(i, op.axis, in[1], y.dims()[op.axis]);
      set(y, at, get(in[2], i) + (op.op == ScatterOp::kAdd ? get(y, at) : 0));
    });
  }

  void operator()(const Resize& op) const {
    const ResizeTaps& rows = *op.rows;
    const ResizeTaps& columns = *op.columns;
    fill(y, [&](const Dims& i) {
      double sum = 0;
      for (int u = rows.first[i[op.axis]]; u < rows.first[i[op.axis] + 1]; ++u) {
        for (int v = columns.first[i[op.axis + 1]]; v < columns.first[i[op.axis + 1] + 1]; ++v) {
          const Dims at = with(with(i, op.axis, rows.indices[u]), op.axis + 1, columns.indices[v]);
          sum += rows.weights[u] * columns.weights[v] * get(in[0], at);
        }
      }
      return sum;
    });
  }

  template <class Op>
  void operator()(const Op& op) const {
    fail(Code::kInternal, "there is no reference for ", name_of(Primitive(op)));
  }

  const Tensors& in;
  const Tensors& out;
  const Tensor& y = out[0];
};

}  // namespace

Tensors reference(const Primitive& op, const Tensors& inputs,
                  const std::vector<TensorDesc>& outputs) {
  Tensors results;
  results.reserve(outputs.size());
  for (const TensorDesc& desc : outputs) results.push_back(guarded_tensor(desc));
  std::visit(Reference{inputs, results}, op);
  return results;
}

}  // namespace weft::test
