#include "tests/cpu/product/reference.h"

#include <algorithm>
#include <cmath>

namespace weft::test {
namespace {

using Values = std::vector<double>;

Values values_of(const Tensor& tensor) {
  Values values;
  Dims index = Dims::filled(tensor.rank(), 0);
  do {
    values.push_back(get(tensor, index));
  } while (next_index(index, tensor.dims()));
  return values;
}

double activate(const Epilogue& epilogue, double x) {
  const auto clamp = [](double t, double low, double high) {
    return t < low ? low : t > high ? high : t;
  };
  switch (epilogue.activation) {
    case ElementOp::kRelu: return clamp(x, 0, INFINITY);
    case ElementOp::kClamp: return clamp(x, epilogue.alpha, epilogue.beta);
    case ElementOp::kLeakyRelu: return x < 0 ? epilogue.alpha * x : x;
    case ElementOp::kHardSigmoid: return clamp(epilogue.alpha * x + epilogue.beta, 0, 1);
    case ElementOp::kHardSwish: return x * clamp(x / 6 + 0.5, 0, 1);
    case ElementOp::kSigmoid: return 1 / (1 + std::exp(-x));
    case ElementOp::kSilu: return x / (1 + std::exp(-x));
    case ElementOp::kTanh: return std::tanh(x);
    case ElementOp::kGelu: return x * std::erfc(-x / std::sqrt(2.0)) / 2;
    default: return x;
  }
}

Tensor finish(const Epilogue& epilogue, const std::vector<Tensor>& inputs, const Dims& dims,
              Values sums) {
  const Values bias = epilogue.has_bias ? values_of(inputs[Epilogue::kBiasInput]) : Values{0};
  const Values residual =
      epilogue.has_residual ? values_of(inputs[epilogue.residual_input()]) : Values{0};
  const bool has_slopes = epilogue.activation == ElementOp::kPrelu;
  const Values slopes = has_slopes ? values_of(inputs[epilogue.slopes_input()]) : Values{1};
  for (size_t i = 0; i < sums.size(); ++i) {
    sums[i] = activate(epilogue, sums[i] + bias[i % bias.size()] + residual[i % residual.size()]);
    if (sums[i] < 0) sums[i] *= slopes[i % slopes.size()];
  }
  return tensor_of(inputs[0].dtype(), dims, sums);
}

// Calls term(x index, w index, y index), all row-major, for each product in the convolution.
template <class Term>
void for_each_term(const ConvGeometry& op, const Dims& x, const Dims& w, const Dims& y, Term term) {
  const WindowAxis& height = op.window.height;
  const WindowAxis& width = op.window.width;
  const int64_t group_outputs = y[3] / op.groups;
  Dims at = Dims::filled(6, 0);
  do {
    const int64_t n = at[0];
    const int64_t i = at[1];
    const int64_t j = at[2];
    const int64_t u = at[3];
    const int64_t v = at[4];
    const int64_t group = at[5];
    const int64_t h = i * height.stride + u * height.dilation - height.pad_before;
    const int64_t z = j * width.stride + v * width.dilation - width.pad_before;
    if (h < 0 || h >= x[1] || z < 0 || z >= x[2]) continue;
    for (int64_t m = 0; m < w[2]; ++m) {
      for (int64_t o = group * group_outputs; o < (group + 1) * group_outputs; ++o) {
        term(((n * x[1] + h) * x[2] + z) * x[3] + group * w[2] + m,
             ((u * w[1] + v) * w[2] + m) * w[3] + o, ((n * y[1] + i) * y[2] + j) * y[3] + o);
      }
    }
  } while (next_index(at, {y[0], y[1], y[2], w[0], w[1], op.groups}));
}

}  // namespace

Tensor reference_conv(const Conv& op, const std::vector<Tensor>& inputs, const Dims& y) {
  const Values xs = values_of(inputs[0]);
  const Values ws = values_of(inputs[1]);
  Values ys(y.product());
  for_each_term(op, inputs[0].dims(), inputs[1].dims(), y,
                [&](int64_t xi, int64_t wi, int64_t yi) { ys[yi] += xs[xi] * ws[wi]; });
  return finish(op.epilogue, inputs, y, ys);
}

Tensor reference_backprop_input(const ConvGeometry& op, const Tensor& dy, const Tensor& w,
                                const Dims& x) {
  const Values ys = values_of(dy);
  const Values ws = values_of(w);
  Values xs(x.product());
  for_each_term(op, x, w.dims(), dy.dims(),
                [&](int64_t xi, int64_t wi, int64_t yi) { xs[xi] += ys[yi] * ws[wi]; });
  return tensor_of(dy.dtype(), x, xs);
}

Tensor reference_backprop_filter(const ConvGeometry& op, const Tensor& x, const Tensor& dy,
                                 const Dims& w) {
  const Values xs = values_of(x);
  const Values ys = values_of(dy);
  Values ws(w.product());
  for_each_term(op, x.dims(), w, dy.dims(),
                [&](int64_t xi, int64_t wi, int64_t yi) { ws[wi] += xs[xi] * ys[yi]; });
  return tensor_of(x.dtype(), w, ws);
}

Tensor reference_matmul(const MatMul& op, const std::vector<Tensor>& inputs, const Dims& c) {
  const int batch_rank = c.size() - 2;
  const int64_t rows = c[batch_rank];
  const int64_t columns = c.back();
  const int64_t depth = inputs[0].dims().back();
  const Values as = values_of(inputs[0]);
  const Values bs = values_of(inputs[1]);
  Values cs;
  Dims batch = Dims::filled(batch_rank, 0);
  const auto matrix_of = [&](const Tensor& operand) {
    int64_t index = 0;
    for (int axis = 0; axis < batch_rank; ++axis) {
      index = index * operand.dims()[axis] + batch[axis] % operand.dims()[axis];
    }
    return index;
  };
  do {
    const double* a = as.data() + matrix_of(inputs[0]) * rows * depth;
    const double* b = bs.data() + matrix_of(inputs[1]) * depth * columns;
    for (int64_t m = 0; m < rows; ++m) {
      for (int64_t n = 0; n < columns; ++n) {
        double sum = 0;
        for (int64_t k = 0; k < depth; ++k) sum += a[m * depth + k] * b[k * columns + n];
        cs.push_back(sum);
      }
    }
  } while (next_index(batch, c.slice(0, batch_rank)));
  return finish(op.epilogue, inputs, c, cs);
}

Tensor random_operand(Random& random, const TensorDesc& desc) {
  const double limit = is_float(desc.dtype) ? 1 : 100;
  return random_tensor(random, desc, -limit, limit);
}

TensorDesc random_layout(Random& random, DType dtype, const Dims& dims) {
  const TensorDesc row_major = TensorDesc::row_major(dtype, dims);
  if (random.integer(0, 2) == 0) return row_major;
  TensorDesc desc = row_major;
  const int64_t axis = random.integer(0, dims.size() - 1);
  if (random.integer(0, 3) == 0) desc.dims[axis] += random.integer(1, 3);
  desc = desc.dense(random.permutation(dims.size()));
  desc.dims = dims;
  if (random.integer(0, 4) == 0) desc.strides[axis] *= -1;
  return desc;
}

Epilogue random_epilogue(Random& random, DType dtype) {
  constexpr ElementOp kActivations[] = {
      ElementOp::kNone,        ElementOp::kRelu,      ElementOp::kClamp,   ElementOp::kLeakyRelu,
      ElementOp::kHardSigmoid, ElementOp::kHardSwish, ElementOp::kSigmoid, ElementOp::kSilu,
      ElementOp::kTanh,        ElementOp::kGelu};
  if (dtype != DType::kF32) return {random.coin()};
  return {random.coin(), random.coin(), kActivations[random.integer(0, random.coin() ? 2 : 9)],
          0.25F, 0.75F};
}

void add_epilogue_operands(Random& random, const Epilogue& epilogue, const TensorDesc& output,
                           std::vector<Tensor>& inputs) {
  const TensorDesc bias = TensorDesc::row_major(output.dtype, {output.dims.back()});
  if (epilogue.has_bias) inputs.push_back(random_operand(random, bias));
  if (epilogue.has_residual) inputs.push_back(random_operand(random, output));
  if (epilogue.activation == ElementOp::kPrelu) inputs.push_back(random_operand(random, bias));
}

double sum_tolerance(DType dtype, int64_t terms) {
  // Each addition rounds a partial sum near sqrt(terms), and those errors add up at random.
  const double rounding = dtype == DType::kF32 ? 0x1p-24 : dtype == DType::kF64 ? 0x1p-53 : 0;
  return rounding * static_cast<double>(2 * terms + 32);
}

double largest_magnitude(const Tensor& tensor) {
  double largest = 0;
  for (const double value : values_of(tensor)) largest = std::max(largest, std::abs(value));
  return largest;
}

}  // namespace weft::test
