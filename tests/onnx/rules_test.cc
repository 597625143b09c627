// What ONNX's own cases leave out: old attribute forms, edge cases, and 16-bit and 8-bit models.
#include <cmath>

#include "tests/onnx/onnx_file.h"

namespace weft_test {
namespace {

Data counting(const Shape& shape) {
  Data data(WEFT_F32, shape);
  for (int64_t i = 0; i < data.count(); ++i) data.set(i, static_cast<double>(i + 1));
  return data;
}

void check_on_one_device(const std::string& file, const Data& x, const Data& want) {
  CHECK(mismatch(run_model(load(file), {x})[0], want, kSumTolerance) == "");
}

TEST_CASE("old opsets give as attributes what new ones take as inputs") {
  const Data x = counting({2, 1, 3});
  const auto check = [&](const std::string& op, int old_opset, const Attributes& attributes,
                         const std::vector<Data>& inputs, const Data& want) {
    CAPTURE(op);
    check_on_one_device(one_node(old_opset, op, attributes), x, want);
    check_on_one_device(one_node(18, op, {}, inputs), x, want);
  };
  check("Reshape", 4, {{"shape", Ints{0, -1}}}, {i64({0, -1})}, counting({2, 3}));
  check("Squeeze", 11, {{"axes", Ints{-2}}}, {i64({-2})}, counting({2, 3}));
  check("Unsqueeze", 11, {{"axes", Ints{4, 0}}}, {i64({4, 0})}, counting({1, 2, 1, 3, 1}));
  check("Slice", 9, {{"starts", Ints{1}}, {"ends", Ints{INT64_MAX}}, {"axes", Ints{2}}},
        {i64({1}), i64({INT64_MAX}), i64({2})}, f32({2, 1, 2}, {2, 3, 5, 6}));
  check("Clip", 6, {{"min", 2.0}, {"max", 4.0}}, {scalar(WEFT_F32, 2), scalar(WEFT_F32, 4)},
        f32({2, 1, 3}, {2, 2, 3, 4, 4, 4}));
  check("ReduceSum", 11, {{"axes", Ints{0}}}, {i64({0})}, f32({1, 1, 3}, {5, 7, 9}));
  check("ReduceMax", 13, {{"axes", Ints{-1}}}, {i64({-1})}, f32({2, 1, 1}, {3, 6}));
  check("TopK", 9, {{"k", 1}}, {i64({1})}, f32({2, 1, 1}, {3, 6}));
  const Ints pads = {0, 0, -1, 0, 0, 1};
  const Data padded = f32({2, 1, 3}, {2, 3, 9, 5, 6, 9});
  check("Pad", 2, {{"pads", pads}, {"value", 9.0}}, {i64(pads), scalar(WEFT_F32, 9)}, padded);
  check_on_one_device(one_node(1, "Pad", {{"paddings", pads}, {"value", 9.0}}), x, padded);
}

TEST_CASE("old opsets keep their own meanings") {
  const Data x = counting({2, 1, 2});
  check_on_one_device(one_node(6, "Add", {{"broadcast", 1}, {"axis", 0}}, {f32({2}, {10, 20})}), x,
                      f32({2, 1, 2}, {11, 12, 23, 24}));
  check_on_one_device(one_node(1, "Relu", {{"consumed_inputs", Ints{0}}}), x, x);
  check_on_one_device(one_node(1, "Cast", {{"to", "INT32"}}), x, {WEFT_I32, x.shape, x.values()});

  const Data zeros(WEFT_F32, {1, 2, 2});
  check_on_one_device(one_node(11, "Softmax", {{"axis", 1}}), zeros,
                      f32(zeros.shape, {0.25, 0.25, 0.25, 0.25}));
  check_on_one_device(one_node(13, "Softmax", {{"axis", 1}}), zeros,
                      f32(zeros.shape, {0.5, 0.5, 0.5, 0.5}));

  const Data image = f32({1, 1, 1, 2}, {0, 12});
  const Data wider = f32({1, 1, 1, 4}, {0, 6, 12, 12});
  const Attribute linear("mode", "linear");
  check_on_one_device(one_node(7, "Upsample", {linear, {"scales", Floats{1, 1, 1, 2}}}), image,
                      wider);
  check_on_one_device(one_node(10, "Resize", {linear}, {f32({4}, {1, 1, 1, 2})}), image, wider);
  check_on_one_device(one_node(11, "Resize", {linear}, {f32({0}, {}), f32({4}, {1, 1, 1, 2})}),
                      image, f32(wider.shape, {0, 3, 9, 12}));
}

TEST_CASE("Mish has its gradient, and is saved as one node") {
  const Data points = f32({7}, {-6, -1.2, -0.3, 0, 0.8, 2.5, 100});
  const auto mish = [](double x) { return x * std::tanh(std::log1p(std::exp(x))); };
  Data slopes = points;
  for (int64_t i = 0; i < points.count(); ++i) {
    slopes.set(i, (mish(points.at(i) + 1e-5) - mish(points.at(i) - 1e-5)) / 2e-5);
  }

  const weft::Model imported = load(one_node(18, "Mish"));
  weft::Scope s(any_context());
  weft_tensor* x = weft_input(s, "x", WEFT_F32, points.shape.data(), nullptr, 1);
  weft_tensor* y = nullptr;
  weft_tensor* dx = nullptr;
  weft_model_apply(s, imported, &x, 1, &y, 1);
  weft_gradients(s, weft_reduce(s, WEFT_REDUCE_SUM, y, nullptr, 0, 0), &x, 1, &dx);
  const TemporaryFolder folder;
  weft::save(weft::Model::compile(s, {s.keep(dx), s.keep(y)}), folder.path("mish.onnx"));
  const std::string saved = read_file(folder.path("mish.onnx"));
  CHECK(saved.find("\x22\x04Mish") != std::string::npos);
  CHECK(mismatch(run_model(load(saved), {points})[0], slopes, kSumTolerance) == "");
}

TEST_CASE("determinants of 16-bit floats, of empty matrices and of none") {
  const std::string file = one_node(11, "Det");
  check_model(one_node(11, "Det", {}, {}, WEFT_F16), {Data(WEFT_F16, {2, 2}, {1, 2, 3, 4})},
              {scalar(WEFT_F16, -2)});
  check_model(file, {f32({2, 0, 0}, {})}, {f32({2}, {1, 1})});
  check_model(file, {f32({0, 2, 2}, {})}, {f32({0}, {})});
}

TEST_CASE("the ops that old converters write") {
  const auto check = [](const std::string& op, const Attributes& attributes, const Data& x,
                        const Data& want) {
    CAPTURE(op);
    check_model(one_node(7, op, attributes), {x}, {want});
  };
  const Data x = f32({1, 2, 1, 1}, {0, 2});
  const auto pair = [](double a, double b) { return f32({1, 2, 1, 1}, {a, b}); };
  const Attributes factors = {{"alpha", 3.0}, {"beta", 0.5}};
  check("Affine", factors, x, pair(0.5, 6.5));
  check("Affine", {}, x, x);
  check("Scale", {{"scale", 3.0}}, x, pair(0, 6));
  check("ImageScaler", {{"scale", 3.0}, {"bias", Floats{1, 10}}}, x, pair(1, 16));
  check("ScaledTanh", factors, x, pair(0, 3 * std::tanh(1)));
  check("ParametricSoftplus", factors, x, pair(3 * std::log(2), 3 * std::log1p(std::exp(1))));
  check("ThresholdedRelu", {}, pair(1, 2), x);
  check("MeanVarianceNormalization", {{"across_channels", 1}}, pair(0, 4), pair(-1, 1));
  check("MeanVarianceNormalization", {{"normalize_variance", 0}}, f32({1, 2, 1, 2}, {0, 4, 1, 7}),
        f32({1, 2, 1, 2}, {-2, 2, -3, 3}));
  const Data image = counting({1, 1, 4, 5});
  check("Crop", {{"border", Ints{1, 0, 2, 1}}}, image, f32({1, 1, 3, 2}, {2, 3, 7, 8, 12, 13}));
  check("Crop", {{"border", Ints{1, 2, 0, 0}}, {"scale", Ints{1, 3}}}, image,
        f32({1, 1, 1, 3}, {12, 13, 14}));
  check_throws([&] { check("Crop", {{"border", Ints{3, 0, 3, 0}}}, image, {}); }, {"do not fit"});
  check_model(one_node(9, "DynamicSlice", {}, {i64({1}), i64({2}), i64({1})}), {x},
              {f32({1, 1, 1, 1}, {2})});
}

TEST_CASE("auto_pad decides where there are pads too") {
  const Attribute pads("pads", Ints{1, 1});
  const Attribute window("kernel_shape", Ints{2});
  const Data x = counting({1, 1, 3});
  const Data ones = f32({1, 1, 2}, {1, 1});
  check_model(one_node(18, "Conv", {pads, {"auto_pad", "SAME_LOWER"}}, {ones}), {x},
              {f32({1, 1, 3}, {1, 3, 5})});
  check_model(one_node(18, "ConvTranspose", {pads, {"auto_pad", "VALID"}}, {ones}), {x},
              {f32({1, 1, 4}, {1, 3, 5, 3})});
  check_model(one_node(18, "MaxPool", {window, pads, {"auto_pad", "VALID"}}), {x},
              {f32({1, 1, 2}, {2, 3})});
  check_model(one_node(18, "AveragePool", {window, pads, {"auto_pad", "SAME_UPPER"}}), {x},
              {f32({1, 1, 3}, {1.5, 2.5, 3})});
}

TEST_CASE("ONNX Runtime's own ops have its defaults and its divisor") {
  const auto check = [](const std::string& op, const Attributes& attributes, double step,
                        const Data& x, const Data& want) {
    const Data zero = scalar(WEFT_U8, 0);
    const std::vector<Data> parameters = {scalar(WEFT_F32, 1), zero, scalar(WEFT_F32, step), zero};
    check_model(one_node(18, "com.microsoft." + op, attributes, parameters, WEFT_U8), {x}, {want});
  };
  for (const int opset : {11, 13}) {
    check("QLinearSoftmax", {{"opset", opset}}, 1.0 / 256, Data(WEFT_U8, {1, 2, 2}),
          {WEFT_U8, {1, 2, 2}, {128, 128, 128, 128}});
  }
  const Data x(WEFT_U8, {1, 1, 3}, {2, 4, 10});
  Attributes window = {{"kernel_shape", Ints{2}}, {"strides", Ints{2}}, {"ceil_mode", 1}};
  check("QLinearAveragePool", window, 1, x, {WEFT_U8, {1, 1, 2}, {3, 10}});
  for (const Attribute& more : Attributes{{"count_include_pad", 1}, {"auto_pad", "VALID"}}) {
    window.push_back(more);
    check("QLinearAveragePool", window, 1, x, {WEFT_U8, {1, 1, 2}, {3, 5}});
  }
}

TEST_CASE("Squeeze may repeat an axis, and Compress's condition may be too long") {
  check_model(one_node(18, "Squeeze", {}, {i64({0, -2})}), {counting({1, 2})}, {counting({2})});
  check_model(one_node(18, "Compress", {}, {{WEFT_BOOL, {3}, {0, 1, 1}}}), {counting({2})},
              {f32({1}, {2})});
}

TEST_CASE("windows at their edges") {
  check_model(one_node(18, "Conv", {{"dilations", Ints{2}}, {"auto_pad", "SAME_UPPER"}},
                       {f32({1, 1, 3}, {1, 1, 1})}),
              {counting({1, 1, 5})}, {f32({1, 1, 5}, {4, 6, 9, 6, 8})});
  const Attribute window("kernel_shape", Ints{2});
  const Attribute stride("strides", Ints{2});
  check_model(
      one_node(18, "AveragePool", {window, stride, {"ceil_mode", 1}, {"count_include_pad", 1}}),
      {f32({1, 1, 3}, {2, 4, 9})}, {f32({1, 1, 2}, {3, 9})});
  check_model(one_node(18, "MaxPool", {window, stride}), {f32({1, 1, 4}, {1, kNan, 3, 2})},
              {f32({1, 1, 2}, {kNan, 3})});
  check_model(one_node(18, "LRN", {{"size", 2}, {"alpha", 2.0}, {"beta", 1.0}}),
              {counting({1, 3, 1, 1})}, {f32({1, 3, 1, 1}, {1.0 / 6, 1.0 / 7, 0.3})});
}

TEST_CASE("arguments out of range are errors, not faults") {
  const auto check = [](const std::string& file, const Data& x, const Names& words) {
    for (const Backend& device : devices()) {
      check_throws([&] { run_model(load(file, device.context), {x}, device.context); }, words);
    }
  };
  const Data x = counting({1, 4, 1, 3});
  check(one_node(18, "Pad", {{"mode", "reflect"}}, {i64({4, 0})}), counting({3}), {"Pad"});
  check(one_node(18, "DepthToSpace", {{"blocksize", 65536}}), x, {"DepthToSpace"});
  check(one_node(18, "Gather", {}, {i64({0, 3})}), counting({3}), {"range"});
  check(one_node(18, "Transpose", {{"perm", Ints{0, 0, 1, 2}}}), x, {"[0,0,1,2]"});
  check(one_node(18, "Reshape", {}, {i64({5, -1})}), x, {"[1,4,1,3]"});
  check(one_node(18, "Slice", {}, {i64({0}), i64({1}), i64({0}), i64({0})}), x, {"step"});
  check_refusal(one_node(18, "DepthToSpace", {{"blocksize", 0}}), {"blocksize"},
                WEFT_ERROR_INVALID_MODEL);
}

TEST_CASE("f16 and bf16 models run as they are, and sum in f32") {
  for (const weft_dtype dtype : {WEFT_F16, WEFT_BF16}) {
    // In 16 bits a sum of ones would stop at 2048 or at 256.
    const Data ones(dtype, {1, 4096, 1, 1}, std::vector<double>(4096, 1));
    Graph graph = Graph().input("x", dtype).constant("w", ones);
    graph.constant("b", {dtype, {1}, {-1024}}).node("Conv", {"x", "w", "b"}, {"c"});
    graph.node("Relu", {"c"}, {"y"}).node("ReduceSum", {"x"}, {"sum"}).output("y").output("sum");
    check_model(graph.model(22), {ones},
                {{dtype, {1, 1, 1, 1}, {3072}}, {dtype, {1, 1, 1, 1}, {4096}}}, kExact);
  }
}

// A layer with 8-bit operands, whose sums are long enough to pass what f32 holds exactly.
struct QuantizedLayer {
  static constexpr int64_t kDepth = 2000;
  static constexpr int64_t kWidth = 3;
  static constexpr double kZero = 3;
  Data x = Random(1).values(WEFT_U8, {2, kDepth}, 200, 255);
  Data w = Random(2).values(WEFT_I8, {kDepth, kWidth}, 60, 127);
  Data w_scales = f32({kWidth}, {0x1p-8, 0x1p-9, 0x1p-10});

  Data sums() const {
    Data result(WEFT_I32, {2, kWidth});
    for (int64_t i = 0; i < result.count(); ++i) {
      double sum = 0;
      for (int64_t k = 0; k < kDepth; ++k) {
        sum += (x.at(i / kWidth * kDepth + k) - kZero) * w.at(k * kWidth + i % kWidth);
      }
      result.set(i, sum);
    }
    return result;
  }

  Data requantized() const {
    const Data exact = sums();
    Data result(WEFT_U8, exact.shape);
    for (int64_t i = 0; i < result.count(); ++i) {
      const double steps = std::nearbyint(exact.at(i) * 0.5 * w_scales.at(i % kWidth) / 256);
      result.set(i, std::min(steps + kZero, 255.0));
    }
    return result;
  }

  Graph constants() const {
    Graph graph = Graph().constant("w", w).constant("w_scale", w_scales);
    graph.constant("w_zero", Data(WEFT_I8, {kWidth})).constant("zero", scalar(WEFT_U8, kZero));
    return graph.constant("scale", scalar(WEFT_F32, 0.5))
        .constant("y_scale", scalar(WEFT_F32, 256));
  }
};

TEST_CASE("QDQ and the QLinear ops give the same steps") {
  const QuantizedLayer layer;
  Graph graph = layer.constants().input("x", WEFT_U8);
  graph.node("DequantizeLinear", {"x", "scale", "zero"}, {"xf"})
      .node("DequantizeLinear", {"w", "w_scale", "w_zero"}, {"wf"})
      .node("MatMul", {"xf", "wf"}, {"yf"})
      .node("QuantizeLinear", {"yf", "y_scale", "zero"}, {"qdq"})
      .output("qdq");
  Names operands = {"x", "scale", "zero", "w", "w_scale", "w_zero", "y_scale", "zero"};
  graph.node("QLinearMatMul", operands, {"product"}).output("product");
  operands[0] = "image";
  operands[3] = "filter";
  graph.constant("tail", i64({2, 3}))
      .node("Unsqueeze", {"x", "tail"}, {"image"})
      .node("Transpose", {"w"}, {"turned"})
      .node("Unsqueeze", {"turned", "tail"}, {"filter"})
      .node("QLinearConv", operands, {"pixels"})
      .node("Flatten", {"pixels"}, {"conv"})
      .output("conv");
  graph.node("MatMulInteger", {"x", "w", "zero"}, {"sums"}).output("sums");
  const Data want = layer.requantized();
  check_model(graph.model(), {layer.x}, {want, want, want, layer.sums()}, kExact);
}

TEST_CASE("dynamic quantisation finds the range of its input") {
  QuantizedLayer layer;
  layer.x.set(0, 0);
  layer.x.set(1, 255);
  Data x(WEFT_F32, layer.x.shape);
  for (int64_t i = 0; i < x.count(); ++i) x.set(i, (layer.x.at(i) - QuantizedLayer::kZero) / 2);
  Graph graph = layer.constants().input("x");
  graph.node("DynamicQuantizeLinear", {"x"}, {"q", "q_scale", "q_zero"})
      .node("MatMulInteger", {"q", "w", "q_zero", "w_zero"}, {"sums"})
      .output("sums")
      .output("q_scale");
  check_model(graph.model(), {x}, {layer.sums(), scalar(WEFT_F32, 0.5)}, kExact);
}

TEST_CASE("random ops have their distribution, change with each run, and follow their seed") {
  const auto noise = [](const std::string& op, const Attributes& attributes) {
    return load(one_node(18, op, attributes));
  };
  const auto moment = [](const Data& data, int power) {
    double sum = 0;
    for (const double value : data.values()) sum += std::pow(value, power);
    return sum / static_cast<double>(data.count());
  };
  const Data x(WEFT_F32, {20'000}, std::vector<double>(20'000, 0.25));
  const Attribute seed("seed", 7.0);
  const Attributes shifted = {seed, {"mean", 1.0}, {"scale", 2.0}};
  const weft::Model normal = noise("RandomNormalLike", shifted);
  const Data first = run_model(normal, {x})[0];
  CHECK(std::abs(moment(first, 1) - 1) < 0.06);
  CHECK(std::abs(moment(first, 2) - 5) < 0.2);
  CHECK(run_model(normal, {x})[0].bytes != first.bytes);
  CHECK(run_model(noise("RandomNormalLike", shifted), {x})[0].bytes == first.bytes);

  const Data uniform = run_model(noise("RandomUniformLike", {seed, {"low", -1.0}}), {x})[0];
  CHECK(std::abs(moment(uniform, 1)) < 0.02);
  CHECK(std::abs(moment(uniform, 2) - 1.0 / 3) < 0.01);
  CHECK(std::abs(moment(run_model(noise("Bernoulli", {seed}), {x})[0], 1) - 0.25) < 0.015);
  const weft::Model classes = noise("Multinomial", {seed, {"sample_size", 20'000}});
  CHECK(std::abs(moment(run_model(classes, {f32({1, 2}, {0, std::log(3)})})[0], 1) - 0.75) < 0.015);
}

}  // namespace
}  // namespace weft_test
