// Every op's gradient against central differences.
//
// The differences are taken in f64 on the CPU, one element at a time. The f32 gradient of each back
// end must then agree with the f64 one that they have confirmed.
#include <weft/train.h>

#include <cmath>

#include "tests/train/support.h"

namespace weft_test {
namespace {

const weft::Context& reference_context() {
  static const weft::Context context = weft::Context::create();
  return context;
}

// The context of the scope that an Op is being called with.
const weft::Context* recording_context = nullptr;

Inputs retyped(Inputs inputs, weft_dtype dtype) {
  for (Data& input : inputs) {
    if (input.dtype == WEFT_F64) input = Data(dtype, input.shape, input.values());
  }
  return inputs;
}

Inputs as_f32(const Inputs& inputs) { return retyped(inputs, WEFT_F32); }

// The gradients of sum(op(inputs) * weights) for the float inputs; the last input is the weights.
std::vector<Data> gradients_of(const weft::Context& context, const Inputs& inputs, const Op& op) {
  weft::Scope s(context);
  recording_context = &context;
  std::vector<weft_tensor*> symbols;
  std::vector<weft_tensor*> sources;
  std::vector<weft::Tensor> values;
  for (const Data& input : inputs) {
    const std::string name = std::to_string(symbols.size());
    symbols.push_back(
        weft_input(s, name.c_str(), input.dtype, input.shape.data(), nullptr, input.shape.size()));
    if (is_float(input.dtype) && &input != &inputs.back()) sources.push_back(symbols.back());
    values.push_back(upload(context, input));
  }
  weft_tensor* weighted = weft_binary(s, WEFT_MUL, op(s, symbols.data()), symbols.back());
  weft_gradients(s, weighted, sources.data(), sources.size(), sources.data());
  weft::Model model;
  weft::check(weft_model_compile(s, sources.data(), nullptr, sources.size(), nullptr, model.put()));
  std::vector<Data> gradients;
  for (const weft::Tensor& gradient : model.run(values)) gradients.push_back(download(gradient));
  return gradients;
}

Data central_differences(Inputs inputs, size_t which,
                         const std::function<Data(const Inputs&)>& forward, const Data& weights) {
  constexpr double kStep = 1e-6;
  Data& x = inputs[which];
  Data slopes(WEFT_F64, x.shape);
  for (int64_t i = 0; i < x.count(); ++i) {
    const double middle = x.at(i);
    const auto at = [&](double value) {
      x.set(i, value);
      return dot(forward(inputs), weights);
    };
    slopes.set(i, (at(middle + kStep) - at(middle - kStep)) / (2 * kStep));
    x.set(i, middle);
  }
  return slopes;
}

void check_gradient(const std::string& name, const Inputs& inputs, const Op& op,
                    Mode mode = Mode::kEager) {
  INFO(name);
  const auto forward = [&](const Inputs& at) {
    recording_context = &reference_context();
    return run(reference_context(), mode, at, op);
  };
  Inputs weighted = inputs;
  const Shape shape = forward(inputs).shape;
  weighted.push_back(Random(99).values(WEFT_F64, shape));
  const std::vector<Data> exact = gradients_of(reference_context(), weighted, op);
  size_t next = 0;
  for (size_t which = 0; which < inputs.size(); ++which) {
    if (!is_float(inputs[which].dtype)) continue;
    const Data slopes = central_differences(inputs, which, forward, weighted.back());
    CHECK_EQ(mismatch(exact[next++], slopes, {1e-7, 1e-6, false}), "");
  }
  for (const Backend& backend : backends()) {
    INFO(backend.name);
    const std::vector<Data> got = gradients_of(backend.context, as_f32(weighted), op);
    for (size_t i = 0; i < got.size(); ++i) {
      CHECK_EQ(mismatch(got[i], as_f32(exact)[i], {2e-5, 1e-4, false}), "");
    }
  }
  // Rounding to 16 bits moves ties and kinks, so only the types can be compared.
  const std::vector<Data> halves = gradients_of(main_context(), retyped(weighted, WEFT_F16), op);
  for (size_t i = 0; i < halves.size(); ++i) {
    CHECK((halves[i].dtype == WEFT_F16 && halves[i].shape == exact[i].shape));
  }
}

Data numbers(const Shape& shape, double low = -2, double high = 2) {
  static Random random(5);
  // Exact in f32, so that both precisions take the same branches.
  return {WEFT_F64, shape, random.values(WEFT_F32, shape, low, high).values()};
}

weft_conv_options strided_conv() {
  weft_conv_options options = weft::conv_options();
  options.padding = WEFT_PADDING_SAME;
  options.strides[0] = 2;
  options.dilations[1] = 2;
  options.groups = 2;
  return options;
}

weft_pool_options overlapping_pool() {
  weft_pool_options options = weft::pool_options();
  options.window[0] = 3;
  options.window[1] = options.strides[0] = 2;
  options.padding = WEFT_PADDING_SAME;
  return options;
}

}  // namespace

TEST_CASE("gradients of unary ops") {
  for (weft_unary_op op = WEFT_NEG; op <= WEFT_GELU_TANH; ++op) {
    if (op == WEFT_SIGN || (op >= WEFT_FLOOR && op <= WEFT_TRUNC)) continue;
    Data x = numbers({12}, -4, 4);
    if (op == WEFT_ASIN || op == WEFT_ACOS || op == WEFT_ATANH || op == WEFT_TAN)
      x = numbers({12}, -0.9, 0.9);
    const bool needs_positive = (op >= WEFT_SQRT && op <= WEFT_RECIPROCAL) || op == WEFT_LOG ||
                                op == WEFT_LOG1P || op == WEFT_ACOSH;
    if (needs_positive) x = numbers({12}, 1.1, 4);
    check_gradient(std::to_string(op), {x},
                   [&](Scope s, In in) { return weft_unary(s, op, in[0]); });
  }
  const Data x = numbers({16}, -4, 4);
  check_gradient("leaky", {x}, [](Scope s, In in) { return weft_leaky_relu(s, in[0], 0.25F); });
  check_gradient("flipped", {x}, [](Scope s, In in) { return weft_leaky_relu(s, in[0], -0.5F); });
  check_gradient("elu", {x}, [](Scope s, In in) { return weft_elu(s, in[0], 1.5F); });
  check_gradient("hard", {x},
                 [](Scope s, In in) { return weft_hard_sigmoid(s, in[0], 0.25F, 0.5F); });
}

TEST_CASE("gradients of binary ops, summed over broadcast axes") {
  for (weft_binary_op op = WEFT_ADD; op <= WEFT_PRELU; ++op) {
    if (op == WEFT_FLOOR_DIV) continue;
    const bool is_power = op == WEFT_POW || op == WEFT_POW_PROPAGATE_NAN;
    const Inputs inputs{numbers({2, 1, 4}, is_power ? 0.5 : -3, 3), numbers({3, 1}, 0.5, 2)};
    check_gradient(std::to_string(op), inputs,
                   [&](Scope s, In in) { return weft_binary(s, op, in[0], in[1]); });
  }
  check_gradient("where", {numbers({5}), numbers({2, 5})}, [](Scope s, In in) {
    return weft_where(s, weft_binary(s, WEFT_LESS, in[0], in[1]), in[0],
                      weft_unary(s, WEFT_EXP, in[1]));
  });
  check_gradient("clamp", {numbers({9}), numbers({}, -1, -0.5), numbers({}, 0.5, 1)},
                 [](Scope s, In in) { return weft_clamp(s, in[0], in[1], in[2]); });
  check_gradient("shared", {numbers({4})},
                 [](Scope s, In in) { return weft_binary(s, WEFT_MUL, in[0], in[0]); });
}

TEST_CASE("gradients of data movement") {
  const Data x = numbers({2, 5, 3});
  check_gradient("views", {x}, [](Scope s, In in) {
    const int32_t order[] = {2, 0, 1};
    const int64_t shape[] = {6, 1, 5};
    const int64_t wider[] = {2, 6, 2, 5};
    return weft_broadcast(s, weft_reshape(s, weft_transpose(s, in[0], order, 3), shape, 3), wider,
                          4);
  });
  check_gradient("slice", {x}, [](Scope s, In in) {
    const int64_t starts[] = {1, -1, 0};
    const int64_t stops[] = {2, 0, 3};
    const int64_t steps[] = {1, -2, 2};
    return weft_slice(s, in[0], nullptr, starts, stops, steps, 3);
  });
  check_gradient("concat", {x, numbers({2, 2, 3})}, [](Scope s, In in) {
    weft_tensor* parts[] = {in[0], in[1], in[0]};
    return weft_concat(s, parts, 3, 1);
  });
  check_gradient("gather", {x, Data(WEFT_I32, {2, 2}, {4, -1, 0, 2})},
                 [](Scope s, In in) { return weft_gather(s, in[0], in[1], 1); });
  const int64_t paddings[] = {1, 0, -1, 3, 2, 2};
  for (weft_pad_mode mode = WEFT_PAD_CONSTANT; mode <= WEFT_PAD_WRAP; ++mode) {
    check_gradient("pad " + std::to_string(mode), {x, numbers({})},
                   [&](Scope s, In in) { return weft_pad(s, in[0], paddings, 3, mode, in[1]); });
  }
  const int64_t block[] = {2};
  const int64_t margins[] = {1, 2};
  check_gradient("to batch", {x}, [&](Scope s, In in) {
    return weft_space_to_batch_nd(s, in[0], block, margins, 1);
  });
  check_gradient("to space", {x}, [&](Scope s, In in) {
    return weft_batch_to_space_nd(s, in[0], block, margins, 1);
  });
  for (weft_interpolation kind = WEFT_LINEAR; kind <= WEFT_CUBIC; ++kind) {
    weft_resize_options options = weft::resize_options();
    options.interpolation = kind;
    const int64_t shape[] = {2, 3, 7};
    check_gradient("resize " + std::to_string(kind), {x},
                   [&](Scope s, In in) { return weft_resize(s, in[0], shape, 3, &options); });
  }
}

TEST_CASE("gradients of reductions, products and losses") {
  const Data x = numbers({2, 4, 3});
  const int32_t axes[] = {0, 2};
  for (weft_reduce_op op = WEFT_REDUCE_SUM; op <= WEFT_REDUCE_MIN; ++op) {
    check_gradient(std::to_string(op), {x},
                   [&](Scope s, In in) { return weft_reduce(s, op, in[0], axes, 2, 0); });
  }
  const int32_t last = -1;
  check_gradient(
      "zeros in a product", {Data(WEFT_F64, {3, 3}, {2, 0, 3, 0, 5, 0, 1, 2, 3})},
      [&](Scope s, In in) { return weft_reduce(s, WEFT_REDUCE_PRODUCT, in[0], &last, 1, 1); });
  check_gradient("softmax", {x}, [](Scope s, In in) { return weft_softmax(s, in[0], 1); });
  check_gradient("log_softmax", {x}, [](Scope s, In in) { return weft_log_softmax(s, in[0], -1); });
  for (const Shape& right : {Shape{3, 5}, Shape{3}, Shape{2, 3, 2}, Shape{3, 1, 3, 2}}) {
    check_gradient("matmul " + text_of(right), {x, numbers(right)},
                   [](Scope s, In in) { return weft_matmul(s, in[0], in[1]); });
  }
  const Op entropy = [](Scope s, In in) { return weft_cross_entropy(s, in[0], in[1]); };
  check_gradient("classes", {x, Random(1).values(WEFT_I64, {2, 4}, 0, 2)}, entropy);
  check_gradient("probabilities", {x, numbers(x.shape, 0.1, 1)}, entropy);
  check_gradient("squared_error", {x, numbers(x.shape)},
                 [](Scope s, In in) { return weft_squared_error(s, in[0], in[1]); });
}

TEST_CASE("gradients of image ops") {
  const Shape image{2, 5, 4, 4};
  const Shape filter{3, 2, 2, 6};
  const Data x = numbers(image);
  const Data dy = numbers({2, 3, 4, 6});
  const weft_conv_options conv = strided_conv();
  check_gradient("conv2d", {x, numbers(filter), numbers({6})},
                 [&](Scope s, In in) { return weft_conv2d(s, in[0], in[1], in[2], &conv); });
  check_gradient("backprop_input", {dy, numbers(filter)}, [&](Scope s, In in) {
    return weft_conv2d_backprop_input(s, in[0], in[1], image.data(), &conv);
  });
  check_gradient("backprop_filter", {x, dy}, [&](Scope s, In in) {
    return weft_conv2d_backprop_filter(s, in[0], in[1], filter.data(), &conv);
  });
  weft_conv_options planar = weft::conv_options();
  planar.data_format = WEFT_NCHW;
  planar.filter_format = WEFT_OIHW;
  check_gradient("fused NCHW", {x, numbers({3, 5, 2, 2}), numbers({3})}, [&](Scope s, In in) {
    return weft_unary(s, WEFT_RELU, weft_conv2d(s, in[0], in[1], in[2], &planar));
  });

  const weft_pool_options pool = overlapping_pool();
  check_gradient("max_pool", {x}, [&](Scope s, In in) { return weft_max_pool(s, in[0], &pool); });
  check_gradient("avg_pool", {x}, [&](Scope s, In in) { return weft_avg_pool(s, in[0], &pool); });
  check_gradient("avg_pool_grad", {numbers({2, 3, 4, 4})},
                 [&](Scope s, In in) { return weft_avg_pool_grad(s, in[0], image.data(), &pool); });
  weft_lrn_options lrn;
  weft_lrn_options_init_onnx(&lrn, sizeof lrn, 4, 0.5F);
  check_gradient("lrn", {x}, [&](Scope s, In in) { return weft_lrn(s, in[0], &lrn); });
  check_gradient("batch_norm", {x, numbers({5}), numbers({5}), numbers({5}), numbers({5}, 0.5, 2)},
                 [](Scope s, In in) {
                   return weft_batch_norm(s, in[0], in[1], in[2], in[3], in[4], 1, 1e-3F);
                 });
}

TEST_CASE("gradients of batch norm in training") {
  for (const int axis : {-1, 1}) {
    weft_batch_norm_options options = weft::batch_norm_options();
    options.training = 1;
    options.axis = axis;
    // A set serves one context and one dtype.
    const Op layer = [&](Scope s, In in) {
      const weft::Variables variables(*recording_context, 0);
      weft_batch_norm_layer(s, variables, "norm", in[0], &options);
      weft_assign(s, variables, "norm.scale", in[1]);
      weft_assign(s, variables, "norm.bias", in[2]);
      return weft_unary(s, WEFT_RELU, weft_batch_norm_layer(s, variables, "norm", in[0], &options));
    };
    check_gradient("axis " + std::to_string(axis), {numbers({4, 3, 3}), numbers({3}), numbers({3})},
                   layer, Mode::kUnoptimized);
  }
}

TEST_CASE("a gradient that does not exist names the op") {
  const auto check_refused = [](const std::string& name, const Op& op) {
    const Inputs inputs{f32({1, 2, 2, 1}, {1, 2, 3, 4}), f32({}, {1})};
    check_throws([&] { gradients_of(reference_context(), inputs, op); }, {name, "no gradient"});
  };
  check_refused("floor_div",
                [](Scope s, In in) { return weft_binary(s, WEFT_FLOOR_DIV, in[0], in[0]); });
  check_refused("round", [](Scope s, In in) {
    return weft_unary(s, WEFT_EXP, weft_unary(s, WEFT_ROUND, in[0]));
  });
  check_refused("less", [](Scope s, In in) {
    return weft_cast(s, weft_binary(s, WEFT_LESS, in[0], in[1]), WEFT_F32);
  });
  check_refused("arg_reduce", [](Scope s, In in) {
    return weft_cast(s, weft_arg_reduce(s, WEFT_REDUCE_MAX, in[0], 1, 0), WEFT_F32);
  });
  check_refused("lrn_grad",
                [](Scope s, In in) { return weft_lrn_grad(s, in[0], in[0], in[0], nullptr); });
}

TEST_CASE("stopped, unused and tied operands get the gradient that the rules give") {
  const Inputs inputs{f32({3}, {1, 2, 3}), f32({3}, {1, 5, 0}), f32({}, {1})};
  for (const Backend& backend : backends()) {
    const auto of = [&](const Op& op) { return gradients_of(backend.context, inputs, op); };
    const std::vector<Data> stopped = of([](Scope s, In in) {
      return weft_binary(s, WEFT_MUL, in[0], weft_stop_gradient(s, in[0]));
    });
    CHECK_EQ(mismatch(stopped[0], inputs[0]), "");
    CHECK_EQ(mismatch(stopped[1], f32({3}, {0, 0, 0})), "");
    const std::vector<Data> tied =
        of([](Scope s, In in) { return weft_binary(s, WEFT_MAXIMUM, in[0], in[1]); });
    CHECK_EQ(mismatch(tied[0], f32({3}, {1, 0, 1})), "");
    CHECK_EQ(mismatch(tied[1], f32({3}, {0, 1, 0})), "");
  }
}

TEST_CASE("a gradient follows the tensor that it is asked for, and not an equal one") {
  const Data x = f32({2}, {3, 5});
  const Op gradient_of_product = [](Scope s, In in) {
    weft_tensor* gradient = nullptr;
    weft_gradients(s, weft_binary(s, WEFT_MUL, in[0], in[1]), in, 1, &gradient);
    return gradient;
  };
  const auto result_of = [&](const Op& op) {
    return run(reference_context(), Mode::kOptimized, {x}, op);
  };
  const Op after_idle_cast = [&](Scope s, In in) {
    weft_tensor* operands[] = {weft_cast(s, in[0], WEFT_F32), in[0]};
    return gradient_of_product(s, operands);
  };
  CHECK_EQ(mismatch(result_of(after_idle_cast), x), "");

  const weft::Model inner =
      compile(reference_context(), Mode::kOptimized, {x, x}, gradient_of_product);
  const auto apply = [&](Scope s, weft_tensor* a, weft_tensor* b) {
    weft_tensor* operands[] = {a, b};
    weft_tensor* result = nullptr;
    weft_model_apply(s, inner, operands, 2, &result, 1);
    return result;
  };
  CHECK_EQ(mismatch(result_of([&](Scope s, In in) { return apply(s, in[0], in[0]); }), x), "");
  const Op dependent = [&](Scope s, In in) {
    return apply(s, in[0], weft_unary(s, WEFT_NEG, in[0]));
  };
  CHECK_EQ(mismatch(result_of(dependent), f32({2}, {-3, -5})), "");
  check_throws([&] { result_of([&](Scope s, In in) { return apply(s, constant(s, x), in[0]); }); },
               {"gradients", "constant"});
}

TEST_CASE("second derivatives") {
  const weft_conv_options conv = strided_conv();
  const Inputs inputs{numbers({1, 4, 3, 2}), numbers({2, 2, 1, 4})};
  const Op slope = [&](Scope s, In in) {
    weft_tensor* y = weft_unary(s, WEFT_TANH, weft_conv2d(s, in[0], in[1], nullptr, &conv));
    weft_gradients(s, y, in + 1, 1, &y);
    return y;
  };
  check_gradient("of a filter's gradient", inputs, slope, Mode::kOptimized);
}

}  // namespace weft_test
