// Generated vector kernels against the interpreter. The other suites check the formulas, but most
// of their calls are small enough to be interpreted. A build is slow, so each program here holds
// several ops, and selects one for each row of its output.
#include <doctest/doctest.h>

#include <cfloat>
#include <cmath>
#include <cstring>
#include <numbers>

#include "opencl/device.h"
#include "tests/cpu/elementwise/reference.h"

namespace weft::test {
namespace {

constexpr int64_t kSpecials = 19;
constexpr int64_t kSpecialPairs = kSpecials * kSpecials;
constexpr int64_t kColumns = kSpecialPairs + 500;

// Neighbours differ greatly in size, as do the quotients of two such numbers.
double any_magnitude(Random& random) {
  const int64_t reach = random.coin() ? 8 : 40;
  return std::ldexp(static_cast<double>(random.integer(-99, 99)),
                    static_cast<int>(random.integer(-reach, reach)));
}

// Value number column / step of a list of edge cases, repeated down the rows. Floats go on with
// random values once every pair has come.
Tensor special_values(DType dtype, int64_t rows, int64_t step) {
  constexpr double kFloats[kSpecials] = {
      NAN,  INFINITY, -INFINITY, 0.0,    -0.0,  1,    -1,      2,        -3,          0.5,
      -2.5, 0.1,      200.5,     -40000, 1e-30, 1e30, FLT_MAX, -8388609, 4294967296.0};
  constexpr int64_t kIntegers[kSpecials] = {0,
                                            1,
                                            -1,
                                            2,
                                            -2,
                                            3,
                                            -7,
                                            8,
                                            31,
                                            64,
                                            127,
                                            128,
                                            32767,
                                            32768,
                                            INT32_MAX,
                                            INT32_MIN,
                                            INT64_MAX,
                                            INT64_MIN,
                                            (int64_t{1} << 60) + (int64_t{1} << 52) + 1};
  Tensor tensor = guarded_tensor(TensorDesc::row_major(dtype, {kColumns}));
  Random random(static_cast<uint64_t>(step));
  for (int64_t i = 0; i < kColumns; ++i) {
    const int64_t which = i / step % kSpecials;
    std::memcpy(address(tensor, {i}), &kIntegers[which], size_of(dtype));
    if (is_float(dtype))
      set(tensor, {i}, i < kSpecialPairs ? kFloats[which] : any_magnitude(random));
  }
  tensor.desc = {dtype, {rows, kColumns}, {0, 1}};
  return tensor;
}

// Two operands, of which one or a function's result is subnormal, or nearly so.
std::pair<double, double> near_subnormal(Random& random, DType dtype) {
  const bool is_f32 = dtype == DType::kF32;
  const double power = is_f32 ? random.real(-151, -120) : random.real(-1076, -1016);
  const auto either_sign = [&](double x) { return random.coin() ? x : -x; };
  const double tiny = either_sign(std::exp2(power));
  const double logarithm = power * std::numbers::ln2;
  const double usual = random.real(-2, 2);
  switch (random.integer(0, 9)) {
    case 0: return {tiny, usual};
    case 1: return {usual, tiny};
    case 2: return {tiny, either_sign(std::exp2(power + random.real(-9, 9)))};
    case 3: return {tiny, either_sign(std::exp2(-power * random.real(-1, 0.8)))};
    case 4: return {either_sign(std::exp2(power / 2)), either_sign(std::exp2(-power / 2))};
    case 5: return {std::exp2(power / (2 + usual / 3)), 2 + usual / 3};
    case 6: return {logarithm + usual, 0};
    case 7: return {-std::sqrt(-2 * logarithm), 1};        // for GELU
    case 8: return {std::cbrt(14 * logarithm) + 0.7, -1};  // and for its form with tanh
    default: return {either_sign(is_f32 ? FLT_MAX : DBL_MAX) * random.real(0.1, 1), tiny};
  }
}

// The sigmoids are taken in a wider type, in which nothing on the way is subnormal.
double tail_reference(const Instruction& step, double a, double b) {
  const long double x = a;
  const auto sigmoid = [](long double t) { return 1 / (1 + std::exp(-t)); };
  switch (step.op) {
    case ElementOp::kSigmoid: return static_cast<double>(sigmoid(x));
    case ElementOp::kSilu: return static_cast<double>(x * sigmoid(x));
    case ElementOp::kMish: return static_cast<double>(x * std::tanh(std::log1p(std::exp(x))));
    case ElementOp::kGelu: return static_cast<double>(x * std::erfc(-x / std::sqrt(2.0L)) / 2);
    case ElementOp::kGeluTanh:
      return static_cast<double>(x * sigmoid(1.5957691216057308L * (x + 0.044715L * x * x * x)));
    default: return float_reference(step, a, b);
  }
}

// In last places. A GELU's tail magnifies the rounding of its argument by the size of the exponent.
double allowed_ulps(ElementOp op, DType dtype, double a) {
  const bool is_gelu = op == ElementOp::kGelu || op == ElementOp::kGeluTanh;
  if (is_gelu && a < -1) return dtype == DType::kF32 ? 400 : 3200;
  return op == ElementOp::kErf || op == ElementOp::kPow || op == ElementOp::kPowPropagateNan ? 16
                                                                                             : 6;
}

bool is_within(double got, double want, DType dtype, double ulps) {
  const bool is_f32 = dtype == DType::kF32;
  if (is_f32) want = static_cast<float>(want);
  if (!std::isfinite(want)) return got == want || (std::isnan(got) && std::isnan(want));
  const double least = is_f32 ? FLT_TRUE_MIN : DBL_TRUE_MIN;
  return std::abs(got - want) <=
         ulps * std::max(least, std::abs(want) * (is_f32 ? FLT_EPSILON : DBL_EPSILON));
}

class Generated {
 public:
  Generated() : device_(options()) {}

  void check_ops(DType dtype) {
    for_each_program(dtype, [&](std::span<const Instruction> steps) {
      check(steps, {special_values(dtype, std::ssize(steps), 1),
                    special_values(dtype, std::ssize(steps), kSpecials)});
    });
  }

  // Against the C library.
  void check_subnormals(DType dtype) {
    if (!(dtype == DType::kF32 ? device_.facts().has_subnormals : device_.facts().has_f64)) return;
    constexpr int64_t kCount = 20000;
    Random random(2);
    std::vector<double> firsts(kCount);
    std::vector<double> seconds(kCount);
    for (int64_t i = 0; i < kCount; ++i)
      std::tie(firsts[i], seconds[i]) = near_subnormal(random, dtype);
    const Tensor a = tensor_of(dtype, {kCount}, firsts);
    const Tensor b = tensor_of(dtype, {kCount}, seconds);
    for_each_program(dtype, [&](std::span<const Instruction> steps) {
      std::vector<Tensor> inputs = {a, b};
      for (Tensor& input : inputs) input.desc = {dtype, {std::ssize(steps), kCount}, {0, 1}};
      const TensorDesc output = TensorDesc::row_major(steps[0].dtype, inputs[0].dims());
      const Elementwise program = one_step_per_row(steps, inputs);
      for (const bool is_interpreted : {false, true}) {
        const Tensor got = run(program, inputs, output, is_interpreted ? INT32_MAX : 0);
        for (int64_t row = 0; row < std::ssize(steps); ++row) {
          CAPTURE(is_interpreted);
          CHECK_EQ(first_wrong(steps[row], a, b, got, row), "");
        }
      }
    });
  }

  void check_subnormal_softmax(DType dtype) {
    if (!(dtype == DType::kF32 ? device_.facts().has_subnormals : device_.facts().has_f64)) return;
    constexpr int64_t kCount = 41;
    std::vector<double> values(kCount);
    for (int64_t i = 1; i < kCount; ++i)
      values[i] = (dtype == DType::kF32 ? -85 : -706) - 0.5 * static_cast<double>(i);
    const Tensor x = tensor_of(dtype, {1, kCount, 1}, values);
    const Tensor y = run_kernel(device_, Softmax{1, false}, {x}, {x.desc}).outputs[0];
    for (int64_t i = 0; i < kCount; ++i) {
      CAPTURE(values[i]);
      CHECK(is_within(get(y, {0, i, 0}), std::exp(values[i]), dtype, 3));
    }
  }

  void check_casts(const std::vector<DType>& sources, DType target) {
    std::vector<Instruction> steps;
    std::vector<Tensor> inputs;
    for (const DType source : sources) {
      steps.push_back({ElementOp::kCast, target, {static_cast<uint8_t>(inputs.size())}});
      inputs.push_back(special_values(source, std::ssize(sources), 1));
    }
    check(steps, inputs);
  }

  // Against the C library, with small and huge quotients side by side.
  void check_remainders(DType dtype) {
    constexpr int64_t kCount = 4096;
    Random random(1);
    const auto numbers = [&] {
      std::vector<double> values(kCount);
      for (double& value : values) value = any_magnitude(random);
      return tensor_of(dtype, {kCount}, values);
    };
    const std::vector<Tensor> inputs = {numbers(), numbers()};
    const Tensor want = guarded_tensor(inputs[0].desc);
    for (int64_t i = 0; i < kCount; ++i) {
      set(want, {i}, std::fmod(get(inputs[0], {i}), get(inputs[1], {i})));
    }
    Elementwise program;
    program.append({ElementOp::kFmod, dtype, {0, 1}});
    for (const int interpreted_work : {0, 1 << 20}) {
      CAPTURE(interpreted_work);
      CHECK_EQ(mismatch(run(program, inputs, want.desc, interpreted_work), want, 0, 0), "");
    }
  }

 private:
  static void for_each_program(DType dtype, FunctionRef<void(std::span<const Instruction>)> visit) {
    constexpr size_t kOpsPerProgram = Elementwise::kMaxInstructions / 2;
    for (const bool gives_bool : {false, true}) {
      std::vector<Instruction> steps;
      for (int code = 1; code <= UINT8_MAX; ++code) {
        const auto op = static_cast<ElementOp>(code);
        const ElementOpInfo info = info_of(op);
        if (op == ElementOp::kCast || op == ElementOp::kSelect) continue;
        if (info.arity == 0 || !contains(info.dtypes, dtype) || info.gives_bool != gives_bool)
          continue;
        steps.push_back({op, gives_bool ? DType::kBool : dtype, {0, 1}, false, 0.25F, 0.75F});
      }
      for (size_t first = 0; first < steps.size(); first += kOpsPerProgram) {
        visit(std::span(steps).subspan(first, std::min(kOpsPerProgram, steps.size() - first)));
      }
    }
  }

  Tensor run(const Elementwise& program, const std::vector<Tensor>& inputs,
             const TensorDesc& output, int interpreted_work) {
    opencl::Tuning tuning = device_.tuning();
    tuning.interpreted_work = interpreted_work;
    device_.set_tuning(tuning);
    const KernelResult result = run_kernel(device_, program, inputs, {output});
    CHECK_EQ(result.variant == "interpreted", interpreted_work > 0);
    return result.outputs[0];
  }

  static opencl::DeviceOptions options() {
    opencl::DeviceOptions chosen = opencl::choose_device("opencl");
    chosen.cache_folder = WEFT_TEST_CACHE;
    chosen.is_trusted = true;
    return chosen;
  }

  static std::string first_wrong(const Instruction& step, const Tensor& a, const Tensor& b,
                                 const Tensor& results, int64_t row) {
    for (int64_t i = 0; i < a.count(); ++i) {
      const double x = get(a, {i});
      const double y = get(b, {i});
      const double got = get(results, {row, i});
      const double want = tail_reference(step, x, y);
      if (is_within(got, want, a.dtype(), allowed_ulps(step.op, a.dtype(), x))) continue;
      return cat(info_of(step.op).name, " of ", a.dtype(), " ", x, " and ", y, " is ", got,
                 ", not ", want);
    }
    return "";
  }

  // Adds the masks that select the rows to the inputs.
  static Elementwise one_step_per_row(std::span<const Instruction> steps,
                                      std::vector<Tensor>& inputs) {
    const TensorDesc output = TensorDesc::row_major(steps[0].dtype, inputs[0].dims());
    const size_t first_mask = inputs.size();
    const size_t first_result = first_mask + steps.size() - 1;
    Elementwise program;
    for (size_t row = 0; row < steps.size(); ++row) {
      program.append(steps[row]);
      if (row == 0) continue;
      std::vector<double> flags(steps.size());
      flags[row] = 1;
      inputs.push_back(tensor_of(DType::kBool, {std::ssize(steps)}, flags));
      inputs.back().desc = {DType::kBool, output.dims, {1, 0}};
      const auto latest = static_cast<uint8_t>(first_result + program.length - 1);
      program.append(
          {ElementOp::kSelect,
           output.dtype,
           {static_cast<uint8_t>(first_mask + row - 1), latest, static_cast<uint8_t>(latest - 1)}});
    }
    return program;
  }

  void check(std::span<const Instruction> steps, std::vector<Tensor> inputs) {
    const TensorDesc output = TensorDesc::row_major(steps[0].dtype, inputs[0].dims());
    std::string title = cat(inputs[0].dtype(), " to ", output.dtype, ":");
    for (const Instruction& step : steps) title += cat(" ", info_of(step.op).name);
    INFO(title);
    const Elementwise program = one_step_per_row(steps, inputs);
    const Tensor got = run(program, inputs, output, 0);
    const Tensor want = run(program, inputs, output, 1 << 20);
    const double error = steps[0].op == ElementOp::kCast ? 0
                         : output.dtype == DType::kF32   ? 1e-6
                                                         : 1e-14;
    CHECK_EQ(is_float(output.dtype) ? mismatch(got, want, 0, error) : bit_mismatch(got, want), "");
  }

  opencl::OpenClDevice device_;
};

TEST_CASE("generated kernels: every op on f32") { Generated().check_ops(DType::kF32); }

TEST_CASE("subnormal operands and results of f32") {
  Generated generated;
  generated.check_subnormals(DType::kF32);
  generated.check_subnormal_softmax(DType::kF32);
}

TEST_CASE("subnormal operands and results of f64" * doctest::test_suite("slow")) {
  Generated generated;
  generated.check_subnormals(DType::kF64);
  generated.check_subnormal_softmax(DType::kF64);
}

TEST_CASE("generated kernels: a remainder is exact, whatever shares its vector") {
  Generated generated;
  for (const DType dtype : {DType::kF32, DType::kF64}) generated.check_remainders(dtype);
}

TEST_CASE("generated kernels: every op on other dtypes" * doctest::test_suite("slow")) {
  using enum DType;
  Generated generated;
  for (const DType dtype : {kF64, kI8, kU16, kI32, kU64, kBool}) generated.check_ops(dtype);
}

TEST_CASE("generated kernels: casts" * doctest::test_suite("slow")) {
  using enum DType;
  Generated generated;
  for (int code = 1; is_dtype(code); ++code) {
    generated.check_casts({kF32, kF64, kF16, kBF16, kBool}, static_cast<DType>(code));
    generated.check_casts({kI8, kU16, kI32, kU32, kI64, kU64}, static_cast<DType>(code));
  }
}

}  // namespace
}  // namespace weft::test
