// Quantised layers become the 8-bit kernel, and give what their plain ops give. Scales are powers
// of two, so that both ways are exact and must agree to the bit.
#include <doctest/doctest.h>

#include "src/cpu/cpu_device.h"
#include "src/ops/conv.h"
#include "src/ops/elementwise.h"
#include "src/ops/matmul.h"
#include "src/ops/movement.h"
#include "src/ops/pool.h"
#include "src/ops/quantize.h"
#include "src/ops/views.h"
#include "tests/support/backends.h"
#include "tests/support/compile.h"
#include "tests/support/kernel_harness.h"

namespace weft::test {
namespace {

// A graph on NCHW tensors, written with the ops that the ONNX rules call.
class QuantizedNet {
 public:
  explicit QuantizedNet(DType dtype) : dtype_(dtype) {}

  GraphBuilder& b() { return builder_; }
  Value zero_point(int64_t above_lowest) {
    return ops::scalar(b(), dtype_, lowest() + static_cast<double>(above_lowest));
  }
  Value input(const Dims& dims) {
    return b().add_input({dtype_, inputs_.emplace_back(bytes(dims)).dims()});
  }
  Value weights(const Dims& dims) { return b().constant(bytes(dims)); }
  Value powers_of_two(const Dims& dims) {
    std::vector<double> values(static_cast<size_t>(dims.product()));
    for (double& value : values) value = random_.coin() ? 0x1p-7 : 0x1p-8;
    return b().constant(tensor_of(DType::kF32, dims, values));
  }
  Value integers(const Dims& dims) {
    return b().constant(random_tensor(random_, TensorDesc::row_major(DType::kI32, dims), -99, 99));
  }

  Value dequantize(const Value& x, double scale, int64_t zero) {
    return ops::dequantize(b(), x, ops::scalar(b(), DType::kF32, scale), zero_point(zero));
  }
  Value quantize(const Value& x, double scale, int64_t zero) {
    return ops::round_to_steps(b(), ops::div(b(), x, scale), zero_point(zero), dtype_);
  }
  Value conv(const Value& x, const Dims& filter, int64_t weight_zero = 128, int scale_axis = 0) {
    ops::ConvOptions options{{ops::DataFormat::kNCHW, ops::Padding::kSame},
                             ops::FilterFormat::kOIHW};
    options.groups = x.dim(1) / filter[1];
    options.direct_only = true;
    const Value scales = ops::along_axis(b(), powers_of_two({filter[scale_axis]}), scale_axis, 4);
    const Value w = ops::dequantize(b(), weights(filter), scales, zero_point(weight_zero));
    return ops::conv2d(b(), x, w, ops::cast(b(), integers({filter[0]}), DType::kF32), options);
  }

  // Compares the optimised results with the plain ones, and names the optimised kernels.
  std::string check(const std::vector<Value>& outputs) {
    for (const Value& output : outputs) b().add_output(output);
    WeightCache cache;
    const Executable optimized = compile(graph_, engine_, {}, cache);
    const std::vector<Tensor> got = run(optimized);
    const std::vector<Tensor> want = run(compile(graph_, engine_, {.optimize = false}, cache));
    for (size_t i = 0; i < got.size(); ++i) CHECK_EQ(mismatch(got[i], want[i], 0, 0), "");
    check_accelerator(want);
    std::string kernels;
    for (const Step& step : optimized.steps) {
      const std::string& name = step.prepared->name;
      if (step.is_conversion) continue;
      kernels += (kernels.empty() ? "" : " ") + name.substr(0, name.find('/'));
      if (name.ends_with("+residual")) kernels += "+residual";
    }
    return kernels;
  }

 private:
  double lowest() const { return dtype_ == DType::kI8 ? -128 : 0; }
  Tensor bytes(const Dims& dims) {
    return random_tensor(random_, TensorDesc::row_major(dtype_, dims), lowest(), lowest() + 255.99);
  }

  std::vector<Tensor> run(const Executable& executable) const {
    return run_executable(executable, engine_, inputs_);
  }

  void check_accelerator(const std::vector<Tensor>& want) {
    Device& device = *backends().back().device;
    if (device.is_host()) return;
    const std::unique_ptr<Queue> queue = device.create_queue();
    const Engine engine{device, *queue, device_, *queue_};
    WeightCache cache;
    const Executable executable = compile(graph_, engine, {}, cache);
    const std::vector<Tensor> got = run_executable(executable, engine, inputs_);
    for (size_t i = 0; i < got.size(); ++i) CHECK_EQ(mismatch(got[i], want[i], 0, 0), "");
    for (const Step& step : executable.steps) CHECK(!step.prepared->kernel->is_fallback());
  }

  DType dtype_;
  Random random_{7};
  cpu::CpuDevice device_{allocator(), {.threads = 2}};
  std::unique_ptr<Queue> queue_ = device_.create_queue();
  Engine engine_{device_, *queue_, device_, *queue_};
  Graph graph_;
  GraphBuilder builder_{graph_, engine_};
  std::vector<Tensor> inputs_;
};

constexpr DType kByteDTypes[] = {DType::kU8, DType::kI8};

TEST_CASE("quantised: an inverted residual block is three kernels") {
  for (const DType dtype : kByteDTypes) {
    for (const int64_t weight_zero : {128, 101}) {
      QuantizedNet net(dtype);
      GraphBuilder& b = net.b();
      const Value x = net.dequantize(net.input({2, 9, 6, 5}), 0.25, 120);
      Value y = ops::unary(b, ElementOp::kRelu, net.conv(x, {13, 9, 1, 1}, weight_zero));
      y = net.conv(net.dequantize(net.quantize(y, 0.5, 3), 0.5, 3), {13, 1, 3, 3}, weight_zero);
      y = ops::clamp(b, y, ops::scalar(b, DType::kF32, -7), ops::scalar(b, DType::kF32, 60));
      y = net.conv(net.dequantize(net.quantize(y, 0.5, 31), 0.5, 31), {9, 13, 3, 3}, weight_zero);
      y = ops::add(b, net.dequantize(net.quantize(y, 2, 127), 2, 127), x);
      y = net.quantize(ops::unary(b, ElementOp::kRelu, y), 1, 11);
      CHECK(net.check({y}) == "quantized_conv quantized_conv quantized_conv+residual");
    }
  }
}

TEST_CASE("quantised: a value with other users, or a sum that stays float, ends the layer") {
  for (int shared = 0; shared < 4; ++shared) {
    CAPTURE(shared);
    QuantizedNet net(DType::kU8);
    const Value x = net.dequantize(net.input({1, 9, 4, 5}), 0.25, 120);
    const Value sums = net.conv(x, {9, 9, 3, 3});
    const Value steps = net.quantize(sums, 2, 127);
    const Value rounded = net.dequantize(steps, 2, 127);
    const Value total = ops::add(net.b(), rounded, x);
    const Value values[] = {sums, steps, rounded, total};
    const std::string kernels = net.check({net.quantize(total, 2, 100), values[shared]});
    CHECK(kernels.find("quantized_conv") != std::string::npos);
    CHECK(kernels.find("conv") == kernels.rfind("conv"));
  }
}

TEST_CASE("quantised: a maximum is taken of the bytes, unless the scale reverses their order") {
  for (const DType dtype : kByteDTypes) {
    for (const double scale : {0.25, -0.25}) {
      QuantizedNet net(dtype);
      ops::PoolOptions options{{ops::DataFormat::kNCHW, ops::Padding::kSame}};
      options.window = {3, 3};
      const Value x = net.dequantize(net.input({2, 9, 6, 5}), scale, 120);
      const std::string kernels = net.check({ops::pool(net.b(), PoolKind::kMax, x, options)});
      CHECK(kernels.starts_with("max_pool") == (scale > 0));
    }
  }
}

TEST_CASE("quantised: layers that share weights but not their geometry are packed apart") {
  for (int64_t columns = 8; columns <= 136; columns += 16) {
    QuantizedNet net(DType::kI8);
    const Value w = net.weights({columns, 3, 1, 3});
    std::vector<Value> outputs;
    for (const int64_t groups : {1, 2}) {
      for (const int64_t dilation : {1, 2}) {
        const ops::SpatialWindow window{{{}, {3, 1, dilation}}};
        const Value x = net.input({1, 3 * groups, 2, 6});
        outputs.push_back(ops::integer_conv(net.b(), {x, {}}, {w, {}}, window, groups));
      }
    }
    CHECK(net.check(outputs) == "quantized_conv quantized_conv quantized_conv quantized_conv");
  }
}

TEST_CASE("quantised: scales along the input channels stay with the float kernel") {
  QuantizedNet net(DType::kI8);
  const Value x = net.dequantize(net.input({1, 9, 4, 5}), 0.25, 120);
  CHECK(net.check({net.conv(x, {9, 9, 3, 3}, 128, 1)}) == "cast+sub+mul conv");
}

TEST_CASE("quantised: matmul with transposed weights, a bias and a float result") {
  QuantizedNet net(DType::kI8);
  GraphBuilder& b = net.b();
  const Value x = ops::reshape(b, net.dequantize(net.input({2, 3, 4, 5}), 0.25, 7), {2, 3, 20});
  const Value w = ops::dequantize(b, net.weights({11, 20}), net.powers_of_two({11, 1}), {});
  const Value y = ops::matmul(b, x, ops::transpose(b, w, {1, 0}));
  CHECK(net.check({ops::add(b, net.powers_of_two({11}), ops::mul(b, y, -2.0))}) ==
        "quantized_conv");
}

TEST_CASE("quantised: integer products, with a zero point that comes at run time") {
  for (const DType dtype : kByteDTypes) {
    QuantizedNet net(dtype);
    const ops::Quantized x{net.input({5, 700}), net.input({})};
    const ops::Quantized w{net.weights({700, 19}), net.weights({19})};
    CHECK(net.check({ops::integer_matmul(net.b(), x, w)}) == "quantized_conv");
  }
}

TEST_CASE("quantised: a scale that comes at run time joins the layer, even an infinity or a NaN") {
  for (const Dims& dims : {Dims{}, Dims{19}}) {
    for (const double unit : {0.5, double{INFINITY}, double{NAN}}) {
      QuantizedNet net(DType::kU8);
      GraphBuilder& b = net.b();
      const Value sums = ops::integer_matmul(b, {net.input({5, 12}), net.input({})},
                                             {net.weights({12, 19}), net.weights({})});
      const Value odd = ops::cast(b, net.input(dims), DType::kF32);
      const Value scale = ops::mul(b, ops::unary(b, ElementOp::kSign, odd), unit);
      const Value y = ops::mul(b, scale, ops::cast(b, sums, DType::kF32));
      CHECK(net.check({ops::add(b, y, net.powers_of_two({19}))}).ends_with(" quantized_conv"));
    }
  }
}

TEST_CASE("quantised: a function between two quantisations is one table") {
  for (const DType dtype : kByteDTypes) {
    QuantizedNet net(dtype);
    GraphBuilder& b = net.b();
    const Value x = net.dequantize(net.input({3, 1000}), 0x1p-4, 120);
    const Value gate = net.quantize(ops::unary(b, ElementOp::kSigmoid, x), 0x1p-8, 0);
    const Value y = ops::mul(b, x, net.dequantize(gate, 0x1p-8, 0));
    CHECK(net.check({net.quantize(y, 0x1p-5, 9)}) == "byte_table");
  }
}

TEST_CASE("quantised: splits and concatenations move bytes") {
  QuantizedNet net(DType::kU8);
  GraphBuilder& b = net.b();
  const Value x = net.dequantize(net.input({6, 70}), 0.25, 100);
  const Value parts[] = {ops::slice(b, x, {1, 5, 40}),
                         ops::transpose(b, net.dequantize(net.input({9, 6}), 0.5, 7), {1, 0})};
  const Value joined = net.quantize(ops::concat(b, parts, 1), 0.25, 100);
  CHECK(net.check({joined}) == "byte_table concat");
}

TEST_CASE("quantised: a function of two values, or of one for each channel, is no table") {
  QuantizedNet net(DType::kI8);
  GraphBuilder& b = net.b();
  const Value x = net.dequantize(net.input({8, 8}), 0.25, 100);
  const Value sum = net.quantize(ops::add(b, x, ops::transpose(b, x, {1, 0})), 0.5, 90);
  const Value scaled = net.quantize(ops::mul(b, x, net.powers_of_two({8})), 0x1p-9, 90);
  CHECK(net.check({sum, scaled}).find("byte_table") == std::string::npos);
}

TEST_CASE("quantised: zero points along the depth stay with the float kernel") {
  QuantizedNet net(DType::kU8);
  GraphBuilder& b = net.b();
  const Value w =
      ops::dequantize(b, net.weights({20, 11}), net.powers_of_two({}), net.weights({20, 1}));
  const Value y = ops::matmul(b, net.dequantize(net.input({3, 20}), 0.25, 7), w);
  CHECK(net.check({y}) == "cast+sub+mul matmul");
}

TEST_CASE("quantised: an integer convolution along one axis, requantised") {
  for (const DType dtype : kByteDTypes) {
    QuantizedNet net(dtype);
    GraphBuilder& b = net.b();
    const ops::SpatialWindow window{{{5, 2, 1, 2, 1}}};
    Value y = ops::integer_conv(b, {net.input({2, 6, 33}), net.zero_point(99)},
                                {net.weights({10, 3, 5}), net.zero_point(128)}, window, 2);
    y = ops::cast(b, ops::add(b, y, net.integers({10, 1})), DType::kF32);
    y = ops::round_to_steps(b, ops::mul(b, y, net.powers_of_two({10, 1})), net.zero_point(131),
                            dtype);
    CHECK(net.check({y}) == "quantized_conv");
  }
}

}  // namespace
}  // namespace weft::test
