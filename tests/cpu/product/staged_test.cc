// The fast precision's products, and the extended convolutions.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "src/core/error.h"
#include "src/cpu/cpu_device.h"
#include "src/cpu/product/scaled.h"
#include "src/cpu/product/staged_product.h"
#include "tests/cpu/conv/layer.h"
#include "tests/cpu/product/reference.h"

namespace weft::test {
namespace {

using cpu::dense::TileRow;
using cpu::dense::TileTable;

// A CPU that runs each convolution on one row of scaled tiles, whatever that costs.
class ScaledDevice final : public Device {
 public:
  ScaledDevice(cpu::CpuDevice& cpu, size_t row) : cpu_(cpu), table_(cpu.machine().simd) {
    for (TileRow& each : table_.rows) each.runs = &each == &table_.rows[row];
  }

  std::string id() const override { return cpu_.id(); }
  bool is_host() const override { return true; }
  BufferPtr allocate(int64_t bytes) override { return cpu_.allocate(bytes); }
  std::unique_ptr<Queue> create_queue() override { return cpu_.create_queue(); }

  KernelPtr prepare(const KernelSpec& spec) override {
    using namespace cpu::dense;
    const Conv& op = std::get<Conv>(spec.op);
    return prepare_scaled(
        {op.window, Images(spec.inputs[0]), Images(spec.outputs[0]), op.epilogue, op.prologue},
        [](const TensorDesc& w) { return filter_layout(w, false); }, spec,
        {cpu_.machine(), vector_routines(cpu_.machine().simd)}, table_);
  }

 private:
  cpu::CpuDevice& cpu_;
  TileTable table_;
};

std::vector<Backend> host_backends() {
  std::vector<Backend> found = backends();
  std::erase_if(found, [](const Backend& backend) { return !backend.device->is_host(); });
  return found;
}

const std::vector<Backend>& scaled_backends() {
  static const std::vector<Backend> all = [] {
    std::vector<Backend> found;
    for (const Backend& backend : host_backends()) {
      auto& cpu = static_cast<cpu::CpuDevice&>(*backend.device);
      const TileTable table(cpu.machine().simd);
      for (size_t i = 0; i < table.rows.size(); ++i) {
        if (!table.rows[i].runs || table.rows[i].operands != cpu::dense::kScaledRows) continue;
        found.push_back(
            {cat(backend.name, ", ", table.rows[i].name), std::make_shared<ScaledDevice>(cpu, i)});
      }
    }
    return found;
  }();
  return all;
}

// Of a sum of this many products of values up to 1: some deviations of its error.
double scaled_tolerance(int64_t terms) {
  const auto slice = static_cast<double>(std::min(terms, cpu::dense::kMaxScaledSlice));
  return 2e-5 * std::sqrt(slice * static_cast<double>(terms)) + 1e-5;
}

// A convolution, its operands, and the result of the plain ops.
struct Extended {
  Extended(Random& random, const Layer& layer, bool has_prologue)
      : op{layer.geometry(), random_epilogue(random, DType::kF32)},
        inputs{random_operand(random, layer.desc(layer.x)),
               random_operand(random, random_layout(random, DType::kF32, layer.w()))},
        y(layer.y()) {
    if (random.integer(0, 2) == 0) op.epilogue.activation = ElementOp::kPrelu;
    add_epilogue_operands(random, op.epilogue, layer.desc(y), inputs);
    if (!has_prologue) return;
    op.prologue = random.coin() ? Prologue{0, 0.75F} : Prologue{};
    for (int i = 0; i < 3; ++i) {
      const Dims dims = {random.coin() ? layer.x[0] : 1, 1, 1, layer.x[3]};
      inputs.push_back(random_tensor(random, layer.desc(dims), -0.5, 0.5));
    }
  }

  Tensor plain_result() const {
    std::vector<Tensor> plain = inputs;
    plain[0] = guarded_tensor(inputs[0].desc);
    Dims at = Dims::filled(4, 0);
    do {
      double value = get(inputs[0], at);
      const auto vector = [&](size_t i) {
        const Tensor& operand = inputs[op.epilogue.end_input() + i];
        return get(operand, {at[0] % operand.dims()[0], 0, 0, at[3]});
      };
      if (op.prologue) {
        value = (value - vector(0)) * vector(1) + vector(2);
        if (!std::isnan(value))
          value = std::clamp<double>(value, op.prologue->low, op.prologue->high);
      }
      set(plain[0], at, value);
    } while (next_index(at, plain[0].dims()));
    return reference_conv(op, plain, y);
  }

  std::set<std::string> check(const std::vector<Backend>& devices, double tolerance) const {
    const Tensor want = plain_result();
    std::set<std::string> variants;
    for (const Backend& backend : devices) {
      const KernelResult got =
          run_kernel(*backend.device, op, inputs, {want.desc}, kConstantFilter);
      INFO(cat(backend.name, ": ", got.variant, epilogue_name(op), " of ", inputs[0].desc, " and ",
               inputs[1].desc));
      CHECK_EQ(mismatch(got.outputs[0], want, tolerance, 0), "");
      variants.insert(got.variant);
    }
    return variants;
  }

  Conv op;
  std::vector<Tensor> inputs;
  Dims y;
};

Layer random_staged_layer(Random& random, bool is_pointwise, int64_t least_columns) {
  const auto axis = [&] {
    const int64_t stride = random.coin() ? 1 : random.integer(1, 3);
    if (is_pointwise) return WindowAxis{1, stride};
    return WindowAxis{random.integer(1, 3), stride, random.integer(1, 2), random.integer(2, 3), 2};
  };
  return {{random.integer(1, 2), random.integer(1, 6), random.integer(1, 7), random.integer(1, 70)},
          random.integer(least_columns, 90),
          axis(),
          axis()};
}

TEST_CASE("scaled products of any window, width and height") {
  Random random(1);
  for (int round = 0; round < scaled_rounds(80); ++round) {
    CAPTURE(round);
    const Layer layer = random_staged_layer(random, round % 2 == 0, 16);
    Extended(random, layer, round % 4 == 0)
        .check(scaled_backends(), scaled_tolerance(layer.w().product(0, 3)));
  }
}

TEST_CASE("staged products in slices, chunks, parts and threads") {
  Random random(2);
  for (const Layer& layer : {Layer{{1, 3, 3, 2100}, 70, {}, {}}, Layer{{2, 20, 21, 33}, 20, {}, {}},
                             Layer{{1, 2, 7, 400}, 400, {}, {}}}) {
    const Extended extended(random, layer, true);
    extended.check(scaled_backends(), scaled_tolerance(layer.x[3]));
    extended.check(host_backends(), sum_tolerance(DType::kF32, layer.x[3]));
  }
  Extended(random, {{1, 5, 5, 130}, 33, same(3, 2), same(3)}, false)
      .check(scaled_backends(), scaled_tolerance(int64_t{9} * 130));
}

TEST_CASE("a scaled product overflows nowhere, and each pixel has its own precision") {
  Random random(3);
  constexpr int64_t kDepth = 1024;
  const double sizes[] = {1e-32, 1e-20, 1e-12, 0, 1, 1e15, 1e25, 3e38};
  const Layer layer{{1, 1, std::ssize(sizes), kDepth}, 16, {}, {}};
  // Rows and columns that are parallel give the largest sum that their lengths allow.
  const Tensor x = guarded_tensor(layer.desc(layer.x));
  const Tensor w = guarded_tensor(layer.desc(layer.w()));
  for (int64_t k = 0; k < kDepth; ++k) {
    const double share = random.real(0.5, 1);
    for (int64_t m = 0; m < layer.x[2]; ++m) set(x, {0, 0, m, k}, sizes[m] * share);
    for (int64_t n = 0; n < 16; ++n)
      set(w, {0, 0, k, n}, n < 2 ? k == n : share / (n % 2 ? -2e3 : 2e3));
  }
  const Conv op{layer.geometry()};
  const Tensor want = reference_conv(op, {x, w}, layer.y());
  for (const Backend& backend : scaled_backends()) {
    const Tensor got =
        run_kernel(*backend.device, op, {x, w}, {want.desc}, kConstantFilter).outputs[0];
    CHECK_MESSAGE(mismatch(got, want, 0, 1e-3) == "", backend.name);
  }
}

TEST_CASE("a scaled product keeps the rules of NaN and infinity") {
  Random random(4);
  for (int round = 0; round < scaled_rounds(30); ++round) {
    CAPTURE(round);
    Layer layer = random_staged_layer(random, round % 2 == 0, 16);
    if (round % 10 == 0) layer.x[3] = 1100;
    Extended extended(random, layer, false);
    extended.op.epilogue.activation = round % 3 == 0 ? ElementOp::kRelu : ElementOp::kNone;
    extended.inputs.resize(extended.op.epilogue.end_input());
    const auto anywhere = [&](const Tensor& tensor, double value) {
      Dims at = tensor.dims();
      for (int64_t& index : at) index = random.integer(0, index - 1);
      set(tensor, at, value);
    };
    for (const double odd : {INFINITY, -INFINITY, INFINITY, NAN}) anywhere(extended.inputs[0], odd);
    for (int i = 0; i < 40; ++i) anywhere(extended.inputs[1], i % 2 == 0 ? 0 : 1e-9);
    extended.check(scaled_backends(), scaled_tolerance(layer.w().product(0, 3)));
  }
}

TEST_CASE("weights that cannot be scaled stay f32") {
  Random random(5);
  for (const double odd : {double{INFINITY}, double{NAN}, 1e20}) {
    Extended extended(random, {{1, 2, 3, 256}, 128, {}, {}}, false);
    extended.op.is_fast = true;
    set(extended.inputs[1], {0, 0, 7, 9}, odd);
    const KernelResult got =
        run_kernel(*host_backends()[0].device, extended.op, extended.inputs,
                   {TensorDesc::row_major(DType::kF32, extended.y)}, kConstantFilter);
    CHECK(got.variant == "direct");
    CHECK_EQ(mismatch(got.outputs[0], extended.plain_result(), 1e-4, 1e-5), "");
  }
}

TEST_CASE("a prologue in f32, and PReLU after each kind of convolution") {
  Random random(6);
  std::set<std::string> variants;
  for (int round = 0; round < 12 + scaled_rounds(40); ++round) {
    CAPTURE(round);
    Layer layer = random_staged_layer(random, round % 2 == 0, 1);
    if (round % 6 == 1) layer = {{1, 7, 9, 20}, 20, same(3), same(round % 4 == 1 ? 3 : 5), 20};
    if (round % 6 == 3) layer = {{2, 5, 4, 18}, 30, same(3), same(1), 3};
    if (round == 5) layer = winograd_layer({1, 16, 16, 32}, 70);
    Extended extended(random, layer, round % 2 == 0);
    if (round % 2 == 1 && extended.op.epilogue.activation != ElementOp::kPrelu) {
      extended.op.epilogue.activation = ElementOp::kPrelu;
      extended.inputs.push_back(random_operand(random, layer.desc({layer.out_channels})));
    }
    const double tolerance =
        layer.direct_only ? sum_tolerance(DType::kF32, layer.w().product(0, 3)) : 5e-4;
    for (const std::string& name : extended.check(host_backends(), tolerance)) {
      variants.insert(name.substr(0, name.find_first_of("246")));
    }
  }
  variants.erase("depthwise3x3");  // which a target with one lane lacks
  CHECK(variants == std::set<std::string>{"depthwise", "direct", "staged", "winograd"});
}

}  // namespace
}  // namespace weft::test
