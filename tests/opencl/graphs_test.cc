// What only a compiled graph reaches: steps that share a launch, dynamic quantisation, and the
// variants for a device's extensions. Each class of device is forced on the one at hand.
#include <doctest/doctest.h>

#include <cmath>
#include <cstdlib>

#include "opencl/device.h"
#include "src/cpu/cpu_device.h"
#include "src/ops/conv.h"
#include "src/ops/elementwise.h"
#include "src/ops/encoding.h"
#include "src/ops/matmul.h"
#include "src/ops/quantize.h"
#include "src/ops/standardize.h"
#include "src/ops/views.h"
#include "tests/support/compile.h"

namespace weft::test {
namespace {

using opencl::Tuning;

// A graph, run on the device and, unoptimised, on the CPU.
class Net {
 public:
  explicit Net(const Tuning& tuning) : device_(options()) { device_.set_tuning(tuning); }

  GraphBuilder& b() { return builder_; }
  const opencl::DeviceFacts& facts() const { return device_.facts(); }
  Tensor random(const Dims& dims, double low = -1, double high = 1, DType dtype = DType::kF32) {
    return random_tensor(random_, TensorDesc::row_major(dtype, dims), low, high);
  }
  Value input(const Tensor& values) {
    return b().add_input({values.dtype(), inputs_.emplace_back(values).dims()});
  }
  Value weights(const Dims& dims) { return b().constant(random(dims)); }
  Value four_bit_weights(int64_t depth, int64_t columns) {
    const Value rows =
        ops::decode(b(),
                    {{4, 32},
                     b().constant(random({columns, ceil_div(depth, 2)}, 0, 256, DType::kU8)),
                     b().constant(random({columns, ceil_div(depth, 32)}, -0.03, 0.03)),
                     ops::full(b(), DType::kF32, {1, 1}, 8)},
                    depth);
    return ops::transpose(b(), rows, {1, 0});
  }
  Value conv(const Value& x, const Value& filter) {
    return ops::conv2d(b(), x, filter, {}, {{ops::DataFormat::kNHWC, ops::Padding::kSame}});
  }

  // A profile runs each step alone, which must give the same bits.
  void run(const std::vector<Value>& outputs, Precision precision = Precision::kDefault) {
    for (const Value& output : outputs) b().add_output(output);
    WeightCache host_cache;
    want = run_executable(compile(graph_, host_, {.optimize = false}, host_cache), host_, inputs_);
    WeightCache cache;
    const Engine engine{device_, *queue_, cpu_, *cpu_queue_};
    const Executable executable = compile(graph_, engine, {.precision = precision}, cache);
    got = run_executable(executable, engine, inputs_);
    std::vector<StepTime> times(executable.steps.size());
    const std::vector<Tensor> apart = run_executable(executable, engine, inputs_, times);
    for (size_t i = 0; i < got.size(); ++i) CHECK_EQ(mismatch(got[i], apart[i], 0, 0), "");
    launches = executable.launches();
    for (const Step& step : executable.steps) kernels += step.prepared->name + " ";
  }
  void check_results(double absolute, double relative = 0) const {
    INFO(kernels);
    for (size_t i = 0; i < got.size(); ++i) {
      CHECK_EQ(mismatch(got[i], want[i], absolute, relative), "");
    }
  }
  bool ran(const char* variant) const { return kernels.find(variant) != std::string::npos; }

  std::vector<Tensor> got;
  std::vector<Tensor> want;
  size_t launches = 0;
  std::string kernels;

 private:
  static opencl::DeviceOptions options() {
    opencl::DeviceOptions options = opencl::choose_device("opencl");
    options.cache_folder = WEFT_TEST_CACHE;
    options.is_trusted = true;
    return options;
  }

  Random random_{3};
  opencl::OpenClDevice device_;
  std::unique_ptr<Queue> queue_ = device_.create_queue();
  cpu::CpuDevice cpu_{allocator(), {.threads = 1}};
  std::unique_ptr<Queue> cpu_queue_ = cpu_.create_queue();
  Engine host_{cpu_, *cpu_queue_, cpu_, *cpu_queue_};
  Graph graph_;
  GraphBuilder builder_{graph_, host_};
  std::vector<Tensor> inputs_;
};

// WEFT_TEST_OPENCL_CLASS asks for a GPU's variants, which PoCL takes long to build.
Tuning tuning_to_test() {
  return std::getenv("WEFT_TEST_OPENCL_CLASS") != nullptr ? opencl::gpu_tuning(false)
                                                          : opencl::cpu_tuning(8);
}

// Fails where the feature was promised, and otherwise says that it is missing.
bool has_feature(bool is_present, const std::string& name) {
  if (is_present) return true;
  CHECK_MESSAGE(std::getenv("WEFT_TEST_OPENCL_EXTENSIONS") == nullptr, name);
  MESSAGE("SKIPPED: the device lacks ", name);
  return false;
}

TEST_CASE("a decoder's gated block takes two launches, unless more needs its rows") {
  enum class Use : uint8_t { kInside, kOutput, kLater, kTwoRows };
  for (const Use use : {Use::kInside, Use::kOutput, Use::kLater, Use::kTwoRows}) {
    CAPTURE(static_cast<int>(use));
    Net net(tuning_to_test());
    GraphBuilder& b = net.b();
    const Value x = net.input(net.random({use == Use::kTwoRows ? 2 : 1, 75}));
    const Value row = ops::normalize(b, {axis_bit(1), 1e-5F, false}, x, net.weights({75}));
    const Value up = ops::matmul(b, row, net.four_bit_weights(75, 221));
    const Value gate = ops::matmul(b, row, net.four_bit_weights(75, 221));
    const Value inner = ops::mul(b, up, ops::unary(b, ElementOp::kSilu, gate));
    const Value down = ops::matmul(b, inner, net.four_bit_weights(221, 75));
    std::vector outputs = {ops::add(b, down, use == Use::kLater ? row : x)};
    if (use == Use::kOutput) outputs.push_back(inner);
    net.run(outputs);
    net.check_results(1e-5);
    CHECK_EQ(net.launches, use == Use::kInside ? 2 : use == Use::kTwoRows ? 4 : 3);
  }
}

TEST_CASE("8-bit or narrower weights overflow only where their products do") {
  for (const int64_t rows : {1, 2}) {
    for (const double size : {5e37, double{INFINITY}}) {
      Net net(tuning_to_test());
      const Tensor x = net.random({rows, 75});
      set(x, {0, 40}, size);
      net.run({ops::matmul(net.b(), net.input(x), net.four_bit_weights(75, 221))});
      net.check_results(1e-5, 1e-5);
    }
  }
}

TEST_CASE("alike steps share a launch, but not with one whose result they read") {
  Net net(tuning_to_test());
  GraphBuilder& b = net.b();
  const Value x = net.input(net.random({3, 9}));
  const Value first = ops::matmul(b, x, net.weights({9, 5}));
  const Value second = ops::matmul(b, x, net.weights({9, 7}));
  const Value third = ops::matmul(b, second, net.weights({7, 6}));
  const Value fourth = ops::matmul(b, first, net.weights({5, 2}));
  net.run({fourth, ops::matmul(b, third, net.weights({6, 3}))});
  net.check_results(1e-5);
  CHECK_EQ(net.launches, 3);
}

TEST_CASE("dynamic quantisation is one launch, or two, with the bits of its plain ops") {
  struct Case {
    int64_t count;
    double low;
    double high;
    double outlier;
  };
  for (const auto& [count, low, high, outlier] :
       {Case{5, -1, 3, 0}, Case{4099, 2, 9, 1}, Case{70001, -5, -1, -77}, Case{9, 0, 0, 0},
        Case{300, -1, 1, NAN}, Case{300, -1, 1, INFINITY}, Case{70001, -1, 1, NAN}}) {
    CAPTURE(count);
    CAPTURE(outlier);
    Net net(tuning_to_test());
    if (!net.facts().has_exact_division && std::isfinite(outlier)) continue;
    const Tensor x = net.random({1, count}, low, high);
    set(x, {0, count - 1}, outlier);
    const auto [steps, scale, zero_point] = ops::dynamic_quantize(net.b(), net.input(x));
    net.run({steps, scale, zero_point});
    net.check_results(0);
    CHECK_EQ(net.kernels, "dynamic_quantize ");
    CHECK_EQ(net.launches, count > 65536 ? 2 : 1);
  }
}

// Dynamically quantised products, of weights with and without a zero point.
void check_byte_layers(bool wants_dots) {
  for (const int zero : {0, 37}) {
    Tuning tuning = wants_dots ? opencl::gpu_tuning(false) : tuning_to_test();
    tuning.byte_dots = wants_dots ? 1 : 0;
    Net net(tuning);
    if (wants_dots && !has_feature(net.facts().has_byte_dots, "dot products")) return;
    GraphBuilder& b = net.b();
    const Tensor x = net.random({7, 1043}, -100, 155, DType::kI32);
    set(x, {0, 0}, -100);
    set(x, {0, 1}, 155);
    const auto [steps, scale, zero_point] =
        ops::dynamic_quantize(b, ops::cast(b, net.input(x), DType::kF32));
    std::vector<Value> outputs;
    for (const int64_t columns : {19, 3}) {
      const Value w = b.constant(net.random({1043, columns}, -128.9, 127.9, DType::kI8));
      const Value sums =
          ops::integer_matmul(b, {steps, zero_point}, {w, ops::scalar(b, DType::kI8, zero)});
      const Value scales = ops::mul(b, scale, net.weights({columns}));
      outputs.push_back(ops::mul(b, ops::cast(b, sums, DType::kF32), scales));
    }
    net.run(outputs);
    net.check_results(0);
    CHECK(net.ran(wants_dots ? "quantized_conv/dot" : "quantized_conv/plain"));
    CHECK_EQ(net.launches, 3);
  }
}

TEST_CASE("8-bit layers take their input's scale as it comes") { check_byte_layers(false); }
TEST_CASE("extensions: 8-bit layers by dot products") { check_byte_layers(true); }

TEST_CASE("extensions: weights are read through an image") {
  Tuning tuning = opencl::gpu_tuning(false);
  tuning.image_weights = 1;
  Net net(tuning);
  if (!has_feature(net.facts().max_image_pixels > 0, "images")) return;
  const Value x = net.input(net.random({1, 3, 5, 7}));
  net.run({net.conv(net.conv(x, net.weights({3, 3, 7, 13})), net.weights({1, 1, 13, 9}))});
  net.check_results(2e-5);
  CHECK(net.ran("_image conv"));
  CHECK(net.kernels.ends_with("_image "));
}

// The largest error of a pixel, in its root mean square. NaN and infinity must be the same.
double largest_row_error(const Tensor& got, const Tensor& want, const std::vector<double>& units) {
  double largest = 0;
  for (int64_t pixel = 0; pixel < want.count() / std::ssize(units); ++pixel) {
    double errors = 0;
    double squares = 0;
    for (size_t column = 0; column < units.size(); ++column) {
      const size_t at = pixel * units.size() + column;
      const double own = got.data<float>()[at] / units[column];
      const double right = want.data<float>()[at] / units[column];
      if (std::isfinite(right)) {
        errors += (own - right) * (own - right);
        squares += right * right;
      } else if (own != right && !(std::isnan(own) && std::isnan(right))) {
        return INFINITY;
      }
    }
    if (!std::isfinite(errors)) return INFINITY;
    if (errors > 0) largest = std::max(largest, std::sqrt(errors / squares));
  }
  return largest;
}

TEST_CASE("extensions: products in f16 are near at any scale, and keep NaN and infinity") {
  constexpr int64_t kDepth = 259;
  constexpr int64_t kColumns = 133;
  const double sizes[] = {1, 1e-3, 1e-7, 1e-20, 0, 3e3, 7e4, 1e25};
  for (const int variant : {0, 1, 2, 3}) {
    CAPTURE(variant);
    Tuning tuning = opencl::gpu_tuning(false);
    tuning.image_weights = variant & 1;
    Net net(tuning);
    if (!has_feature(net.facts().has_f16, "f16 arithmetic")) return;
    // A tile has four pixels, and each image one size.
    const Tensor x = net.random({std::ssize(sizes) + 1, 1, 8, kDepth});
    for (int64_t i = 0; i < std::ssize(sizes) * 8 * kDepth; ++i) {
      x.data<float>()[i] *= static_cast<float>(sizes[i / (8 * kDepth)]);
    }
    set(x, {std::ssize(sizes), 0, 0, 2}, NAN);
    set(x, {std::ssize(sizes), 0, 7, 9}, INFINITY);
    const Tensor w = net.random({1, variant < 2 ? 1 : 3, kDepth, kColumns});
    std::vector<double> units(kColumns);
    for (int column = 0; column < kColumns; ++column)
      units[column] = std::pow(10, column % 21 - 10);
    for (int64_t i = 0; i < w.count(); ++i)
      w.data<float>()[i] *= static_cast<float>(units[i % kColumns]);
    w.data<float>()[9 * kColumns] = 1e-25F;
    net.run({net.conv(net.input(x), net.b().constant(w))}, Precision::kFast);
    CHECK(net.ran(variant & 1 ? "_f16_image" : "_f16"));
    const double error = largest_row_error(net.got[0], net.want[0], units);
    CHECK_LT(error, 1e-3);
    CHECK_GT(error, 1e-4);
  }
}

}  // namespace
}  // namespace weft::test
