// Holds the f32 functions to the errors that docs/accuracy.md states.
#include <doctest/doctest.h>

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>
#include <cstdio>

#include "src/core/error.h"
#include "tests/cpu/elementwise/reference.h"

namespace weft::test {
namespace {

using Op = ElementOp;

struct Bound {
  Op op;
  double cpu_ulps;
  // What the OpenCL specification allows, or the sum of that over a formula's steps.
  double device_ulps;
  // Half of the samples lie between these, and the others anywhere from `lowest` up.
  double low;
  double high;
  double lowest = -INFINITY;
};

const Bound kBounds[] = {
    {Op::kRsqrt, 1.5, 6, 0, 4},         {Op::kExp, 1.5, 3, -105, 90},
    {Op::kExpm1, 2, 3, -2, 2},          {Op::kLog, 1, 3, 0, 3},
    {Op::kLog1p, 1.5, 2, -1, 2},        {Op::kSin, 2, 4, -70000, 70000},
    {Op::kCos, 2, 4, -70000, 70000},    {Op::kTan, 4, 5, -70000, 70000},
    {Op::kAsin, 4, 4, -1, 1},           {Op::kAcos, 4, 4, -1, 1},
    {Op::kAtan, 2.5, 5, -3, 3},         {Op::kSinh, 4, 4, -90, 90},
    {Op::kCosh, 4, 4, -90, 90},         {Op::kTanh, 3, 5, -4, 4},
    {Op::kAsinh, 3, 4, -3, 3},          {Op::kAcosh, 3, 4, 1, 3},
    {Op::kAtanh, 3, 5, -1, 1},          {Op::kErf, 2.5, 16, -4, 4},
    {Op::kSigmoid, 3, 10, -20, 20},     {Op::kSigmoid, 3, 10, -105, -80},
    {Op::kSoftplus, 3, 10, -105, -80},  {Op::kSilu, 4, 12, -110, -80},
    {Op::kSoftplus, 3, 10, -20, 20},    {Op::kSilu, 4, 12, -20, 20},
    {Op::kGelu, 7, 400, -15, 6},        {Op::kGeluTanh, 5, 16, -1, 6, -1},
    {Op::kGeluTanh, 256, 400, -11, -1}, {Op::kPow, 0.6, 16, 0, 2},
    {Op::kAtan2, 2.5, 6, -2, 2},        {Op::kMish, 5, 16, -20, 20},
    {Op::kMish, 5, 16, -110, -80},
};

double error_in_ulps(float got, double want) {
  if (std::isnan(want) || std::isnan(got))
    return std::isnan(want) == std::isnan(got) ? 0 : INFINITY;
  // Infinity stands one place after the largest finite number.
  const double finite_got = std::clamp<double>(got, -0x1p128, 0x1p128);
  const double finite_want = std::clamp(want, -0x1p128, 0x1p128);
  const int exponent = std::clamp(std::ilogb(finite_want), -126, 127);
  return std::ldexp(std::abs(finite_got - finite_want), 23 - exponent);
}

// Every exponent is as likely as any other.
float any_finite_float(Random& random, double lowest = -INFINITY) {
  while (true) {
    const auto value = std::bit_cast<float>(static_cast<uint32_t>(random.next()));
    if (std::isfinite(value) && value >= lowest) return value;
  }
}

float second_operand(Random& random, const Bound& bound, float first, bool is_anywhere) {
  if (bound.op == Op::kPow && first != 0 && first != 1) {
    // So that the results cover the range of f32.
    const double exponent = random.real(-152, 130) / std::log2(std::abs(first));
    return static_cast<float>(first < 0 ? std::round(exponent) : exponent);
  }
  return is_anywhere ? any_finite_float(random) : static_cast<float>(random.real(-2, 2));
}

// Raises each back end's entry of `worst` to its largest error on `count` new samples.
void measure(const Bound& bound, Random& random, int64_t count, std::vector<double>& worst) {
  const Instruction instruction = instruction_of(bound.op, DType::kF32);
  const bool is_binary = info_of(bound.op).arity == 2;
  const Tensor a = guarded_tensor(TensorDesc::row_major(DType::kF32, {count}));
  const Tensor b = guarded_tensor(a.desc);
  auto* const first = reinterpret_cast<float*>(a.data());
  auto* const second = reinterpret_cast<float*>(b.data());
  std::vector<double> want(count);
  for (int64_t i = 0; i < count; ++i) {
    const bool is_anywhere = i % 2 == 0;
    first[i] = is_anywhere ? any_finite_float(random, bound.lowest)
                           : static_cast<float>(random.real(bound.low, bound.high));
    second[i] = is_binary ? second_operand(random, bound, first[i], is_anywhere) : 0;
    want[i] = float_reference(instruction, first[i], second[i]);
  }
  for (size_t k = 0; k < backends().size(); ++k) {
    const Tensor result = run_instruction(*backends()[k].device, instruction, {a, b});
    const auto* const got = reinterpret_cast<const float*>(result.data());
    for (int64_t i = 0; i < count; ++i) {
      const bool is_tiny = std::abs(want[i]) < 2 * FLT_MIN || std::abs(first[i]) < FLT_MIN ||
                           (is_binary && std::abs(second[i]) < FLT_MIN);
      if (is_tiny && !backends()[k].has_subnormals) continue;
      worst[k] = std::max(worst[k], error_in_ulps(got[i], want[i]));
    }
  }
}

// Returns a table of the largest errors.
std::string check_bounds(uint64_t seed, int rounds, int64_t samples_per_round) {
  std::string table;
  for (const Bound& bound : kBounds) {
    Random random(seed);
    std::vector<double> worst(backends().size());
    for (int round = 0; round < rounds; ++round) measure(bound, random, samples_per_round, worst);
    table += info_of(bound.op).name;
    for (size_t k = 0; k < worst.size(); ++k) {
      const Backend& backend = backends()[k];
      INFO(cat(info_of(bound.op).name, " on ", backend.name));
      CHECK_LE(worst[k], backend.device->is_host() ? bound.cpu_ulps : bound.device_ulps);
      table += cat(" | ", backend.name, " ", std::ceil(worst[k] * 100) / 100);
    }
    table += "\n";
  }
  return table;
}

TEST_CASE("functions keep to their stated errors") { check_bounds(1, 1, scaled_rounds(20000)); }

TEST_CASE("functions keep to their stated errors in a dense sweep" * doctest::test_suite("slow")) {
  std::fputs(check_bounds(uint64_t{1} << 40, scaled_rounds(64), 65536).c_str(), stdout);
}

TEST_CASE("pow is exact on the CPU where the result is a small integer") {
  std::vector<double> bases;
  std::vector<double> exponents;
  std::vector<double> powers;
  for (int base = -40; base <= 40; ++base) {
    double power = 1;
    for (int exponent = 0; exponent < 24 && std::abs(power) <= 0x1p24; ++exponent, power *= base) {
      bases.push_back(base);
      exponents.push_back(exponent);
      powers.push_back(power);
    }
  }
  const Dims dims = {std::ssize(bases)};
  for (const Backend& backend : backends()) {
    if (!backend.device->is_host()) continue;
    const Tensor got = run_instruction(
        *backend.device, instruction_of(Op::kPow, DType::kF32),
        {tensor_of(DType::kF32, dims, bases), tensor_of(DType::kF32, dims, exponents)});
    CHECK_EQ(mismatch(got, tensor_of(DType::kF32, dims, powers), 0, 0), "");
  }
}

}  // namespace
}  // namespace weft::test
