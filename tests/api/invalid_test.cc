// Every invalid argument of an op gives an error that names the op and the values, whether the call
// runs or is recorded, and leaves the scope usable.
#include "tests/api/fixture.h"

namespace weft_test {
namespace {

using List = std::vector<int64_t>;
using Words = std::vector<std::string>;

Data zeros(Shape shape, weft_dtype dtype = WEFT_F32) { return {dtype, std::move(shape)}; }

void check_invalid(const Words& words, const std::vector<Data>& inputs, const Op& op,
                   weft_status code = WEFT_ERROR_INVALID_ARGUMENT) {
  const weft::Context& context = backends()[0].context;
  check_throws([&] { compile(context, Mode::kOptimized, inputs, op); }, words, code);

  std::vector<weft::Tensor> tensors;
  for (const Data& input : inputs) tensors.push_back(upload(context, input));
  const std::vector<weft_tensor*> in(tensors.begin(), tensors.end());
  weft::Scope scope(context);
  CHECK(op(scope, in.data()) == nullptr);
  CHECK(weft_scalar(scope, WEFT_F32, 1) == nullptr);
  check_error(weft_scope_error(scope), words, code);
  scope.reset();
  CHECK(scope.keep(weft_unary(scope, WEFT_NEG, weft_scalar(scope, WEFT_I32, 1))).to_string() ==
        "i32[] -1");
}

Op pad(const List& paddings, weft_pad_mode mode, bool has_fill = false) {
  return [=](Scope s, In in) {
    return weft_pad(s, in[0], paddings.data(), paddings.size() / 2, mode,
                    has_fill ? in[1] : nullptr);
  };
}

Op blocks(decltype(weft_space_to_batch_nd) op, const List& block, const List& borders) {
  return [=](Scope s, In in) { return op(s, in[0], block.data(), borders.data(), block.size()); };
}

Op with_axes(decltype(weft_flip) op, const Layout& axes) {
  return [=](Scope s, In in) { return op(s, in[0], axes.data(), axes.size()); };
}

Op with_shape(decltype(weft_reshape) op, const List& shape) {
  return [=](Scope s, In in) { return op(s, in[0], shape.data(), shape.size()); };
}

Op slice(int32_t axis, int64_t start, int64_t stop, int64_t step) {
  return [=](Scope s, In in) { return weft_slice(s, in[0], &axis, &start, &stop, &step, 1); };
}

Op binary(weft_binary_op op) {
  return [=](Scope s, In in) { return weft_binary(s, op, in[0], in[1]); };
}

Op unary(weft_unary_op op) {
  return [=](Scope s, In in) { return weft_unary(s, op, in[0]); };
}

Op resize(const List& shape, const weft_resize_options& options = weft::resize_options()) {
  return
      [=](Scope s, In in) { return weft_resize(s, in[0], shape.data(), shape.size(), &options); };
}

// The default options, after `change`.
Op conv(const std::function<void(weft_conv_options&)>& change, bool has_bias = false) {
  weft_conv_options options = weft::conv_options();
  if (change) change(options);
  return [=](Scope s, In in) {
    return weft_conv2d(s, in[0], in[1], has_bias ? in[2] : nullptr, &options);
  };
}

weft_pool_options two_by_two() {
  weft_pool_options options = weft::pool_options();
  options.window[0] = 2;
  options.window[1] = 2;
  return options;
}

Op pool(const std::function<void(weft_pool_options&)>& change,
        decltype(weft_max_pool) op = weft_max_pool) {
  weft_pool_options options = two_by_two();
  if (change) change(options);
  return [=](Scope s, In in) { return op(s, in[0], &options); };
}

Op lrn(const std::function<void(weft_lrn_options&)>& change) {
  weft_lrn_options options = weft::lrn_options();
  if (change) change(options);
  return [=](Scope s, In in) { return weft_lrn(s, in[0], &options); };
}

TEST_CASE("invalid: pad") {
  const Data x = zeros({3});
  check_invalid({"pad", "2", "[3]"}, {x}, pad({1, 1, 1, 1}, WEFT_PAD_CONSTANT));
  check_invalid({"pad", "-2", "3"}, {x}, pad({-2, -2}, WEFT_PAD_CONSTANT));
  check_invalid({"pad", "3", "2"}, {x}, pad({0, 3}, WEFT_PAD_REFLECT));
  check_invalid({"pad", "4", "3"}, {x}, pad({4, 0}, WEFT_PAD_SYMMETRIC));
  check_invalid({"pad", "2", "1"}, {x}, pad({-1, 2}, WEFT_PAD_REFLECT));
  for (weft_pad_mode mode = WEFT_PAD_REFLECT; mode <= WEFT_PAD_WRAP; ++mode) {
    check_invalid({"pad", "4"}, {x}, pad({-4, 2}, mode));
    check_invalid({"pad"}, {x}, pad({-3, 1}, mode));
    check_invalid({"pad"}, {zeros({0})}, pad({1, 0}, mode));
  }
  check_invalid({"pad", "mode", "5"}, {x}, pad({1, 1}, 5));
  check_invalid({"pad", "f32", "i32"}, {x, zeros({}, WEFT_I32)}, pad({1, 1}, 0, true));
  check_invalid({"pad", "[2]"}, {x, zeros({2})}, pad({1, 1}, 0, true));
}

TEST_CASE("invalid: the block ops") {
  const Data x = zeros({4, 6});
  for (const auto op : {weft_space_to_batch_nd, weft_batch_to_space_nd}) {
    const std::string name = op == weft_space_to_batch_nd ? "space_to_batch" : "batch_to_space";
    check_invalid({name, "[4,6]"}, {x}, blocks(op, {1, 1}, {0, 0, 0, 0}));
    check_invalid({name}, {x}, blocks(op, {}, {}));
    check_invalid({name, "0"}, {x}, blocks(op, {0}, {0, 0}));
    check_invalid({name, "-1"}, {x}, blocks(op, {-1}, {0, 0}));
    check_invalid({name, "65536"}, {x}, blocks(op, {65536}, {0, 0}));
    check_invalid({name, "-2"}, {x}, blocks(op, {2}, {-2, 0}));
    check_invalid({name, "-4"}, {x}, blocks(op, {2}, {0, -4}));
  }
  check_invalid({"space_to_batch", "7", "2"}, {x}, blocks(weft_space_to_batch_nd, {2}, {1, 0}));
  check_invalid({"batch_to_space", "4", "3"}, {x}, blocks(weft_batch_to_space_nd, {3}, {0, 0}));
  check_invalid({"batch_to_space", "12"}, {x}, blocks(weft_batch_to_space_nd, {2}, {7, 6}));
}

TEST_CASE("invalid: axes, shapes and indices") {
  const Data x = zeros({2, 3});
  check_invalid({"flip", "1"}, {x}, with_axes(weft_flip, {1, -1}));
  check_invalid({"flip", "2"}, {x}, with_axes(weft_flip, {2}));
  check_invalid({"flip", "-3"}, {x}, with_axes(weft_flip, {-3}));
  check_invalid({"flip", "-2147483648"}, {x}, with_axes(weft_flip, {INT32_MIN}));
  check_invalid({"transpose", "[0,0]"}, {x}, with_axes(weft_transpose, {0, 0}));
  check_invalid({"transpose", "[0]"}, {x}, with_axes(weft_transpose, {0}));
  check_invalid({"relayout", "[1,2]"}, {x}, with_axes(weft_relayout, {1, 2}));
  check_invalid({"reshape", "[2,3]", "[7]"}, {x}, with_shape(weft_reshape, {7}));
  check_invalid({"reshape", "[4,-1]"}, {x}, with_shape(weft_reshape, {4, -1}));
  check_invalid({"reshape", "[-1,-1]"}, {x}, with_shape(weft_reshape, {-1, -1}));
  check_invalid({"reshape", "-3"}, {x}, with_shape(weft_reshape, {-3, -2}));
  check_invalid({"reshape", "[0,-1]"}, {zeros({0})}, with_shape(weft_reshape, {0, -1}));
  check_invalid({"reshape"}, {x}, with_shape(weft_reshape, {6, 1, WEFT_DIM_KEEP}));
  check_invalid({"reshape", "9"}, {x}, with_shape(weft_reshape, List(9, 1)), WEFT_ERROR_LIMIT);
  check_invalid({"broadcast", "[2,3]", "[4,3]"}, {x}, with_shape(weft_broadcast, {4, 3}));
  check_invalid({"broadcast", "[2,3]", "[3]"}, {x}, with_shape(weft_broadcast, {3}));
  check_invalid({"broadcast", "-1"}, {x}, with_shape(weft_broadcast, {-1, 2, 3}));
  check_invalid({"slice", "step"}, {x}, slice(0, 0, 1, 0));
  check_invalid({"slice", "2"}, {x}, slice(2, 0, 1, 1));
  check_invalid({"resize", "[2,3]"}, {x}, resize({4}));
  check_invalid({"resize", "-5"}, {x}, resize({2, -5}));
  check_invalid({"resize"}, {zeros({0})}, resize({2}));

  const Op concat = [](Scope s, In in) { return weft_concat(s, in, 2, 1); };
  check_invalid({"concat", "[2,3]", "[3,3]"}, {x, zeros({3, 3})}, concat);
  check_invalid({"concat", "[2,3]", "[2]"}, {x, zeros({2})}, concat);
  check_invalid({"concat", "f32", "u8"}, {x, zeros({2, 3}, WEFT_U8)}, concat);
  check_invalid({"concat"}, {x}, [](Scope s, In in) { return weft_concat(s, in, 0, 0); });

  const Op gather = [](Scope s, In in) { return weft_gather(s, in[0], in[1], 1); };
  check_invalid({"gather", "f32"}, {x, zeros({1})}, gather);
  for (const Backend& backend : backends()) {
    for (const Mode mode : kModes) {
      for (const int64_t index : {int64_t{3}, int64_t{-4}, int64_t{1} << 32, INT64_MIN}) {
        INFO(backend.name, ", ", name_of(mode));
        const Data indices(WEFT_I64, {2}, {0, static_cast<double>(index)});
        check_throws([&] { run(backend.context, mode, {x, indices}, gather); },
                     {"gather", std::to_string(index)});
      }
    }
  }
}

TEST_CASE("invalid: elementwise ops, reductions and products") {
  const Data x = zeros({2, 3});
  const Data integers = zeros({2, 3}, WEFT_I32);
  const Data flags = zeros({2, 3}, WEFT_BOOL);
  check_invalid({"add", "[2]", "[3]"}, {zeros({2}), zeros({3})}, binary(WEFT_ADD));
  check_invalid({"less", "[0]", "[2,3]"}, {zeros({0}), x}, binary(WEFT_LESS));
  check_invalid({"mul", "f32", "i32"}, {x, integers}, binary(WEFT_MUL));
  check_invalid({"atan2", "i32"}, {integers, integers}, binary(WEFT_ATAN2));
  check_invalid({"prelu", "i32"}, {integers, integers}, binary(WEFT_PRELU));
  check_invalid({"add", "bool"}, {flags, flags}, binary(WEFT_ADD));
  check_invalid({"xor", "f32"}, {x, x}, binary(WEFT_XOR));
  check_invalid({"shift_left", "bool"}, {flags, flags}, binary(WEFT_SHIFT_LEFT));
  check_invalid({"exp", "i32"}, {integers}, unary(WEFT_EXP));
  check_invalid({"not", "f32"}, {x}, unary(WEFT_NOT));
  for (const int32_t op : {0, -1, 38, 100, 126, 256 + WEFT_NEG, 256 + WEFT_ADD, INT32_MAX}) {
    check_invalid({"unary", std::to_string(op)}, {x}, unary(op));
    check_invalid({"binary", std::to_string(op)}, {x, x}, binary(op));
  }
  check_invalid({"unary", "101"}, {x}, unary(WEFT_ADD));
  check_invalid({"binary", "4"}, {x, x}, binary(WEFT_RELU));
  check_invalid({"cast", "99"}, {x}, [](Scope s, In in) { return weft_cast(s, in[0], 99); });
  const Op where = [](Scope s, In in) { return weft_where(s, in[0], in[1], in[2]); };
  check_invalid({"where", "f32"}, {x, x, x}, where);
  check_invalid({"where", "f32", "i32"}, {flags, x, integers}, where);
  check_invalid({"clamp", "f32", "i32"}, {x, integers},
                [](Scope s, In in) { return weft_clamp(s, in[0], in[1], nullptr); });

  const auto reduce = [](weft_reduce_op op, const Layout& axes) -> Op {
    return [=](Scope s, In in) { return weft_reduce(s, op, in[0], axes.data(), axes.size(), 0); };
  };
  const auto arg_reduce = [](weft_reduce_op op) -> Op {
    return [=](Scope s, In in) { return weft_arg_reduce(s, op, in[0], 0, 0); };
  };
  check_invalid({"reduce", "2"}, {x}, reduce(WEFT_REDUCE_SUM, {2}));
  check_invalid({"reduce", "0"}, {x}, reduce(WEFT_REDUCE_SUM, {0, -2}));
  check_invalid({"reduce", "6"}, {x}, reduce(6, {0}));
  check_invalid({"reduce", "bool"}, {flags}, reduce(WEFT_REDUCE_MEAN, {0}));
  check_invalid({"arg_reduce"}, {x}, arg_reduce(WEFT_REDUCE_SUM));
  check_invalid({"arg_reduce", "[0,2]"}, {zeros({0, 2})}, arg_reduce(WEFT_REDUCE_MAX));
  const Op softmax = [](Scope s, In in) { return weft_softmax(s, in[0], 0); };
  check_invalid({"softmax", "i32"}, {integers}, softmax);
  check_invalid({"softmax", "0"}, {zeros({})}, softmax);

  const Op matmul = [](Scope s, In in) { return weft_matmul(s, in[0], in[1]); };
  check_invalid({"matmul", "[2,3]", "[4,2]"}, {x, zeros({4, 2})}, matmul);
  check_invalid({"matmul", "[]"}, {x, zeros({})}, matmul);
  check_invalid({"matmul", "[2,1,1]", "[3,1,1]"}, {zeros({2, 1, 1}), zeros({3, 1, 1})}, matmul);
  check_invalid({"matmul", "f32", "f64"}, {x, zeros({3}, WEFT_F64)}, matmul);
  check_invalid({"batch_norm", "[2]", "[3]"}, {x, zeros({3}), zeros({2})}, [](Scope s, In in) {
    return weft_batch_norm(s, in[0], in[1], in[1], in[2], in[1], 1, 0);
  });
}

TEST_CASE("invalid: lrn") {
  const Data x = zeros({2, 3});
  check_invalid({"lrn", "0"}, {zeros({})}, lrn({}));
  check_invalid({"lrn", "i32"}, {zeros({3}, WEFT_I32)}, lrn({}));
  check_invalid({"lrn", "2"}, {x}, lrn([](auto& o) { o.axis = 2; }));
  check_invalid({"lrn", "-1"}, {x}, lrn([](auto& o) { o.below = -1; }));
  check_invalid({"lrn", "-7"}, {x}, lrn([](auto& o) { o.above = -7; }));
  for (const int64_t size : {int64_t{0}, int64_t{-1}, INT64_MIN}) {
    check_invalid({"lrn"}, {x},
                  lrn([&](auto& o) { weft_lrn_options_init_onnx(&o, sizeof o, size, 1); }));
  }
  const Op grad = [](Scope s, In in) { return weft_lrn_grad(s, in[0], in[1], in[2], nullptr); };
  check_invalid({"lrn_grad", "[2,3]", "[3,2]"}, {x, zeros({3, 2}), x}, grad);
  check_invalid({"lrn_grad", "[2,3]", "[3]"}, {x, x, zeros({3})}, grad);
  check_invalid({"lrn_grad", "f32", "f64"}, {x, x, zeros({2, 3}, WEFT_F64)}, grad);
}

TEST_CASE("invalid: conv2d and its gradients") {
  const Data x = zeros({1, 5, 5, 6});
  const Data w = zeros({3, 3, 6, 4});
  check_invalid({"conv2d", "[5,5,6]"}, {zeros({5, 5, 6}), w}, conv({}));
  check_invalid({"conv2d", "[3,6,4]"}, {x, zeros({3, 6, 4})}, conv({}));
  check_invalid({"conv2d", "16", "6"}, {x, zeros({3, 3, 16, 4})}, conv({}));
  check_invalid({"conv2d", "0"}, {x, zeros({0, 3, 6, 4})}, conv({}));
  check_invalid({"conv2d", "7", "5"}, {x, zeros({7, 3, 6, 4})}, conv({}));
  check_invalid({"conv2d", "f32", "f16"}, {x, zeros(w.shape, WEFT_F16)}, conv({}));
  check_invalid({"conv2d", "u8"}, {zeros(x.shape, WEFT_U8), zeros(w.shape, WEFT_U8)}, conv({}));
  check_invalid({"conv2d", "bias", "[5]"}, {x, w, zeros({5})}, conv({}, true));
  check_invalid({"conv2d", "bias", "[1,4]"}, {x, w, zeros({1, 4})}, conv({}, true));
  check_invalid({"conv2d", "f32", "f64"}, {x, w, zeros({4}, WEFT_F64)}, conv({}, true));
  check_invalid({"conv2d", "group", "0"}, {x, w}, conv([](auto& o) { o.groups = 0; }));
  check_invalid({"conv2d", "4", "6"}, {x, zeros({3, 3, 1, 4})},
                conv([](auto& o) { o.groups = 4; }));
  check_invalid({"conv2d", "3", "4"}, {x, zeros({3, 3, 2, 4})},
                conv([](auto& o) { o.groups = 3; }));
  check_invalid({"conv2d", "stride", "0"}, {x, w}, conv([](auto& o) { o.strides[1] = 0; }));
  check_invalid({"conv2d", "dilation", "-1"}, {x, w}, conv([](auto& o) { o.dilations[0] = -1; }));
  check_invalid({"conv2d", "7", "5"}, {x, w}, conv([](auto& o) { o.dilations[1] = 3; }));
  check_invalid({"conv2d", "pad"}, {x, w}, conv([](auto& o) { o.pads[2] = 1; }));
  check_invalid({"conv2d", "-1"}, {x, w}, conv([](auto& o) {
                  o.padding = WEFT_PADDING_EXPLICIT;
                  o.pads[3] = -1;
                }));
  check_invalid({"conv2d", "padding", "4"}, {x, w}, conv([](auto& o) { o.padding = 4; }));
  check_invalid({"conv2d", "data_format", "2"}, {x, w}, conv([](auto& o) { o.data_format = 2; }));
  check_invalid({"conv2d", "filter_format"}, {x, w}, conv([](auto& o) { o.filter_format = -1; }));
  check_invalid({"conv2d", "5", "6"}, {x, zeros({3, 3, 5, 1})},
                conv([](auto& o) { o.filter_format = WEFT_HWCM; }));

  const auto backprop = [](decltype(weft_conv2d_backprop_input) op, const List& shape) -> Op {
    return [=](Scope s, In in) { return op(s, in[0], in[1], shape.data(), nullptr); };
  };
  const Data dy = zeros({1, 3, 3, 4});
  const Data wrong_dy = zeros({1, 3, 2, 4});
  check_invalid({"backprop_input", "[1,3,2,4]", "[1,3,3,4]"}, {wrong_dy, w},
                backprop(weft_conv2d_backprop_input, x.shape));
  check_invalid({"backprop_input", "-5"}, {dy, w},
                backprop(weft_conv2d_backprop_input, {1, -5, 5, 6}));
  check_invalid({"backprop_filter", "[1,3,2,4]", "[1,3,3,4]"}, {x, wrong_dy},
                backprop(weft_conv2d_backprop_filter, w.shape));
  check_invalid({"backprop_filter", "7", "6"}, {x, dy},
                backprop(weft_conv2d_backprop_filter, {3, 3, 7, 4}));
  check_invalid({"backprop_bias", "[3]"}, {zeros({3})},
                [](Scope s, In in) { return weft_conv2d_backprop_bias(s, in[0], nullptr); });
}

TEST_CASE("invalid: pools and their gradients") {
  const Data x = zeros({1, 4, 4, 2});
  for (const auto op : {weft_max_pool, weft_avg_pool}) {
    const std::string name = op == weft_max_pool ? "max_pool" : "avg_pool";
    check_invalid({name, "[4,4]"}, {zeros({4, 4})}, pool({}, op));
    check_invalid({name}, {x}, [&](Scope s, In in) { return op(s, in[0], nullptr); });
    check_invalid({name, "5", "4"}, {x}, pool([](auto& o) { o.window[0] = 5; }, op));
    check_invalid({name, "-2"}, {x}, pool([](auto& o) { o.window[1] = -2; }, op));
    check_invalid({name, "stride", "0"}, {x}, pool([](auto& o) { o.strides[0] = 0; }, op));
    const auto only_padding = [](weft_pool_options& o) {
      o.padding = WEFT_PADDING_EXPLICIT;
      o.count_include_pad = 1;
      o.pads[0] = 2;
    };
    check_invalid({name, "window"}, {x}, pool(only_padding, op));
    const auto steps_over_the_image = [](weft_pool_options& o) {
      o.padding = WEFT_PADDING_EXPLICIT;
      o.dilations[1] = 5;
      o.pads[2] = 2;
      o.pads[3] = 2;
    };
    check_invalid({name, "window"}, {x}, pool(steps_over_the_image, op));
  }
  check_invalid({"avg_pool", "i32"}, {zeros(x.shape, WEFT_I32)}, pool({}, weft_avg_pool));
  const weft_pool_options options = two_by_two();
  check_invalid({"max_pool_grad", "[1,4,4,2]", "[1,3,3,2]"}, {x, x},
                [&](Scope s, In in) { return weft_max_pool_grad(s, in[0], in[1], &options); });
  check_invalid({"avg_pool_grad", "[1,4,4,2]", "[1,3,3,2]"}, {x}, [&](Scope s, In in) {
    return weft_avg_pool_grad(s, in[0], x.shape.data(), &options);
  });
}

// An op with one int64 argument left open.
struct Knob {
  const char* name;
  std::function<Op(int64_t)> make;
};

// Where a huge value is valid, it has the effect of any other beyond the operand's extents.
std::vector<Knob> knobs() {
  const auto on_axis_1 = [](int64_t before, int64_t after, weft_pad_mode mode) {
    return pad({0, 0, before, after, 0, 0, 0, 0}, mode);
  };
  const auto padded = [](auto& options, int64_t before, int64_t stride) {
    options.padding = WEFT_PADDING_EXPLICIT;
    options.pads[0] = before;
    options.strides[0] = stride;
  };
  const auto same = [](auto& options) -> auto& {
    options.padding = WEFT_PADDING_SAME;
    return options;
  };
  using V = int64_t;
  return {
      {"pad before", [=](V v) { return on_axis_1(v, 0, WEFT_PAD_CONSTANT); }},
      {"pad both", [=](V v) { return on_axis_1(v, v, WEFT_PAD_CONSTANT); }},
      {"pad and crop", [=](V v) { return on_axis_1(v, ~v, WEFT_PAD_CONSTANT); }},
      {"wrap", [=](V v) { return on_axis_1(v, v, WEFT_PAD_WRAP); }},
      {"reflect", [=](V v) { return on_axis_1(v, ~v, WEFT_PAD_REFLECT); }},
      {"block", [](V v) { return blocks(weft_space_to_batch_nd, {v, v}, {0, 0, 0, 0}); }},
      {"block pads", [](V v) { return blocks(weft_space_to_batch_nd, {2}, {v, v}); }},
      {"unblock", [](V v) { return blocks(weft_batch_to_space_nd, {v, v}, {0, 0, 0, 0}); }},
      {"crops", [](V v) { return blocks(weft_batch_to_space_nd, {2}, {v, v}); }},
      {"reshape", [](V v) { return with_shape(weft_reshape, {v, v, WEFT_DIM_INFER}); }},
      {"broadcast", [](V v) { return with_shape(weft_broadcast, {v, v, 2, 4, 4, 2}); }},
      {"resize", [](V v) { return resize({2, v, 4, 2}); }},
      {"slice start", [](V v) { return slice(1, v, 2, 1); }},
      {"slice stop", [](V v) { return slice(1, 2, v, -1); }},
      {"slice step", [](V v) { return slice(1, 1, v, v); }},
      {"lrn reach", [](V v) { return lrn([=](auto& o) { o.below = o.above = v; }); }},
      {"groups", [](V v) { return conv([=](auto& o) { o.groups = v; }); }},
      {"conv stride", [=](V v) { return conv([=](auto& o) { same(o).strides[0] = v; }); }},
      {"conv dilation", [=](V v) { return conv([=](auto& o) { same(o).dilations[1] = v; }); }},
      {"conv pad", [=](V v) { return conv([=](auto& o) { padded(o, v, 1); }); }},
      {"conv pad and stride", [=](V v) { return conv([=](auto& o) { padded(o, v, v); }); }},
      {"pool window", [=](V v) { return pool([=](auto& o) { same(o).window[0] = v; }); }},
      {"pool stride", [](V v) { return pool([=](auto& o) { o.strides[1] = v; }); }},
      {"pool dilation", [=](V v) { return pool([=](auto& o) { same(o).dilations[0] = v; }); }},
      {"pool pad", [=](V v) { return pool([=](auto& o) { padded(o, v, 1); }); }},
  };
}

TEST_CASE("a huge argument gives the right result or an error") {
  Random random(51);
  const std::vector<Data> inputs = {random.values(WEFT_F32, {2, 4, 4, 2}),
                                    random.values(WEFT_F32, {3, 3, 2, 2})};
  for (const Backend& backend : backends()) {
    weft_context_options options = backend.options;
    options.memory_limit_bytes = 16 << 20;
    const weft::Context context = weft::Context::create(options);
    for (const Knob& knob : knobs()) {
      for (const int64_t value : {INT64_MIN, INT64_MIN + 1, -(int64_t{1} << 32), int64_t{INT32_MAX},
                                  int64_t{1} << 32, int64_t{1} << 62, INT64_MAX - 1, INT64_MAX}) {
        for (const Mode mode : {Mode::kEager, Mode::kConstants}) {
          INFO(backend.name, ", ", name_of(mode), ": ", std::string(knob.name), " = ", value);
          Data got;
          try {
            got = run(context, mode, inputs, knob.make(value));
          } catch (const weft::Error& error) {
            CHECK_MESSAGE(error.code() != WEFT_ERROR_INTERNAL, std::string(error.what()));
            continue;
          }
          const Data want = run(context, mode, inputs, knob.make(value < 0 ? -20 : 20));
          CHECK(mismatch(got, want, kSumTolerance) == "");
        }
      }
    }
  }
}

}  // namespace
}  // namespace weft_test
