// What the compiler makes of a graph, as a session's steps show it; and that no choice of its own
// changes a result.
#include <algorithm>
#include <cmath>

#include "tests/api/fixture.h"

namespace weft_test {
namespace {

using List = std::vector<int64_t>;
using weft::Tensor;

struct Steps {
  std::vector<std::string> kernels;  // without the conversions
  int conversions = 0;
  std::string listing;
};

std::vector<Tensor> upload_all(const weft::Context& context, const std::vector<Data>& inputs) {
  std::vector<Tensor> tensors;
  for (const Data& input : inputs) tensors.push_back(upload(context, input));
  return tensors;
}

// Compiles `op`, and checks its result against that of the eager calls.
Steps steps_of(const Backend& backend, Mode mode, const std::vector<Data>& inputs, const Op& op) {
  weft::Session session(compile(backend.context, mode, inputs, op));
  const Data got = download(session.run(upload_all(backend.context, inputs))[0]);
  CHECK(mismatch(got, run(backend.context, Mode::kEager, inputs, op), kConvTolerance) == "");
  Steps steps{.listing = session.describe()};
  for (size_t i = 0; i < session.info().step_count; ++i) {
    const weft_step_info step = session.step_info(i);
    if (step.is_conversion != 0) ++steps.conversions;
    if (step.is_conversion == 0) steps.kernels.emplace_back(step.kernel);
  }
  return steps;
}

// Forward through conv, relu, both pools and LRN, and then back through their gradients.
Op nchw_chain(int repeats) {
  return [=](Scope s, In in) {
    weft_conv_options conv = weft::conv_options();
    conv.data_format = WEFT_NCHW;
    conv.filter_format = WEFT_OIHW;
    conv.padding = WEFT_PADDING_SAME;
    weft_pool_options pool = weft::pool_options();
    pool.data_format = WEFT_NCHW;
    pool.window[0] = 2;
    pool.window[1] = 2;
    weft_lrn_options lrn;
    weft_lrn_options_init_onnx(&lrn, sizeof lrn, 3, 0.1F);
    // In the layout that kernels take, so that only the images' conversions count.
    const Data values = Random(71).values(WEFT_F32, {8, 8, 3, 3}, -0.2, 0.2);
    const weft_tensor* w =
        weft_constant(s, WEFT_F32, values.shape.data(), 4, Layout{0, 1, 3, 2}.data(),
                      values.bytes.data(), values.bytes.size());
    weft_tensor* x = in[0];
    for (int i = 0; i < repeats; ++i) {
      const weft_tensor* a = weft_unary(s, WEFT_TANH, weft_conv2d(s, x, w, nullptr, &conv));
      const weft_tensor* b = weft_max_pool(s, a, &pool);
      const weft_tensor* c = weft_avg_pool(s, b, &pool);
      const weft_tensor* d = weft_lrn(s, c, &lrn);
      const weft_tensor* dc = weft_lrn_grad(s, c, d, d, &lrn);
      const weft_tensor* db = weft_avg_pool_grad(s, dc, weft_tensor_shape(b), &pool);
      const weft_tensor* da = weft_binary(s, WEFT_MUL, weft_max_pool_grad(s, a, db, &pool), a);
      x = weft_conv2d_backprop_input(s, da, w, weft_tensor_shape(x), &conv);
    }
    return x;
  };
}

TEST_CASE("an NCHW chain converts its layout only at its ends") {
  const Data x = Random(72).values(WEFT_F32, {2, 8, 7, 6});
  for (const Backend& backend : backends()) {
    for (const int repeats : {1, 3}) {
      INFO(backend.name, ", ", repeats, " times");
      const Tensor input = upload(backend.context, x);
      weft_tensor* operand = input;
      weft::Scope scope(backend.context);
      const uint64_t before = backend.context.info().eager_conversions;
      const Tensor y = scope.keep(nchw_chain(repeats)(scope, &operand));
      CHECK(backend.context.info().eager_conversions - before == 1);
      CHECK(y.layout() == Layout{1, 3, 2, 0});

      const Steps steps = steps_of(backend, Mode::kOptimized, {x}, nchw_chain(repeats));
      CHECK_MESSAGE(steps.conversions == 2, steps.listing);
    }
  }
}

TEST_CASE("transposes around a convolution move nothing") {
  const Op op = [](Scope s, In in) {
    weft_conv_options options = weft::conv_options();
    options.data_format = WEFT_NCHW;
    const weft_tensor* nchw = weft_transpose(s, in[0], Layout{0, 3, 1, 2}.data(), 4);
    const weft_tensor* w = constant(s, Random(73).values(WEFT_F32, {3, 3, 4, 5}));
    return weft_transpose(s, weft_conv2d(s, nchw, w, nullptr, &options), Layout{0, 2, 3, 1}.data(),
                          4);
  };
  for (const Backend& backend : backends()) {
    const Steps steps =
        steps_of(backend, Mode::kOptimized, {Random(74).values(WEFT_F32, {1, 6, 7, 4})}, op);
    INFO(backend.name, "\n", steps.listing);
    CHECK(steps.kernels.size() == 1);
    CHECK(steps.conversions == 0);
  }
}

struct Atrous {
  List paddings;
  List crops;
  weft_padding padding;
  bool is_one_convolution;
};

TEST_CASE("space_to_batch, a convolution and batch_to_space become one dilated convolution") {
  Random random(75);
  const Data x = random.values(WEFT_F32, {2, 8, 9, 3});
  const Data w = random.values(WEFT_F32, {3, 3, 3, 4});
  const Data bias = random.values(WEFT_F32, {4});
  const List block = {2, 3};
  const std::vector<Atrous> forms = {
      {{0, 0, 0, 0}, {0, 0, 0, 0}, WEFT_PADDING_VALID, true},
      {{2, 2, 3, 3}, {0, 0, 0, 0}, WEFT_PADDING_VALID, true},
      {{1, 3, 1, 5}, {0, 1, 0, 2}, WEFT_PADDING_VALID, true},
      {{2, 2, 3, 3}, {1, 0, 2, 1}, WEFT_PADDING_VALID, true},
      // These may stay as they are.
      {{0, 0, 0, 0}, {1, 1, 1, 1}, WEFT_PADDING_VALID, false},
      {{1, 1, 0, 3}, {1, 1, 0, 3}, WEFT_PADDING_SAME, false},
  };
  for (const Atrous& form : forms) {
    const Op op = [&](Scope s, In in) {
      weft_conv_options options = weft::conv_options();
      options.padding = form.padding;
      const weft_tensor* tiles =
          weft_space_to_batch_nd(s, in[0], block.data(), form.paddings.data(), 2);
      const weft_tensor* y = weft_conv2d(s, tiles, constant(s, w), constant(s, bias), &options);
      return weft_batch_to_space_nd(s, y, block.data(), form.crops.data(), 2);
    };
    for (const Backend& backend : backends()) {
      const Steps steps = steps_of(backend, Mode::kOptimized, {x}, op);
      INFO(backend.name, ", ", text_of(form.paddings), text_of(form.crops), "\n", steps.listing);
      CHECK(steps_of(backend, Mode::kUnoptimized, {x}, op).kernels.size() > 1);
      if (!form.is_one_convolution) continue;
      CHECK(steps.kernels.size() + steps.conversions == 1);
      CHECK(steps.kernels.at(0).starts_with("conv"));
    }
  }
}

weft_tensor* random_batch_norm(Scope s, Random& random, const weft_tensor* x, int32_t axis) {
  const Shape channels = {weft_tensor_shape(x)[axis]};
  const weft_tensor* scale = constant(s, random.values(WEFT_F32, channels));
  const weft_tensor* bias = constant(s, random.values(WEFT_F32, channels));
  const weft_tensor* mean = constant(s, random.values(WEFT_F32, channels));
  const weft_tensor* variance = constant(s, random.values(WEFT_F32, channels, 0.5, 2));
  return weft_batch_norm(s, x, scale, bias, mean, variance, axis, 1e-3F);
}

TEST_CASE("convolution, batch norm, a residual and relu become one step") {
  const Op block = [](Scope s, In in) {
    Random random(76);
    weft_conv_options options = weft::conv_options();
    options.padding = WEFT_PADDING_SAME;
    const weft_tensor* w = constant(s, random.values(WEFT_F32, {3, 3, 5, 5}));
    const weft_tensor* y =
        random_batch_norm(s, random, weft_conv2d(s, in[0], w, nullptr, &options), 3);
    return weft_unary(s, WEFT_RELU, weft_binary(s, WEFT_ADD, in[0], y));
  };
  const Data x = Random(77).values(WEFT_F32, {2, 6, 7, 5});
  for (const Backend& backend : backends()) {
    const Steps steps = steps_of(backend, Mode::kOptimized, {x}, block);
    INFO(backend.name, "\n", steps.listing);
    CHECK(steps.kernels.size() + steps.conversions == 1);
    CHECK(steps_of(backend, Mode::kUnoptimized, {x}, block).kernels.size() >= 4);
  }
}

// Grows a graph of rank-4 values. All of its ops are continuous, so that rounding stays small, and
// it draws the same numbers whether the inputs hold data or are symbolic.
class RandomGraph {
 public:
  RandomGraph(Scope scope, const std::vector<Tensor>& inputs, uint64_t seed)
      : s_(scope), random_(seed), values_(inputs.begin(), inputs.end()) {}

  // The last value and some others, which may be inputs or repeat.
  std::vector<weft_tensor*> grow() {
    for (int64_t left = random_.integer(3, 14); left > 0; --left) {
      weft_tensor* x = random_.integer(0, 3) > 0 ? values_.back() : random_.pick(values_);
      shape_.assign(weft_tensor_shape(x), weft_tensor_shape(x) + 4);
      axis_ = random_.pick<int32_t>({0, 1, 1, 2, 3, 3});
      const auto step = random_.pick<weft_tensor* (RandomGraph::*)(weft_tensor*)>(
          {&RandomGraph::convolve, &RandomGraph::convolve, &RandomGraph::pool,
           &RandomGraph::activate, &RandomGraph::activate, &RandomGraph::combine,
           &RandomGraph::combine, &RandomGraph::combine, &RandomGraph::view, &RandomGraph::view,
           &RandomGraph::enlarge, &RandomGraph::along_axis, &RandomGraph::multiply});
      weft_tensor* y = (this->*step)(x);
      weft::check(weft_scope_error(s_));
      if (weft_tensor_element_count(y) <= 4000) values_.push_back(y);
    }
    std::vector<weft_tensor*> outputs = {values_.back()};
    while (random_.integer(0, 2) == 0) outputs.push_back(random_.pick(values_));
    return outputs;
  }

 private:
  weft_tensor* weights(const Shape& shape, int64_t terms = 1) {
    const double bound = 1.5 / std::sqrt(static_cast<double>(terms));
    return constant(s_, random_.values(WEFT_F32, shape, -bound, bound));
  }

  weft_tensor* convolve(weft_tensor* x) {
    weft_conv_options options = weft::conv_options();
    options.data_format = axis_ <= 1 ? WEFT_NCHW : WEFT_NHWC;
    const bool roomy = std::min({shape_[1], shape_[2], shape_[3]}) >= 3;
    options.padding = roomy && random_.coin() ? WEFT_PADDING_VALID : WEFT_PADDING_SAME;
    options.strides[0] = random_.pick<int64_t>({1, 1, 1, 2});
    const int64_t channels = shape_[axis_ <= 1 ? 1 : 3];
    options.groups = random_.integer(0, 3) == 0 ? channels : 1;
    const int64_t outputs =
        options.groups > 1 || random_.coin() ? channels : random_.integer(1, 18);
    const int64_t side = random_.pick<int64_t>({1, 3});
    const int64_t depth = channels / options.groups;
    const weft_tensor* w = weights({side, side, depth, outputs}, side * side * depth);
    if (outputs == channels && options.padding == WEFT_PADDING_SAME && options.strides[0] == 1 &&
        random_.integer(0, 3) == 0) {
      return weft_conv2d_backprop_input(s_, x, w, shape_.data(), &options);
    }
    return weft_conv2d(s_, x, w, random_.coin() ? weights({outputs}) : nullptr, &options);
  }

  weft_tensor* pool(weft_tensor* x) {
    weft_pool_options options = weft::pool_options();
    options.data_format = axis_ <= 1 ? WEFT_NCHW : WEFT_NHWC;
    options.padding = WEFT_PADDING_SAME;
    options.window[0] = random_.integer(1, 3);
    options.window[1] = 2;
    options.strides[1] = random_.integer(1, 2);
    options.count_include_pad = random_.coin() ? 1 : 0;
    return (random_.coin() ? weft_max_pool : weft_avg_pool)(s_, x, &options);
  }

  weft_tensor* activate(weft_tensor* x) {
    switch (random_.integer(0, 7)) {
      case 0:
        return weft_clamp(s_, x, weft_scalar(s_, WEFT_F32, -0.25), weft_scalar(s_, WEFT_F32, 1));
      case 1: return weft_leaky_relu(s_, x, 0.125F);
      case 2: return weft_hard_sigmoid(s_, x, 1.0F / 6, 0.5F);
      case 3: return weft_binary(s_, WEFT_MUL, x, weft_unary(s_, WEFT_SIGMOID, x));
      case 4: {
        const weft_tensor* low = weft_binary(s_, WEFT_LESS, x, weft_scalar(s_, WEFT_F32, 0));
        return weft_where(s_, low, weft_unary(s_, WEFT_TANH, x), x);
      }
      default:
        return weft_unary(s_,
                          random_.pick<weft_unary_op>(
                              {WEFT_RELU, WEFT_RELU, WEFT_NEG, WEFT_GELU, WEFT_HARD_SWISH}),
                          x);
    }
  }

  // With an earlier value that broadcasts to x, or with a constant along one axis or none.
  weft_tensor* combine(weft_tensor* x) {
    std::vector<weft_tensor*> others;
    for (weft_tensor* value : values_) {
      const auto fits = [](int64_t own, int64_t extent) { return own == extent || own == 1; };
      const int64_t* extents = weft_tensor_shape(value);
      if (std::equal(extents, extents + 4, shape_.begin(), fits)) others.push_back(value);
    }
    Shape along(4 - axis_, 1);
    along[0] = shape_[axis_];
    weft_tensor* other =
        random_.coin() ? random_.pick(others) : weights(random_.pick<Shape>({along, along, {}}));
    if (random_.coin()) std::swap(x, other);
    const auto op =
        random_.pick<weft_binary_op>({WEFT_ADD, WEFT_ADD, WEFT_SUB, WEFT_MUL, WEFT_MAXIMUM});
    return weft_binary(s_, op, x, other);
  }

  weft_tensor* view(weft_tensor* x) {
    const Layout order = random_.permutation(4);
    const List reordered = {shape_[order[0]], shape_[order[1]], shape_[order[2]], shape_[order[3]]};
    const int64_t start = shape_[axis_] / 3;
    const int64_t step = random_.pick<int64_t>({1, 2, -1});
    const int64_t stop = step > 0 ? INT64_MAX : INT64_MIN;
    switch (random_.integer(0, 5)) {
      case 0: return weft_reshape(s_, x, reordered.data(), 4);
      case 1: return weft_flip(s_, x, order.data(), 2);
      case 2: return weft_slice(s_, x, &axis_, &start, &stop, &step, 1);
      case 3: return weft_relayout(s_, x, order.data(), 4);
      default: return weft_transpose(s_, x, order.data(), 4);
    }
  }

  weft_tensor* enlarge(weft_tensor* x) {
    List paddings(8);
    paddings[2 * axis_] = random_.integer(shape_[axis_] > 1 ? -1 : 0, 1);
    paddings[2 * axis_ + 1] = 1;
    Shape doubled = shape_;
    doubled[axis_] *= 2;
    switch (random_.integer(0, 6)) {
      case 0: return weft_pad(s_, x, paddings.data(), 4, WEFT_PAD_EDGE, nullptr);
      case 1: return weft_pad(s_, x, paddings.data(), 4, WEFT_PAD_CONSTANT, weights({}));
      case 2: return weft_resize(s_, x, doubled.data(), 4, nullptr);
      case 3: return weft_gather(s_, x, constant(s_, {WEFT_I32, {3}, {-1, 0, -1}}), axis_);
      case 4: return weft_pad(s_, x, paddings.data(), 4, WEFT_PAD_CONSTANT, nullptr);
      default: {
        weft_tensor* const parts[] = {x, activate(x)};
        return weft_concat(s_, parts, 2, axis_);
      }
    }
  }

  weft_tensor* along_axis(weft_tensor* x) {
    weft_lrn_options lrn = weft::lrn_options();
    lrn.axis = axis_;
    switch (random_.integer(0, 5)) {
      case 0: return weft_softmax(s_, x, axis_);
      case 1: return weft_lrn(s_, x, &lrn);
      case 2: return weft_reduce(s_, WEFT_REDUCE_MEAN, x, random_.permutation(4).data(), 2, 1);
      case 3: return weft_reduce(s_, WEFT_REDUCE_MAX, x, &axis_, 1, 1);
      default: return random_batch_norm(s_, random_, x, axis_);
    }
  }

  weft_tensor* multiply(weft_tensor* x) {
    const int64_t extent = random_.integer(1, 9);
    switch (random_.integer(0, 3)) {
      case 0: return weft_matmul(s_, weights({extent, shape_[2]}, shape_[2]), x);
      case 1: {
        const weft_tensor* turned = weft_transpose(s_, x, Layout{0, 1, 3, 2}.data(), 4);
        const weft_tensor* terms = weft_scalar(s_, WEFT_F32, static_cast<double>(shape_[3]));
        return weft_binary(s_, WEFT_DIV, weft_matmul(s_, x, turned), terms);
      }
      default: return weft_matmul(s_, x, weights({shape_[3], extent}, shape_[3]));
    }
  }

  Scope s_;
  Random random_;
  std::vector<weft_tensor*> values_;
  Shape shape_;  // of the operand of the step being added
  int32_t axis_ = 0;
};

// Runs the graph of `seed` eagerly on the first back end, and compiled both ways on each.
void check_random_graph(uint64_t seed) {
  CAPTURE(seed);
  Random random(seed);
  const Shape shape = {random.integer(1, 2), random.integer(1, 9), random.integer(1, 7),
                       random.integer(1, 18)};
  const std::vector<Data> inputs = {random.values(WEFT_F32, shape), random.values(WEFT_F32, shape)};
  std::vector<Data> want;
  const weft::Scope eager(backends()[0].context);
  const std::vector<Tensor> operands = upload_all(backends()[0].context, inputs);
  for (weft_tensor* y : RandomGraph(eager, operands, seed).grow()) want.push_back(download(y));

  for (const Backend& backend : backends()) {
    weft::Scope scope(backend.context);
    const std::vector<Tensor> symbols = {scope.input("a", WEFT_F32, shape),
                                         scope.input("b", WEFT_F32, shape)};
    std::vector<Tensor> outputs;
    for (weft_tensor* y : RandomGraph(scope, symbols, seed).grow())
      outputs.push_back(scope.keep(y));
    weft_model_options options = weft::model_options();
    for (options.optimize = 0; options.optimize < 2; ++options.optimize) {
      weft::Session session(weft::Model::compile(scope, outputs, {}, options));
      const std::vector<Tensor> got =
          session.run({upload(backend.context, inputs[0], Placement::kGuarded),
                       upload(backend.context, inputs[1], Placement::kAnyLayout, seed)});
      for (size_t i = 0; i < want.size(); ++i) {
        const std::string failure = mismatch(download(got[i]), want[i], {1e-4, 1e-4, false});
        CHECK_MESSAGE(failure.empty(), backend.name, ", optimize ", options.optimize, ", output ",
                      i, " ", failure, "\n", session.describe());
      }
    }
  }
}

TEST_CASE("random graphs give the same results eager, optimised and unoptimised") {
  for (uint64_t seed = 0; seed < 150; ++seed) check_random_graph(seed);
}

TEST_CASE("many more random graphs" * doctest::test_suite("slow")) {
  for (uint64_t seed = 150; seed < 3000; ++seed) check_random_graph(seed);
}

}  // namespace
}  // namespace weft_test
