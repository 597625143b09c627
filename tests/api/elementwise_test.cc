// Elementwise ops of every dtype, against the C library and wide integer arithmetic.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "tests/api/fixture.h"

namespace weft_test {
namespace {

constexpr weft_dtype kFloats[] = {WEFT_F32, WEFT_F64, WEFT_F16, WEFT_BF16};

bool is_comparison(weft_binary_op op) { return op >= WEFT_EQUAL && op <= WEFT_GREATER_EQUAL; }

bool is_defined(weft_binary_op op, weft_dtype dtype) {
  if (is_float(dtype)) return op <= WEFT_GREATER_EQUAL;
  if (dtype == WEFT_BOOL) return op >= WEFT_EQUAL && op <= WEFT_XOR;
  return op != WEFT_ATAN2 && op != WEFT_PRELU;
}

template <class T>
bool compare(weft_binary_op op, T a, T b) {
  switch (op) {
    case WEFT_EQUAL: return a == b;
    case WEFT_NOT_EQUAL: return a != b;
    case WEFT_LESS: return a < b;
    case WEFT_LESS_EQUAL: return a <= b;
    case WEFT_GREATER: return a > b;
    default: return a >= b;
  }
}

template <class T>
double float_binary(weft_binary_op op, T a, T b) {
  const bool has_nan = std::isnan(a) || std::isnan(b);
  const bool a_is_lower = a < b || (a == b && std::signbit(a));
  const T remainder = std::fmod(a, b);
  switch (op) {
    case WEFT_ADD: return a + b;
    case WEFT_SUB: return a - b;
    case WEFT_MUL: return a * b;
    case WEFT_DIV: return a / b;
    case WEFT_FLOOR_DIV: return std::floor(a / b);
    case WEFT_MOD:
      if (remainder == 0) return std::copysign(T{0}, b);
      return std::signbit(remainder) != std::signbit(b) ? remainder + b : remainder;
    case WEFT_FMOD: return remainder;
    case WEFT_POW: return std::pow(a, b);
    case WEFT_POW_PROPAGATE_NAN: return has_nan ? kNan : std::pow(a, b);
    case WEFT_MAXIMUM: return has_nan ? kNan : (a_is_lower ? b : a);
    case WEFT_MINIMUM: return has_nan ? kNan : (a_is_lower ? a : b);
    case WEFT_SQUARED_DIFFERENCE: return (a - b) * (a - b);
    case WEFT_ATAN2: return std::atan2(a, b);
    case WEFT_PRELU: return a < 0 ? a * b : a;
    default: return compare(op, a, b) ? 1 : 0;
  }
}

uint64_t wrapping_power(uint64_t base, uint64_t exponent) {
  uint64_t result = 1;
  for (; exponent != 0; exponent /= 2, base *= base) result *= exponent % 2 == 1 ? base : 1;
  return result;
}

// T is int64_t or uint64_t. The caller keeps the low `width` bits.
template <class T>
uint64_t integer_binary(weft_binary_op op, T a, T b, uint64_t width) {
  const auto ua = static_cast<uint64_t>(a);
  const auto ub = static_cast<uint64_t>(b);
  const auto negative = [](T value) { return std::cmp_less(value, 0); };
  uint64_t quotient = 0;
  T remainder = 0;
  if (std::cmp_equal(b, -1)) {
    quotient = 0 - ua;
  } else if (b != 0) {
    quotient = static_cast<uint64_t>(a / b);
    remainder = a % b;
  }
  const bool rounded_up = remainder != 0 && negative(remainder) != negative(b);
  switch (op) {
    case WEFT_ADD: return ua + ub;
    case WEFT_SUB: return ua - ub;
    case WEFT_MUL: return ua * ub;
    case WEFT_DIV: return quotient;
    case WEFT_FLOOR_DIV: return quotient - (rounded_up ? 1 : 0);
    case WEFT_MOD: return static_cast<uint64_t>(remainder) + (rounded_up ? ub : 0);
    case WEFT_FMOD: return static_cast<uint64_t>(remainder);
    case WEFT_POW:
    case WEFT_POW_PROPAGATE_NAN:
      return negative(b) && a != 1 && !std::cmp_equal(a, -1) ? 0 : wrapping_power(ua, ub);
    case WEFT_MAXIMUM: return a > b ? ua : ub;
    case WEFT_MINIMUM: return a < b ? ua : ub;
    case WEFT_SQUARED_DIFFERENCE: return (ua - ub) * (ua - ub);
    case WEFT_AND: return ua & ub;
    case WEFT_OR: return ua | ub;
    case WEFT_XOR: return ua ^ ub;
    case WEFT_SHIFT_LEFT: return ub < width ? ua << ub : 0;
    case WEFT_SHIFT_RIGHT:
      if (ub < width) return static_cast<uint64_t>(a >> ub);
      return negative(a) ? ~uint64_t{0} : 0;
    default: return compare(op, a, b) ? 1 : 0;
  }
}

// Where the element at `index` of a broadcast result lies in x.
int64_t broadcast_position(const Data& x, const Index& index) {
  Index own(index.end() - std::ssize(x.shape), index.end());
  for (size_t axis = 0; axis < own.size(); ++axis) own[axis] %= x.shape[axis];
  return position_of(x.shape, own);
}

Data binary(weft_binary_op op, const Data& a, const Data& b, const Shape& shape) {
  Data y(is_comparison(op) ? WEFT_BOOL : a.dtype, shape);
  const uint64_t width = 8 * weft_dtype_size(a.dtype);
  for (int64_t k = 0; k < y.count(); ++k) {
    const Index index = index_at(shape, k);
    const int64_t i = broadcast_position(a, index);
    const int64_t j = broadcast_position(b, index);
    if (a.dtype == WEFT_F64) {
      y.set(k, float_binary<double>(op, a.at(i), b.at(j)));
    } else if (is_float(a.dtype)) {
      y.set(k, float_binary(op, static_cast<float>(a.at(i)), static_cast<float>(b.at(j))));
    } else if (is_signed_integer(a.dtype)) {
      y.set_bits(k, integer_binary<int64_t>(op, a.bits(i), b.bits(j), width));
    } else {
      y.set_bits(k, integer_binary<uint64_t>(op, a.bits(i), b.bits(j), width));
    }
  }
  return y;
}

void check_binary(weft_binary_op op, const Data& a, const Data& b, const Shape& shape) {
  INFO("binary op ", op);
  const bool rounds = op == WEFT_POW || op == WEFT_POW_PROPAGATE_NAN || op == WEFT_ATAN2;
  const Tolerance inexact = widened({0, a.dtype == WEFT_F64 ? 1e-14 : 2e-6}, a.dtype);
  const Op call = [=](Scope s, In in) { return weft_binary(s, op, in[0], in[1]); };
  check_op({a, b}, call, binary(op, a, b, shape), rounds ? inexact : kExact);
}

// 19 values, so that they meet every lane when they repeat.
Data special_values(weft_dtype dtype) {
  if (is_float(dtype)) {
    return {dtype,
            {19},
            {0, -0.0, 1, -1, 2, -2, 0.5, -0.5, 3, -3, 2.5, -7.25, 0.1, 1.5, 1000, -999, kInf, -kInf,
             kNan}};
  }
  const auto width = static_cast<int64_t>(8 * weft_dtype_size(dtype));
  const int64_t top = INT64_MAX >> (64 - width);
  const std::vector<int64_t> values = {0,       1,    -1,       2,       -2,        3,         -3,
                                       7,       -7,   100,      width,   width - 1, width + 1, top,
                                       top - 1, -top, -top - 1, top / 3, -top / 5};
  Data data(dtype, {19});
  for (int64_t i = 0; i < 19; ++i) data.set_bits(i, dtype == WEFT_BOOL ? values[i] & 1 : values[i]);
  return data;
}

TEST_CASE("binary ops: every pair of special values, in every dtype") {
  for (const weft_dtype dtype : all_dtypes()) {
    const Data values = special_values(dtype);
    Data a(dtype, {19 * 19});
    Data b = a;
    for (int64_t i = 0; i < a.count(); ++i) {
      a.set_bits(i, values.bits(i / 19));
      b.set_bits(i, values.bits(i % 19));
    }
    for (weft_binary_op op = WEFT_ADD; op <= WEFT_SHIFT_RIGHT; ++op) {
      if (is_defined(op, dtype)) check_binary(op, a, b, a.shape);
    }
  }
}

// The operand of `shape` with leading axes dropped and others shrunk to 1.
Shape shrunk(Random& random, const Shape& shape) {
  Shape small(shape.begin() + random.integer(0, std::ssize(shape)), shape.end());
  for (int64_t& extent : small) extent = random.coin() ? extent : 1;
  return small;
}

TEST_CASE("binary ops and where broadcast, over odd and empty extents") {
  Random random(11);
  for (int round = 0; round < scaled_rounds(100); ++round) {
    const int64_t rank = random.integer(0, round % 10 == 0 ? WEFT_MAX_RANK : 4);
    Shape shape = random.shape(rank, round % 7 == 0 ? 0 : 1, rank > 4 ? 2 : 4);
    if (rank > 0) shape[random.integer(0, rank - 1)] = random.integer(1, 37);
    // Wherever one operand is shrunk, the other has the whole extent.
    Shape a_shape = shrunk(random, shape);
    Shape b_shape = shape;
    for (size_t i = 1; i <= a_shape.size(); ++i) {
      if (a_shape[a_shape.size() - i] != 1 && random.coin()) b_shape[shape.size() - i] = 1;
    }
    if (random.coin()) std::swap(a_shape, b_shape);
    const weft_dtype dtype = random.coin() ? WEFT_F32 : random.pick(all_dtypes());
    const Data a = random.values(dtype, a_shape, -9, 9);
    const Data b = random.values(dtype, b_shape, -4, 4);
    const auto op = static_cast<weft_binary_op>(WEFT_ADD + round % 25);
    if (is_defined(op, dtype)) check_binary(op, a, b, shape);

    if (round % 3 != 0) continue;
    const Data condition = random.bits(WEFT_BOOL, shrunk(random, shape));
    Data want(dtype, shape);
    for (int64_t i = 0; i < want.count(); ++i) {
      const Index index = index_at(shape, i);
      const Data& chosen = condition.at(broadcast_position(condition, index)) != 0 ? a : b;
      want.set_bits(i, chosen.bits(broadcast_position(chosen, index)));
    }
    const Op where = [](Scope s, In in) { return weft_where(s, in[0], in[1], in[2]); };
    check_op({condition, a, b}, where, want);
  }
}

TEST_CASE("binary ops keep the NaN rule in every lane and tail, and with a scalar operand") {
  Random random(12);
  for (weft_binary_op op = WEFT_ADD; op <= WEFT_GREATER_EQUAL; ++op) {
    // Row i of the matrix has its NaN in column i. The other operand repeats, so rows stay apart.
    const int64_t n = 33 + op % 15;
    Data matrix = random.values(WEFT_F32, {n, n}, 0.5, 2);
    for (int64_t i = 0; i < n; ++i) matrix.set(i * n + i, kNan);
    const Data row = random.values(WEFT_F32, {n}, -2, 2);
    check_binary(op, matrix, row, matrix.shape);
    check_binary(op, row, matrix, matrix.shape);
    check_binary(op, row, f32({}, {kNan}), row.shape);
    check_binary(op, f32({}, {kNan}), row, row.shape);
  }
}

TEST_CASE("a constant operand that looks neutral keeps every special value's result") {
  const Data x = special_values(WEFT_F32);
  for (const weft_binary_op op :
       {WEFT_ADD, WEFT_SUB, WEFT_MUL, WEFT_DIV, WEFT_POW, WEFT_MAXIMUM, WEFT_MINIMUM, WEFT_PRELU}) {
    for (const double value : {0.0, -0.0, 1.0, -1.0, 2.0, 0.5, 3.0}) {
      CAPTURE(value);
      check_binary(op, x, f32({}, {value}), x.shape);
    }
  }
}

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
double clamp01(double x) { return std::clamp(x, 0.0, 1.0); }

double unary(weft_unary_op op, double x) {
  switch (op) {
    case WEFT_NEG: return -x;
    case WEFT_ABS: return std::abs(x);
    case WEFT_SIGN: return x > 0 ? 1 : (x < 0 ? -1 : x);
    case WEFT_RELU: return x < 0 ? 0 : x;
    case WEFT_FLOOR: return std::floor(x);
    case WEFT_CEIL: return std::ceil(x);
    case WEFT_ROUND: return std::nearbyint(x);
    case WEFT_TRUNC: return std::trunc(x);
    case WEFT_SQRT: return std::sqrt(x);
    case WEFT_RSQRT: return 1 / std::sqrt(x);
    case WEFT_RECIPROCAL: return 1 / x;
    case WEFT_EXP: return std::exp(x);
    case WEFT_EXPM1: return std::expm1(x);
    case WEFT_LOG: return std::log(x);
    case WEFT_LOG1P: return std::log1p(x);
    case WEFT_SIN: return std::sin(x);
    case WEFT_COS: return std::cos(x);
    case WEFT_TAN: return std::tan(x);
    case WEFT_ASIN: return std::asin(x);
    case WEFT_ACOS: return std::acos(x);
    case WEFT_ATAN: return std::atan(x);
    case WEFT_SINH: return std::sinh(x);
    case WEFT_COSH: return std::cosh(x);
    case WEFT_TANH: return std::tanh(x);
    case WEFT_ASINH: return std::asinh(x);
    case WEFT_ACOSH: return std::acosh(x);
    case WEFT_ATANH: return std::atanh(x);
    case WEFT_ERF: return std::erf(x);
    case WEFT_SIGMOID: return sigmoid(x);
    case WEFT_SOFTPLUS: return (x > 0 ? x : 0) + std::log1p(std::exp(-std::abs(x)));
    case WEFT_SILU: return x * sigmoid(x);
    case WEFT_HARD_SWISH: return x * clamp01(x / 6 + 0.5);
    case WEFT_GELU: return x * (1 + std::erf(x / std::numbers::sqrt2)) / 2;
    case WEFT_GELU_TANH:
      return x * sigmoid(std::sqrt(8 / std::numbers::pi) * (x + 0.044715 * x * x * x));
    case WEFT_IS_NAN: return std::isnan(x) ? 1 : 0;
    default: return std::isinf(x) ? 1 : 0;
  }
}

Data mapped(const Data& x, weft_dtype dtype, const std::function<double(double)>& function) {
  Data y(dtype, x.shape);
  for (int64_t i = 0; i < x.count(); ++i) y.set(i, function(x.at(i)));
  return y;
}

// Each special value in each of 16 lanes and in a tail, and random values after them.
Data unary_operand(weft_dtype dtype) {
  const Data special = special_values(dtype);
  Data x = Random(13).values(dtype, {19 * 16 + 107}, -6, 6);
  for (int64_t i = 0; i < 19 * 16; ++i) x.set_bits(i, special.bits(i % 19));
  for (int64_t i = 0; i < 3; ++i) x.set_bits(x.count() - 1 - i, special.bits(18 - i));
  return x;
}

Op unary_call(weft_unary_op op) {
  return [=](Scope s, In in) { return weft_unary(s, op, in[0]); };
}

TEST_CASE("unary ops on floats") {
  for (const weft_dtype dtype : kFloats) {
    const Data x = unary_operand(dtype);
    const Tolerance close = dtype == WEFT_F64 ? Tolerance{1e-14, 1e-14} : Tolerance{5e-7, 2e-6};
    for (weft_unary_op op = WEFT_NEG; op <= WEFT_IS_INF; ++op) {
      CAPTURE(op);
      Tolerance tolerance = op <= WEFT_TRUNC ? kExact : widened(close, dtype);
      tolerance.zero_sign = op != WEFT_SIGN && op < WEFT_SIGMOID;
      const weft_dtype result = op >= WEFT_IS_NAN ? WEFT_BOOL : dtype;
      const Data want = mapped(x, result, [&](double value) { return unary(op, value); });
      check_op({x}, unary_call(op), want, tolerance);
    }
    check_op({Data(dtype, {3, 0})}, unary_call(WEFT_EXP), Data(dtype, {3, 0}));
  }
}

TEST_CASE("unary ops on integers wrap") {
  for (const weft_dtype dtype : all_dtypes()) {
    if (is_float(dtype)) continue;
    const Data x = unary_operand(dtype);
    for (const weft_unary_op op : {WEFT_NEG, WEFT_ABS, WEFT_SIGN, WEFT_RELU, WEFT_NOT}) {
      if (dtype == WEFT_BOOL && op != WEFT_NOT) continue;
      CAPTURE(op);
      Data want = x;
      for (int64_t i = 0; i < x.count(); ++i) {
        const bool negative = x.at(i) < 0;
        if (op == WEFT_NEG || (op == WEFT_ABS && negative)) want.set_bits(i, 0 - x.bits(i));
        if (op == WEFT_SIGN) want.set(i, unary(op, x.at(i)));
        if (op == WEFT_RELU && negative) want.set(i, 0);
        if (op == WEFT_NOT) want.set_bits(i, dtype == WEFT_BOOL ? x.bits(i) ^ 1 : ~x.bits(i));
      }
      check_op({x}, unary_call(op), want);
    }
  }
}

TEST_CASE("clamp and the activations that take parameters") {
  for (const weft_dtype dtype : kFloats) {
    const Data x = unary_operand(dtype);
    const auto check = [&](const Op& op, const std::function<double(double)>& function) {
      check_op({x}, op, mapped(x, dtype, function), widened({5e-7, 2e-6, false}, dtype));
    };
    const auto clamp = [&](double low, double high) -> Op {
      return [=](Scope s, In in) {
        return weft_clamp(s, in[0], low == -kInf ? nullptr : weft_scalar(s, dtype, low),
                          high == kInf ? nullptr : weft_scalar(s, dtype, high));
      };
    };
    check(clamp(0, 1), clamp01);
    check(clamp(-kInf, 2), [](double v) { return v > 2 ? 2 : v; });
    check(clamp(-1, kInf), [](double v) { return v < -1 ? -1 : v; });
    check(clamp(-kInf, kInf), [](double v) { return v; });
    check(clamp(3, 2), [](double v) { return std::isnan(v) ? v : 2; });
    check(clamp(kNan, 2), [](double) { return kNan; });
    check(clamp(0, kNan), [](double) { return kNan; });
    check([](Scope s, In in) { return weft_leaky_relu(s, in[0], 1.5F); },
          [](double v) { return v < 0 ? 1.5 * v : v; });
    check([](Scope s, In in) { return weft_elu(s, in[0], 0.75F); },
          [](double v) { return v < 0 ? 0.75 * std::expm1(v) : v; });
    check([](Scope s, In in) { return weft_hard_sigmoid(s, in[0], 0.25F, 0.375F); },
          [](double v) { return clamp01(0.25 * v + 0.375); });
  }
}

uint64_t saturated(double value, weft_dtype dtype) {
  if (std::isnan(value)) return 0;
  const bool is_signed = is_signed_integer(dtype);
  const int digits = static_cast<int>(8 * weft_dtype_size(dtype)) - (is_signed ? 1 : 0);
  const uint64_t largest = ~uint64_t{0} >> (64 - digits);
  if (value >= std::ldexp(1, digits)) return largest;
  if (!is_signed) return value <= 0 ? 0 : static_cast<uint64_t>(value);
  return value <= -std::ldexp(1, digits) ? ~largest : static_cast<int64_t>(value);
}

Data cast(const Data& x, weft_dtype dtype) {
  Data y(dtype, x.shape);
  for (int64_t i = 0; i < x.count(); ++i) {
    if (dtype == WEFT_BOOL) {
      y.set(i, x.at(i) != 0 ? 1 : 0);
    } else if (is_float(dtype)) {
      y.set(i, x.at(i));
    } else {
      y.set_bits(i, is_float(x.dtype) ? saturated(x.at(i), dtype) : x.bits(i));
    }
  }
  return y;
}

TEST_CASE("cast between every two dtypes") {
  // Ties of f16 and bf16, and each side of every integer range.
  const std::vector<double> edges = {2049,    2051,   257,      259,     65519,    65520,  127.9,
                                     -128.9,  255.9,  256,      -0.9,    32768,    -32769, 0x1p31,
                                     -0x1p31, 0x1p32, 0x1.8p31, 0x1p63,  -0x1p63,  0x1p64, 0x1.8p63,
                                     1e30,    -1e30,  0x1p-24,  0x1p-25, 0x1.8p-24};
  for (const weft_dtype from : all_dtypes()) {
    Data x = unary_operand(from);
    for (size_t i = 0; is_float(from) && i < edges.size(); ++i) x.set(310 + i, edges[i]);
    for (const weft_dtype to : all_dtypes()) {
      CAPTURE(to);
      check_op({x}, [&](Scope s, In in) { return weft_cast(s, in[0], to); }, cast(x, to));
    }
  }
}

TEST_CASE("a chain keeps its casts and wraps after each op, fused or not") {
  for (const weft_dtype through : {WEFT_F16, WEFT_BF16, WEFT_I8, WEFT_U8, WEFT_I32, WEFT_BOOL}) {
    CAPTURE(through);
    const Data x = unary_operand(WEFT_F32);
    const Op there_and_back = [&](Scope s, In in) {
      return weft_cast(s, weft_cast(s, in[0], through), WEFT_F32);
    };
    check_op({x}, there_and_back, cast(cast(x, through), WEFT_F32));

    if (through == WEFT_BOOL) continue;
    const Data a = unary_operand(through);
    const Data b = Random(14).values(through, a.shape, 1, 100);
    const Op chain = [](Scope s, In in) {
      return weft_binary(s, WEFT_DIV, weft_binary(s, WEFT_MUL, in[0], in[1]), in[1]);
    };
    const auto stepwise = [](const Data& left, const Data& right) {
      return binary(WEFT_DIV, binary(WEFT_MUL, left, right, left.shape), right, left.shape);
    };
    if (through != WEFT_F16 && through != WEFT_BF16) {
      check_op({a, b}, chain, stepwise(a, b));
      continue;
    }
    // An optimised model keeps f32 between 16-bit ops, and rounds once.
    const Data rounded_once = cast(stepwise(cast(a, WEFT_F32), cast(b, WEFT_F32)), through);
    for (const Backend& backend : backends()) {
      for (const Mode mode : kModes) {
        INFO(backend.name, ", ", name_of(mode));
        const bool optimized = mode == Mode::kOptimized || mode == Mode::kConstants;
        CHECK(mismatch(run(backend.context, mode, {a, b}, chain),
                       optimized ? rounded_once : stepwise(a, b)) == "");
      }
    }
  }
}

}  // namespace
}  // namespace weft_test
