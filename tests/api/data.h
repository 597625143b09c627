// Plain tensors for tests of the public API: how to make them, index them and compare them. Nothing
// here calls a kernel, so references built on it are independent of the library.
#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <vector>
#include <weft/weft.hpp>

namespace weft_test {

using weft::Index;
using weft::Layout;
using weft::Shape;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInf = std::numeric_limits<double>::infinity();

const std::vector<weft_dtype>& all_dtypes();
bool is_float(weft_dtype dtype);
bool is_signed_integer(weft_dtype dtype);

int64_t count_of(const Shape& shape);
// Between an index and its position in row-major order.
Index index_at(const Shape& shape, int64_t position);
int64_t position_of(const Shape& shape, const Index& index);
std::string text_of(const std::vector<int64_t>& list);  // "[2,3]"

// A row-major tensor of any dtype.
struct Data {
  Data() = default;
  // Zeros.
  Data(weft_dtype type, Shape extents);
  Data(weft_dtype type, Shape extents, const std::vector<double>& values);

  int64_t count() const { return count_of(shape); }
  double at(int64_t position) const;
  // Floats round to nearest even. An integer must be in range.
  void set(int64_t position, double value);
  // An element's bits. Those of a signed integer are sign-extended.
  uint64_t bits(int64_t position) const;
  void set_bits(int64_t position, uint64_t value);
  std::vector<double> values() const;

  weft_dtype dtype = WEFT_F32;
  Shape shape;
  std::vector<unsigned char> bytes;
};

Data f32(Shape shape, const std::vector<double>& values);
// Output axis i is axis permutation[i] of x.
Data transposed(const Data& x, const Layout& permutation);
double dot(const Data& a, const Data& b);

// The same numbers on every platform, which <random>'s distributions do not promise.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  uint64_t next();
  int64_t integer(int64_t low, int64_t high);  // both included
  double real(double low, double high);
  bool coin() { return integer(0, 1) == 1; }
  template <class T>
  T pick(const std::vector<T>& choices) {
    return choices[next() % choices.size()];
  }
  Shape shape(int64_t rank, int64_t low, int64_t high);
  Layout permutation(size_t rank);
  // Integer dtypes get the whole numbers in the range that they can hold.
  Data values(weft_dtype dtype, const Shape& extents, double low = -1, double high = 1);
  // Any bit patterns, with NaN payloads and subnormals among them; 0 or 1 for bool.
  Data bits(weft_dtype dtype, const Shape& extents);

 private:
  uint64_t state_;
};

// A float passes if |got - want| <= absolute + relative * |want|. NaN matches any NaN, and an
// infinity only itself. Integers and bools must always be equal.
struct Tolerance {
  double absolute = 0;
  double relative = 0;
  bool zero_sign = true;   // +0 differs from -0
  bool same_bits = false;  // so do the payloads of NaNs
};
constexpr Tolerance kExact{};
constexpr Tolerance kSameBits{0, 0, true, true};
constexpr Tolerance kSumTolerance{1e-5, 1e-5, false};
constexpr Tolerance kConvTolerance{1e-4, 1e-5, false};
// For a result that is computed in f32 or better and then rounded to `dtype`.
Tolerance widened(Tolerance tolerance, weft_dtype dtype);

// The first difference in words, or "" if there is none.
std::string mismatch(const Data& got, const Data& want, Tolerance tolerance = kExact);

}  // namespace weft_test
