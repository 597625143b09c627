// The matmul kernels against the reference.
#include <doctest/doctest.h>

#include <algorithm>

#include "src/core/error.h"
#include "tests/cpu/product/reference.h"
#include "tests/cpu/product/wide_backend.h"

namespace weft::test {
namespace {

constexpr uint32_t kConstantB = 2;

void check_matmul(Random& random, const TensorDesc& a, const TensorDesc& b) {
  Dims dims = a.dims;
  for (int axis = 0; axis < a.rank() - 2; ++axis) dims[axis] = std::max(dims[axis], b.dims[axis]);
  dims[a.rank() - 1] = b.dims.back();
  const TensorDesc c = TensorDesc::row_major(a.dtype, dims);
  const MatMul op{random_epilogue(random, a.dtype)};
  std::vector<Tensor> inputs = {random_operand(random, a), random_operand(random, b)};
  add_epilogue_operands(random, op.epilogue, c, inputs);
  const Tensor want = reference_matmul(op, inputs, dims);
  for (const Backend& backend : dense_backends()) {
    for (const uint32_t constants : {0U, kConstantB}) {
      const KernelResult got = run_kernel(*backend.device, op, inputs, {c}, constants);
      INFO(cat(got.variant, epilogue_name(op), " on ", backend.name, " of ", a, " ", a.strides,
               " and ", b, " ", b.strides, ", constants ", constants));
      CHECK_EQ(mismatch(got.outputs[0], want, sum_tolerance(a.dtype, a.dims.back()), 0), "");
    }
  }
}

// With B stored by rows, and then by columns.
void check_matrices(Random& random, int64_t m, int64_t k, int64_t n) {
  const TensorDesc b = TensorDesc::row_major(DType::kF32, {k, n});
  check_matmul(random, TensorDesc::row_major(DType::kF32, {m, k}), b);
  check_matmul(random, TensorDesc::row_major(DType::kF32, {m, k}), b.dense({1, 0}));
}

void check_random_batch(Random& random, DType dtype) {
  Dims a;
  Dims b;
  for (int64_t axes = random.integer(0, 3); axes > 0; --axes) {
    const int64_t extent = random.integer(1, 3);
    a.push_back(random.integer(0, 3) == 0 ? 1 : extent);
    b.push_back(random.coin() ? 1 : extent);
  }
  const int64_t depth = random.integer(1, random.coin() ? 9 : 70);
  a.push_back(random.integer(1, random.coin() ? 2 : 9));
  a.push_back(depth);
  b.push_back(depth);
  b.push_back(random.integer(1, random.coin() ? 3 : 33));
  // Only the depth of A has a fixed stride.
  TensorDesc a_desc = random_layout(random, dtype, a.slice(0, a.size() - 1));
  const int64_t row_stride = depth + (random.coin() ? 0 : 3);
  for (int64_t& stride : a_desc.strides) stride *= row_stride;
  a_desc.dims = a;
  a_desc.strides.push_back(1);
  check_matmul(random, a_desc, random_layout(random, dtype, b));
}

TEST_CASE("matmul with every shape of tile") {
  Random random(1);
  for (int64_t m = 1; m <= 7; ++m) {
    for (const int64_t n : {1, 3, 7, 8, 12, 16, 21, 24, 32, 40, 48, 59, 64, 70}) {
      check_matrices(random, m, random.integer(1, 11), n);
    }
  }
}

TEST_CASE("batched matmul with broadcasts and any strides") {
  Random random(2);
  for (int round = 0; round < scaled_rounds(120); ++round) check_random_batch(random, DType::kF32);
  for (const DType dtype : {DType::kF64, DType::kI32, DType::kI64}) {
    for (int round = 0; round < 15; ++round) check_random_batch(random, dtype);
  }
}

TEST_CASE("matmul of a broadcast B") {
  Random random(3);
  const TensorDesc a = TensorDesc::row_major(DType::kF32, {2, 3, 40});
  for (const Dims& strides : {Dims{0, 16, 1}, Dims{16, 0, 1}, Dims{40, 1, 0}}) {
    check_matmul(random, a, {DType::kF32, {2, 40, 16}, strides});
  }
}

TEST_CASE("matrices by vectors, and vectors by matrices") {
  Random random(4);
  check_matrices(random, 1, 333, 400);
  check_matrices(random, 3, 131, 77);
  check_matrices(random, 530, 203, 1);
  check_matrices(random, 1, 1001, 1);
}

TEST_CASE("matmul large enough for blocks, chunks, slices and threads") {
  Random random(5);
  check_matrices(random, 230, 40, 50);
  check_matrices(random, 14, 300, 270);
  check_matrices(random, 13, 5200, 19);
  check_matmul(random, TensorDesc::row_major(DType::kF32, {2, 7, 30, 48}),
               TensorDesc::row_major(DType::kF32, {1, 7, 48, 70}));
}

template <class T>
void check_wrapping(T big) {
  const auto filled = [](const Dims& dims, T value) {
    Tensor tensor = guarded_tensor(TensorDesc::row_major(dtype_of<T>(), dims));
    std::fill_n(tensor.data<T>(), tensor.count(), value);
    return tensor;
  };
  // 3 * (2^n + 1)^2, where 2^2n is 0.
  const Tensor want = filled({2, 5}, 6 * big + 3);
  for (const Backend& backend : backends()) {
    const KernelResult got = run_kernel(
        *backend.device, MatMul{}, {filled({2, 3}, big + 1), filled({3, 5}, big + 1)}, {want.desc});
    CHECK_EQ(bit_mismatch(got.outputs[0], want), "");
  }
}

TEST_CASE("integer matmul wraps") {
  check_wrapping(int32_t{1} << 20);
  check_wrapping(int64_t{1} << 55);
}

}  // namespace
}  // namespace weft::test
