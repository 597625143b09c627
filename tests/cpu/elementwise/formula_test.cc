// Each elementwise op and cast in each dtype, on special values and in every lane.
#include <doctest/doctest.h>

#include <cfloat>
#include <cmath>
#include <cstring>
#include <set>

#include "src/core/error.h"
#include "src/core/float_mode.h"
#include "tests/cpu/elementwise/reference.h"

namespace weft::test {
namespace {

using Op = ElementOp;

const std::vector<DType> kIntegerDTypes = {DType::kI8,  DType::kU8,  DType::kI16,
                                           DType::kU16, DType::kI32, DType::kU32,
                                           DType::kI64, DType::kU64, DType::kBool};
const std::vector<DType> kFloatDTypes = {DType::kF32, DType::kF64, DType::kF16, DType::kBF16};

// There is an odd number of these, so that each comes to every lane.
const std::vector<double> kSpecialFloats = {
    NAN,  INFINITY, -INFINITY, 0.0,  -0.0, 1,     -1,      2,        -2,  3,
    -3,   0.5,      -0.5,      1.5,  -2.5, 0.1,   7.25,    -100,     100, 0.49999997,
    1e30, -1e30,    1e-30,     1e-5, 1e6,  -1e-9, FLT_MAX, -8388609, 4.5};

// Integers with the edges of every width in their low bits.
std::vector<int64_t> special_integers() {
  std::vector<int64_t> values = {0, 1, -1, 2, -2, 3, -7, 7, 8, 15, 16, 31, 32, 63, 64, 100, 12345};
  for (const int bits : {7, 15, 31, 63}) {
    values.push_back(static_cast<int64_t>(uint64_t{1} << bits));
    values.push_back(static_cast<int64_t>((uint64_t{1} << bits) - 1));
  }
  return values;
}

template <class T>
std::pair<std::vector<T>, std::vector<T>> all_pairs(const std::vector<T>& values) {
  std::pair<std::vector<T>, std::vector<T>> pairs;
  for (const T first : values) {
    pairs.first.insert(pairs.first.end(), values.size(), first);
    pairs.second.insert(pairs.second.end(), values.begin(), values.end());
  }
  return {pairs.second, pairs.first};
}

Tensor vector_of(DType dtype, const std::vector<double>& values) {
  return tensor_of(dtype, {std::ssize(values)}, values);
}

Tensor part_of(Tensor tensor, int64_t first, int64_t count) {
  tensor.offset_bytes += first * size_of(tensor.dtype());
  tensor.desc.dims = {count};
  return tensor;
}

bool is_exact(Op op) {
  static const std::set<Op> exact = {Op::kNeg,
                                     Op::kAbs,
                                     Op::kSign,
                                     Op::kRelu,
                                     Op::kFloor,
                                     Op::kCeil,
                                     Op::kRound,
                                     Op::kTrunc,
                                     Op::kSqrt,
                                     Op::kAdd,
                                     Op::kReciprocal,
                                     Op::kSub,
                                     Op::kMul,
                                     Op::kDiv,
                                     Op::kMod,
                                     Op::kFmod,
                                     Op::kFloorDiv,
                                     Op::kPrelu,
                                     Op::kClamp,
                                     Op::kMaximum,
                                     Op::kMinimum,
                                     Op::kLeakyRelu,
                                     Op::kSquaredDifference};
  return exact.contains(op) || info_of(op).gives_bool;
}

Tensor float_results(const Instruction& instruction, const Tensor& a, const Tensor& b,
                     bool has_subnormals = true) {
  const FloatMode mode(!has_subnormals);
  Tensor want = guarded_tensor(TensorDesc::row_major(instruction.dtype, a.dims()));
  for (int64_t i = 0; i < a.count(); ++i) {
    set(want, {i}, float_reference(instruction, get(a, {i}), get(b, {i})));
  }
  return want;
}

// 32-bit Arm flushes in its vector unit and not in its scalar one, which divides. So each element
// has to be one of the two results.
void allow_flushing(const Tensor& got, const Tensor& flushed, const Tensor& want) {
  for (int64_t i = 0; i < want.count(); ++i) {
    const double value = get(got, {i});
    const double other = get(flushed, {i});
    if (value == other || (std::isnan(value) && std::isnan(other))) set(want, {i}, other);
  }
}

// Also compares the signs of zeros. accuracy_test.cc has the close bounds of the inexact ops.
std::string float_mismatch(const Tensor& got, const Tensor& want, bool exact) {
  for (int64_t i = 0; i < want.count(); ++i) {
    const double value = get(want, {i});
    if (value == 0 && std::signbit(value) != std::signbit(get(got, {i}))) {
      return cat("at ", i, ": got ", get(got, {i}), ", want ", value);
    }
  }
  if (exact) return mismatch(got, want, 0, 0);
  return mismatch(got, want, 0, want.dtype() == DType::kF32 ? 2e-6 : 1e-12);
}

TEST_CASE("float ops follow their definitions on all pairs of special values") {
  const auto [first, second] = all_pairs(kSpecialFloats);
  for (const DType dtype : {DType::kF32, DType::kF64}) {
    const Tensor a = vector_of(dtype, first);
    const Tensor b = vector_of(dtype, second);
    for (const Op op : formula_ops()) {
      if (!contains(info_of(op).dtypes, dtype)) continue;
      const Instruction instruction = instruction_of(op, dtype);
      for (const Backend& backend : backends()) {
        INFO(cat(info_of(op).name, " ", dtype, " on ", backend.name));
        const Tensor got = run_instruction(*backend.device, instruction, {a, b});
        const Tensor want = float_results(instruction, a, b);
        if (!backend.has_subnormals && dtype == DType::kF32) {
          allow_flushing(got, float_results(instruction, a, b, false), want);
        }
        CHECK_EQ(float_mismatch(got, want, is_exact(op)), "");
      }
    }
  }
}

TEST_CASE("float ops take and give subnormals") {
  for (const DType dtype : {DType::kF32, DType::kF64}) {
    const double least = dtype == DType::kF32 ? FLT_TRUE_MIN : DBL_TRUE_MIN;
    const auto [first, second] = all_pairs<double>(
        {0, 1, -2, 0.5, 3, 6 * least, -70001 * least, 0x1p22 * least, 0x1p24 * least});
    const Tensor a = vector_of(dtype, first);
    const Tensor b = vector_of(dtype, second);
    for (const Op op : formula_ops()) {
      if (!contains(info_of(op).dtypes, dtype)) continue;
      const Instruction instruction = instruction_of(op, dtype);
      const Tensor want = float_results(instruction, a, b);
      for (const Backend& backend : backends()) {
        if (!backend.has_subnormals) continue;
        INFO(cat(info_of(op).name, " ", dtype, " on ", backend.name));
        const Tensor got = run_instruction(*backend.device, instruction, {a, b});
        const double relative = dtype == DType::kF32 ? 2e-6 : 1e-12;
        CHECK_EQ(is_exact(op) ? mismatch(got, want, 0, 0) : mismatch(got, want, least, relative),
                 "");
      }
    }
  }
}

TEST_CASE("a float result depends neither on the lane nor on the length") {
  const auto [first, second] = all_pairs(kSpecialFloats);
  const Tensor a = vector_of(DType::kF32, first);
  const Tensor b = vector_of(DType::kF32, second);
  Random random(1);
  for (const Backend& backend : backends()) {
    for (const Op op : formula_ops()) {
      if (!contains(info_of(op).dtypes, DType::kF32)) continue;
      INFO(cat(info_of(op).name, " on ", backend.name));
      const Instruction instruction = instruction_of(op, DType::kF32);
      const Tensor whole = run_instruction(*backend.device, instruction, {a, b});
      for (const int64_t count : {2, 3, 7, 8, 13, 31, 33, 70}) {
        const int64_t start = random.integer(0, a.count() - count);
        const Tensor got = run_instruction(*backend.device, instruction,
                                           {part_of(a, start, count), part_of(b, start, count)});
        CHECK_EQ(float_mismatch(got, part_of(whole, start, count), true), "");
      }
    }
  }
}

TEST_CASE("pow with a uniform exponent has the special values of pow") {
  for (const DType dtype : {DType::kF32, DType::kF64}) {
    const Tensor base = vector_of(dtype, kSpecialFloats);
    for (const double exponent : kSpecialFloats) {
      const Tensor power = repeated(vector_of(dtype, {exponent}), base.dims());
      for (const Op op : {Op::kPow, Op::kPowPropagateNan}) {
        const Instruction instruction = instruction_of(op, dtype);
        const Tensor want = float_results(instruction, base, power);
        for (const Backend& backend : backends()) {
          INFO(cat(info_of(op).name, " ", exponent, " ", dtype, " on ", backend.name));
          const Tensor got = run_instruction(*backend.device, instruction, {base, power});
          CHECK_EQ(float_mismatch(got, want, false), "");
        }
      }
    }
  }
}

TEST_CASE("mod and fmod are exact, also next to a multiple of the divisor") {
  Random random(2);
  std::vector<double> dividends;
  std::vector<double> divisors;
  for (int i = 0; i < 6000; ++i) {
    const auto divisor = static_cast<float>(random.real(-1, 1) * std::exp2(random.real(-60, 60)));
    const double times = std::round(random.real(-1, 1) * std::exp2(i / 150));
    const auto multiple = static_cast<float>(divisor * times);
    dividends.push_back(random.coin() ? multiple : std::nextafter(multiple, 0.0F));
    divisors.push_back(divisor);
  }
  const Tensor a = vector_of(DType::kF32, dividends);
  const Tensor b = vector_of(DType::kF32, divisors);
  for (const Op op : {Op::kMod, Op::kFmod}) {
    const Instruction instruction = instruction_of(op, DType::kF32);
    const Tensor want = float_results(instruction, a, b);
    for (const Backend& backend : backends()) {
      INFO(cat(info_of(op).name, " on ", backend.name));
      CHECK_EQ(float_mismatch(run_instruction(*backend.device, instruction, {a, b}), want, true),
               "");
    }
  }
}

int64_t integer_at(const Tensor& tensor, int64_t i) {
  return load_as_int64(tensor.dtype(), address(tensor, {i}));
}

TEST_CASE("integer and bool ops wrap and never trap") {
  const auto [first, second] = all_pairs(special_integers());
  for (const DType dtype : kIntegerDTypes) {
    const Tensor a = tensor_of_bits(dtype, first);
    const Tensor b = tensor_of_bits(dtype, second);
    for (const Op op : formula_ops()) {
      if (!contains(info_of(op).dtypes, dtype)) continue;
      const Instruction instruction = instruction_of(op, dtype);
      std::vector<int64_t> results;
      for (int64_t i = 0; i < a.count(); ++i) {
        results.push_back(integer_reference(op, dtype, integer_at(a, i), integer_at(b, i)));
      }
      const Tensor want = tensor_of_bits(instruction.dtype, results);
      for (const Backend& backend : backends()) {
        INFO(cat(info_of(op).name, " ", dtype, " on ", backend.name));
        CHECK_EQ(bit_mismatch(run_instruction(*backend.device, instruction, {a, b}), want), "");
      }
    }
  }
}

std::vector<DType> all_dtypes() {
  std::vector<DType> dtypes = kFloatDTypes;
  dtypes.insert(dtypes.end(), kIntegerDTypes.begin(), kIntegerDTypes.end());
  return dtypes;
}

TEST_CASE("select copies bits, and any byte but zero is true") {
  Random random(3);
  for (const DType dtype : all_dtypes()) {
    std::vector<int64_t> conditions;
    std::vector<int64_t> yes;
    std::vector<int64_t> no;
    std::vector<int64_t> picked;
    for (int i = 0; i < 131; ++i) {
      conditions.push_back(random.coin() ? 0 : random.integer(1, 255));
      yes.push_back(static_cast<int64_t>(random.next() & (dtype == DType::kBool ? 1 : ~0ULL)));
      no.push_back(static_cast<int64_t>(random.next() & (dtype == DType::kBool ? 1 : ~0ULL)));
      picked.push_back(conditions.back() != 0 ? yes.back() : no.back());
    }
    const std::vector<Tensor> inputs = {tensor_of_bits(DType::kBool, conditions),
                                        tensor_of_bits(dtype, yes), tensor_of_bits(dtype, no)};
    for (const Backend& backend : backends()) {
      INFO(cat(dtype, " on ", backend.name));
      const Tensor got =
          run_instruction(*backend.device, instruction_of(Op::kSelect, dtype), inputs);
      CHECK_EQ(bit_mismatch(got, tensor_of_bits(dtype, picked)), "");
    }
  }
}

Tensor cast_reference(const Tensor& x, DType to) {
  if (!is_float(x.dtype()) && is_integer(to)) {
    std::vector<int64_t> values;
    for (int64_t i = 0; i < x.count(); ++i) values.push_back(integer_at(x, i));
    return tensor_of_bits(to, values);
  }
  Tensor want = guarded_tensor(TensorDesc::row_major(to, x.dims()));
  for (int64_t i = 0; i < x.count(); ++i) set(want, {i}, get(x, {i}));
  return want;
}

void check_cast(const Tensor& x, const Tensor& want) {
  for (const Backend& backend : backends()) {
    INFO(cat(x.dtype(), " to ", want.dtype(), " on ", backend.name));
    const Tensor got = run_instruction(*backend.device, {Op::kCast, want.dtype()}, {x});
    CHECK_EQ(is_float(want.dtype()) ? float_mismatch(got, want, true) : bit_mismatch(got, want),
             "");
  }
}

TEST_CASE("casts between all dtypes") {
  std::vector<double> floats = kSpecialFloats;
  for (const int bits : {7, 8, 15, 16, 31, 32, 63, 64}) {
    for (const double factor : {1.0, -1.0, 0.9999999, -0.9999999, 1.01, -1.01}) {
      floats.push_back(std::ldexp(factor, bits));
    }
  }
  std::vector<int64_t> integers = special_integers();
  integers.insert(integers.end(), {-129, 256, 2049, 2051, 65519, 65520, 16777217, 16842753});
  for (const DType from : all_dtypes()) {
    const Tensor x = is_float(from) ? vector_of(from, floats) : tensor_of_bits(from, integers);
    for (const DType to : all_dtypes()) check_cast(x, cast_reference(x, to));
  }
}

TEST_CASE("a long integer is rounded to a float once") {
  const int64_t top = int64_t{1} << 60;
  check_cast(tensor_of_bits(DType::kI64, {top + (top >> 8) + 1, -top - (top >> 8) - 1}),
             vector_of(DType::kBF16, {0x1.02p60, -0x1.02p60}));
  check_cast(tensor_of_bits(DType::kU64, {top + (top >> 24) + 1}),
             vector_of(DType::kF32, {0x1.000002p60}));
}

TEST_CASE("16-bit floats widen exactly, and narrow to the nearest even, subnormals too") {
  for (const DType dtype : {DType::kF16, DType::kBF16}) {
    std::vector<int64_t> patterns;
    for (int64_t bits = 0; bits < 65536; bits += bits % 0x7c00 < 1100 ? 1 : 13) {
      patterns.push_back(bits);
    }
    const Tensor narrow = tensor_of_bits(dtype, patterns);
    check_cast(narrow, cast_reference(narrow, DType::kF32));

    std::vector<double> around_ties;
    const auto widen = dtype == DType::kF16 ? f16_to_float : bf16_to_float;
    for (const int64_t bits : patterns) {
      const float low = widen(static_cast<uint16_t>(bits));
      const auto tie =
          static_cast<float>((double{low} + widen(static_cast<uint16_t>(bits + 1))) / 2);
      around_ties.insert(around_ties.end(),
                         {tie, std::nextafter(tie, low), std::nextafter(tie, 2 * tie)});
    }
    const Tensor wide = vector_of(DType::kF32, around_ties);
    check_cast(wide, cast_reference(wide, dtype));
  }
}

}  // namespace
}  // namespace weft::test
