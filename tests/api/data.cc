#include "tests/api/data.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <numeric>

namespace weft_test {
namespace {

static_assert(std::endian::native == std::endian::little, "Data::bits reads the low bytes first");

// A 16-bit float: a sign, an exponent and `fraction_bits` more.
struct HalfFormat {
  int fraction_bits;
  int bias;

  uint64_t infinity() const { return uint64_t{0x7fff} >> fraction_bits << fraction_bits; }

  double decode(uint64_t bits) const {
    const uint64_t magnitude = bits & 0x7fff;
    const double sign = (bits & 0x8000) != 0 ? -1 : 1;
    if (magnitude >= infinity()) return magnitude == infinity() ? sign * kInf : kNan;
    const int exponent = std::max(static_cast<int>(magnitude >> fraction_bits), 1);
    const auto steps = static_cast<double>(magnitude) - std::ldexp(exponent - 1, fraction_bits);
    return sign * std::ldexp(steps, exponent - bias - fraction_bits);
  }

  uint64_t encode(double value) const {
    const uint64_t sign = std::signbit(value) ? 0x8000 : 0;
    if (std::isnan(value)) return 0x7fff;
    if (std::isinf(value)) return sign | infinity();
    const int exponent = value == 0 ? 1 : std::max(std::ilogb(value) + bias, 1);
    const double steps = std::ldexp(std::abs(value), bias + fraction_bits - exponent);
    const double magnitude = std::nearbyint(steps) + std::ldexp(exponent - 1, fraction_bits);
    return sign | std::min(static_cast<uint64_t>(magnitude), infinity());
  }
};
constexpr HalfFormat kF16{10, 15};
constexpr HalfFormat kBf16{7, 127};

// As weft_dtype_size, but written out, so that the library's table is checked against it.
size_t size_of(weft_dtype dtype) {
  static constexpr size_t kSizes[] = {0, 4, 8, 2, 2, 1, 1, 2, 2, 4, 4, 8, 8, 1};
  return kSizes[dtype];
}

bool close(double got, double want, Tolerance tolerance) {
  if (std::isnan(want) || std::isnan(got)) return std::isnan(want) && std::isnan(got);
  if (std::isinf(want) || std::isinf(got)) return got == want;
  if (tolerance.zero_sign && got == 0 && want == 0) return std::signbit(got) == std::signbit(want);
  return std::abs(got - want) <= tolerance.absolute + tolerance.relative * std::abs(want);
}

std::string element_text(const Data& data, int64_t position) {
  char text[64];
  std::snprintf(text, sizeof text, "%.9g (bits %llx)", data.at(position),
                static_cast<unsigned long long>(data.bits(position)));
  return text;
}

std::string type_text(const Data& data) {
  return weft_dtype_name(data.dtype) + text_of(data.shape);
}

}  // namespace

const std::vector<weft_dtype>& all_dtypes() {
  static const std::vector<weft_dtype> all = {WEFT_F32, WEFT_F64, WEFT_F16, WEFT_BF16, WEFT_I8,
                                              WEFT_U8,  WEFT_I16, WEFT_U16, WEFT_I32,  WEFT_U32,
                                              WEFT_I64, WEFT_U64, WEFT_BOOL};
  return all;
}

bool is_float(weft_dtype dtype) {
  return dtype == WEFT_F32 || dtype == WEFT_F64 || dtype == WEFT_F16 || dtype == WEFT_BF16;
}

bool is_signed_integer(weft_dtype dtype) {
  return dtype == WEFT_I8 || dtype == WEFT_I16 || dtype == WEFT_I32 || dtype == WEFT_I64;
}

int64_t count_of(const Shape& shape) {
  int64_t count = 1;
  for (const int64_t extent : shape) count *= extent;
  return count;
}

Index index_at(const Shape& shape, int64_t position) {
  Index index(shape.size());
  for (size_t axis = shape.size(); axis-- > 0;) {
    index[axis] = position % shape[axis];
    position /= shape[axis];
  }
  return index;
}

int64_t position_of(const Shape& shape, const Index& index) {
  int64_t position = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    position = position * shape[axis] + index[axis];
  }
  return position;
}

std::string text_of(const std::vector<int64_t>& list) {
  std::string text = "[";
  for (size_t i = 0; i < list.size(); ++i) {
    if (i > 0) text += ',';
    text += std::to_string(list[i]);
  }
  return text + "]";
}

Data::Data(weft_dtype type, Shape extents)
    : dtype(type), shape(std::move(extents)), bytes(static_cast<size_t>(count()) * size_of(type)) {}

Data::Data(weft_dtype type, Shape extents, const std::vector<double>& values)
    : Data(type, std::move(extents)) {
  if (std::ssize(values) != count()) {
    throw std::logic_error(std::to_string(values.size()) + " values for " + text_of(shape));
  }
  for (size_t i = 0; i < values.size(); ++i) set(static_cast<int64_t>(i), values[i]);
}

uint64_t Data::bits(int64_t position) const {
  const size_t size = size_of(dtype);
  uint64_t value = 0;
  std::memcpy(&value, &bytes.at(static_cast<size_t>(position) * size), size);
  if (!is_signed_integer(dtype)) return value;
  const size_t unused = 64 - 8 * size;
  return static_cast<uint64_t>(static_cast<int64_t>(value << unused) >> unused);
}

void Data::set_bits(int64_t position, uint64_t value) {
  const size_t size = size_of(dtype);
  std::memcpy(&bytes.at(static_cast<size_t>(position) * size), &value, size);
}

double Data::at(int64_t position) const {
  const uint64_t raw = bits(position);
  switch (dtype) {
    case WEFT_F32: return std::bit_cast<float>(static_cast<uint32_t>(raw));
    case WEFT_F64: return std::bit_cast<double>(raw);
    case WEFT_F16: return kF16.decode(raw);
    case WEFT_BF16: return kBf16.decode(raw);
    case WEFT_U64: return static_cast<double>(raw);
    default: return static_cast<double>(static_cast<int64_t>(raw));
  }
}

void Data::set(int64_t position, double value) {
  switch (dtype) {
    case WEFT_F32: return set_bits(position, std::bit_cast<uint32_t>(static_cast<float>(value)));
    case WEFT_F64: return set_bits(position, std::bit_cast<uint64_t>(value));
    case WEFT_F16: return set_bits(position, kF16.encode(value));
    case WEFT_BF16: return set_bits(position, kBf16.encode(value));
    case WEFT_U64: return set_bits(position, static_cast<uint64_t>(value));
    default: return set_bits(position, static_cast<uint64_t>(static_cast<int64_t>(value)));
  }
}

std::vector<double> Data::values() const {
  std::vector<double> all(static_cast<size_t>(count()));
  for (size_t i = 0; i < all.size(); ++i) all[i] = at(static_cast<int64_t>(i));
  return all;
}

Data f32(Shape shape, const std::vector<double>& values) {
  return {WEFT_F32, std::move(shape), values};
}

Data transposed(const Data& x, const Layout& permutation) {
  Shape shape;
  for (const int32_t axis : permutation) shape.push_back(x.shape[axis]);
  Data y(x.dtype, shape);
  Index source(shape.size());
  for (int64_t i = 0; i < y.count(); ++i) {
    const Index index = index_at(shape, i);
    for (size_t axis = 0; axis < shape.size(); ++axis) source[permutation[axis]] = index[axis];
    y.set_bits(i, x.bits(position_of(x.shape, source)));
  }
  return y;
}

double dot(const Data& a, const Data& b) {
  if (a.shape != b.shape) throw std::logic_error("dot of " + type_text(a) + ", " + type_text(b));
  double sum = 0;
  for (int64_t i = 0; i < a.count(); ++i) sum += a.at(i) * b.at(i);
  return sum;
}

// SplitMix64.
uint64_t Random::next() {
  uint64_t z = state_ += 0x9e3779b97f4a7c15;
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
  z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
  return z ^ (z >> 31);
}

int64_t Random::integer(int64_t low, int64_t high) {
  return low + static_cast<int64_t>(next() % static_cast<uint64_t>(high - low + 1));
}

double Random::real(double low, double high) {
  return low + (high - low) * static_cast<double>(next() >> 11) * 0x1p-53;
}

Shape Random::shape(int64_t rank, int64_t low, int64_t high) {
  Shape extents(static_cast<size_t>(rank));
  for (int64_t& extent : extents) extent = integer(low, high);
  return extents;
}

Layout Random::permutation(size_t rank) {
  Layout axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  for (size_t i = rank; i > 1; --i) std::swap(axes[i - 1], axes[next() % i]);
  return axes;
}

Data Random::values(weft_dtype dtype, const Shape& extents, double low, double high) {
  if (dtype == WEFT_BOOL) return bits(dtype, extents);
  if (!is_float(dtype) && !is_signed_integer(dtype)) low = std::max(low, 0.0);
  Data data(dtype, extents);
  for (int64_t i = 0, count = data.count(); i < count; ++i) {
    data.set(i, is_float(dtype) ? real(low, high) : std::floor(real(low, high + 1)));
  }
  return data;
}

Data Random::bits(weft_dtype dtype, const Shape& extents) {
  Data data(dtype, extents);
  const uint64_t mask = dtype == WEFT_BOOL ? 1 : 0xff;
  for (unsigned char& byte : data.bytes) byte = static_cast<unsigned char>(next() & mask);
  return data;
}

Tolerance widened(Tolerance tolerance, weft_dtype dtype) {
  if (dtype == WEFT_F16) tolerance.relative += 0x1p-10;
  if (dtype == WEFT_F16) tolerance.absolute += 0x1p-24;
  if (dtype == WEFT_BF16) tolerance.relative += 0x1p-7;
  return tolerance;
}

std::string mismatch(const Data& got, const Data& want, Tolerance tolerance) {
  if (got.dtype != want.dtype || got.shape != want.shape) {
    return "got " + type_text(got) + ", want " + type_text(want);
  }
  if (got.bytes == want.bytes) return "";
  const bool by_bits = tolerance.same_bits || !is_float(want.dtype);
  for (int64_t i = 0, count = want.count(); i < count; ++i) {
    if (by_bits ? got.bits(i) == want.bits(i) : close(got.at(i), want.at(i), tolerance)) continue;
    return "at " + text_of(index_at(want.shape, i)) + " of " + type_text(want) + ": got " +
           element_text(got, i) + ", want " + element_text(want, i);
  }
  return "";
}

}  // namespace weft_test
