// Determinants, against the expansion along a row and against matrices whose answer is known.
#include <doctest/doctest.h>

#include <cmath>

#include "src/core/error.h"
#include "tests/support/kernel_harness.h"

namespace weft::test {
namespace {

// Of the last rows of one matrix, as many as there are `columns`.
double expansion(const Tensor& x, int64_t matrix, const Dims& columns) {
  if (columns.empty()) return 1;
  const int64_t row = x.dims()[1] - columns.size();
  double sum = 0;
  for (int i = 0; i < columns.size(); ++i) {
    Dims others = columns;
    others.erase(i);
    sum += (i % 2 == 0 ? 1 : -1) * get(x, {matrix, row, columns[i]}) * expansion(x, matrix, others);
  }
  return sum;
}

void check_determinants(const Tensor& x, const std::vector<double>& values) {
  const Tensor want = tensor_of(x.dtype(), x.dims().slice(0, x.rank() - 2), values);
  const double tolerance = x.dtype() == DType::kF32 ? 2e-6 : 1e-13;
  for (const Backend& backend : backends()) {
    INFO(cat(x.desc, " on ", backend.name));
    const KernelResult got = run_kernel(*backend.device, Determinant(), {x}, {want.desc});
    CHECK_EQ(mismatch(got.outputs[0], want, tolerance, tolerance), "");
    if (x.dtype() == DType::kF32) CHECK_FALSE(got.is_fallback);
  }
}

TEST_CASE("determinants match the expansion along a row") {
  Random random(1);
  for (const DType dtype : {DType::kF32, DType::kF64}) {
    for (int n = 1; n <= 6; ++n) {
      const int64_t count = n == 3 ? 2000 : n;
      const Tensor x = random_tensor(random, TensorDesc::row_major(dtype, {count, n, n}));
      std::vector<double> values;
      for (int64_t i = 0; i < count; ++i) values.push_back(expansion(x, i, Dims::iota(n)));
      check_determinants(x, values);
    }
  }
}

TEST_CASE("determinants exchange rows, give 0 if singular, and keep NaN") {
  for (const DType dtype : {DType::kF32, DType::kF64}) {
    check_determinants(tensor_of(dtype, {2, 2}, {0, 2, 3, 0}), {-6});
    check_determinants(tensor_of(dtype, {3, 3}, {1e-30, 1, 1, 1, 1, 2, 1, 2, 1}), {2});
    check_determinants(tensor_of(dtype, {2, 1, 2, 2}, {0, 1, 0, 2, 1, 2, 2, 4}), {0, 0});
    check_determinants(tensor_of(dtype, {2, 2, 2}, {0, 1, NAN, 2, 1, NAN, 0, 2}), {NAN, NAN});
  }
}

}  // namespace
}  // namespace weft::test
