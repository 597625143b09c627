// Extents against plain arithmetic: wherever the guards pass, a formula has the plain value.
#include "src/shape/formula.h"

#include <doctest/doctest.h>

#include <algorithm>

#include "tests/support/kernel_harness.h"

namespace weft::test {
namespace {

// The same seed gives the same steps, for plain numbers and for extents with formulas.
std::vector<Extent> random_arithmetic(uint64_t seed, std::vector<Extent> values) {
  Random random(seed);
  const auto any = [&]() -> Extent {
    if (random.integer(0, 3) == 0) return random.integer(-3, 6);
    return values[static_cast<size_t>(random.integer(0, std::ssize(values) - 1))];
  };
  for (int step = 0; step < 8; ++step) {
    const Extent a = any();
    const Extent b = any();
    const Extent c = any();
    const auto result = [&]() -> Extent {
      switch (random.integer(0, 14)) {
        case 0: return a + b;
        case 1: return a - b;
        case 2: return a * b;
        case 3: return b != 0 ? a / b : c;
        case 4: return b != 0 ? a % b : c;
        case 5: return b != 0 ? floor_div(a, b) : c;
        case 6: return b != 0 ? ceil_div(a * c, b) : c;
        case 7: return smaller_of(a, b);
        case 8: return larger_of(a, b);
        case 9: return is_equal(a, b);
        case 10: return is_less(a, b);
        case 11: return choose(a, b, c);
        case 13: return a == b ? a - b : c;
        case 12: return a < b ? a : c;
        default: return int64_t{a} + 1;
      }
    }();
    // Small enough that no product overflows.
    values.push_back(result > 1000 || result < -1000 ? Extent(7) : result);
  }
  return values;
}

TEST_CASE("formulas give the plain values for all dimensions that pass their guards") {
  constexpr int64_t kSide = 8;
  int admitted = 0;
  for (uint64_t seed = 0; seed < 1000; ++seed) {
    CAPTURE(seed);
    Formulas formulas;
    const Dims traced = {static_cast<int64_t>(seed % kSide), static_cast<int64_t>(seed % 5)};
    const std::vector<Extent> results = random_arithmetic(
        seed, {formulas.add_dimension(traced[0]), formulas.add_dimension(traced[1])});
    REQUIRE(formulas.evaluate(traced) == formulas.traced_values());
    for (int64_t i = 0; i < kSide * kSide; ++i) {
      const Dims other = {i / kSide, i % kSide};
      const std::optional<std::vector<int64_t>> values = formulas.evaluate(other);
      if (!values) continue;
      ++admitted;
      const auto agrees = [&](Extent got, int64_t want) {
        return Formulas::value_of(got, *values) == want;
      };
      REQUIRE(std::ranges::equal(results, random_arithmetic(seed, {other[0], other[1]}), agrees));
    }
  }
  CHECK(admitted > 20000);
}

TEST_CASE("what a reshape multiplies, another divides out again without a guard") {
  Formulas formulas;
  const Extent rows = formulas.add_dimension(3);
  const Extent length = formulas.add_dimension(5) + 1;
  CHECK(always_equal(length * rows * 64 / 64 - rows * length, 0));
  CHECK(always_equal(rows * 12 / 4, rows + rows + rows));
  CHECK(always_equal(larger_of(rows, 0), rows));
  CHECK_FALSE(always_equal(rows * 2, length));
  CHECK(formulas.evaluate(Dims{0, 0}).has_value());
  CHECK(formulas.evaluate(Dims{900, 7}).has_value());
}

TEST_CASE("a comparison guards its answer, and a conversion the number") {
  Formulas formulas;
  const Extent n = formulas.add_dimension(3);
  const bool is_short = n < 8;
  CHECK(is_short);
  CHECK(formulas.evaluate(Dims{7}).has_value());
  CHECK_FALSE(formulas.evaluate(Dims{8}).has_value());
  CHECK_FALSE(formulas.admits_one_shape());
  CHECK(int64_t{n} == 3);
  CHECK_FALSE(formulas.evaluate(Dims{7}).has_value());
  CHECK(formulas.admits_one_shape());
}

TEST_CASE("extents that were found equal count as one") {
  Formulas formulas;
  const Extent a = formulas.add_dimension(3);
  const Extent b = formulas.add_dimension(3);
  CHECK_FALSE(always_equal(a, b));
  const bool agree = a == b;
  CHECK(agree);
  CHECK(always_equal(a * 4 + 1, b * 4 + 1));
  CHECK(formulas.evaluate(Dims{9, 9}).has_value());
  CHECK_FALSE(formulas.evaluate(Dims{9, 3}).has_value());
}

TEST_CASE("formulas that would grow very long become guards") {
  Formulas formulas;
  Extent power = formulas.add_dimension(1);
  for (int step = 0; step < 100; ++step) power *= power;
  Extent total = 0;
  for (int term = 0; term < 1000; ++term) total += formulas.add_dimension(2);
  CHECK(power.is_fixed());
  CHECK(int64_t{power + total} == 2001);
  for (const Formula& formula : formulas.all()) REQUIRE(formula.operands.size() <= 64);
}

TEST_CASE("dimensions for which a formula overflows are not admitted") {
  Formulas formulas;
  const Extent n = formulas.add_dimension(3);
  const Extent cube = n * n * n;
  const std::vector<int64_t> values =
      formulas.evaluate(Dims{1000}).value_or(formulas.traced_values());
  CHECK(Formulas::value_of(cube, values) == 1'000'000'000);
  CHECK_FALSE(formulas.evaluate(Dims{int64_t{1} << 22}).has_value());
}

}  // namespace
}  // namespace weft::test
