// Gather and scatter against loops that follow the definition.
#include "src/ops/indexing.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "tests/cpu/movement/eager_ops.h"

namespace weft::test {
namespace {

// Data [outer, extent, inner] and a list of indices into its middle axis.
struct Case {
  Tensor data;
  Tensor indices;
  TensorDesc slices;

  // The place in the data of an element of the slices.
  Dims source_of(const Dims& at) const {
    const auto index = static_cast<int64_t>(get(indices, {at[1]}));
    return {at[0], index < 0 ? index + data.dims()[1] : index, at[2]};
  }
};

Case random_case(Random& random, DType dtype, const Dims& dims, int64_t index_count) {
  std::vector<double> indices(index_count);
  for (double& index : indices) index = static_cast<double>(random.integer(-dims[1], dims[1] - 1));
  return {random_tensor(random, TensorDesc::row_major(dtype, dims), -100, 100),
          tensor_of(random.coin() ? DType::kI32 : DType::kI64, {index_count}, indices),
          TensorDesc::row_major(dtype, {dims[0], index_count, dims[2]})};
}

void check_gather(const Case& c) {
  const Tensor want = guarded_tensor(c.slices);
  Dims at = {0, 0, 0};
  do {
    std::memcpy(address(want, at), address(c.data, c.source_of(at)), size_of(want.dtype()));
  } while (next_index(at, want.dims()));
  for (const Backend& backend : backends()) {
    INFO(backend.name);
    const auto got = run_kernel(*backend.device, Gather{1}, {c.data, c.indices}, {c.slices});
    REQUIRE_EQ(bit_mismatch(got.outputs[0], want), "");
  }
}

double combined(ScatterOp op, double old, double update) {
  if (op == ScatterOp::kReplace) return update;
  if (op == ScatterOp::kAdd || std::isnan(old) || std::isnan(update)) return old + update;
  if (op == ScatterOp::kMul) return old * update;
  return op == ScatterOp::kMax ? std::max(old, update) : std::min(old, update);
}

void check_scatter(Random& random, const Case& c, ScatterOp op) {
  const Tensor updates = random_tensor(random, c.slices, -2.5, 2.5);
  if (is_float(updates.dtype())) {
    set(updates, {0, 0, 0}, NAN);
    set(c.data, {0, 0, c.data.dims()[2] - 1}, NAN);
  }
  const Tensor want = guarded_tensor(c.data.desc);
  std::memcpy(want.data(), c.data.data(), want.desc.bytes());
  Dims at = {0, 0, 0};
  do {
    const Dims place = c.source_of(at);
    set(want, place, combined(op, get(want, place), get(updates, at)));
  } while (next_index(at, updates.dims()));
  for (const Backend& backend : backends()) {
    INFO(cat(backend.name, ", op ", static_cast<int>(op)));
    const auto got =
        run_kernel(*backend.device, Scatter{1, op}, {c.data, c.indices, updates}, {want.desc});
    REQUIRE_EQ(mismatch(got.outputs[0], want, 0, 0), "");
  }
}

TEST_CASE("gather: slices of every size") {
  Random random(1);
  for (int64_t inner = 1; inner <= 40; ++inner) {
    for (const DType dtype : {DType::kI8, DType::kF16, DType::kF32, DType::kI64}) {
      const Dims dims = {random.integer(1, 3), random.integer(1, 9), inner};
      check_gather(random_case(random, dtype, dims, random.integer(1, 11)));
    }
  }
}

TEST_CASE("gather: enough for several threads") {
  Random random(2);
  check_gather(random_case(random, DType::kF32, {5, 300, 1}, 4001));
  check_gather(random_case(random, DType::kF64, {1, 3, 20'001}, 2));
}

TEST_CASE("scatter: repeated indices apply in order, and NaN stays") {
  Random random(3);
  for (const ScatterOp op :
       {ScatterOp::kReplace, ScatterOp::kAdd, ScatterOp::kMul, ScatterOp::kMax, ScatterOp::kMin}) {
    for (const DType dtype : {DType::kF32, DType::kF64, DType::kI32, DType::kI64}) {
      for (const int64_t inner : {1, 3, 19}) {
        check_scatter(random, random_case(random, dtype, {2, 5, inner}, 12), op);
      }
    }
  }
  check_scatter(random, random_case(random, DType::kI8, {3, 4, 5}, 6), ScatterOp::kReplace);
  check_scatter(random, random_case(random, DType::kF32, {1, 7, 701}, 90), ScatterOp::kAdd);
  check_scatter(random, random_case(random, DType::kI32, {9, 50, 1}, 2000), ScatterOp::kAdd);
}

TEST_CASE("gather and scatter: an index out of range fails the run") {
  const Tensor data = tensor_of(DType::kF32, {3}, {1, 2, 3});
  const Tensor updates = tensor_of(DType::kF32, {2}, {4, 5});
  for (const Backend& backend : backends()) {
    for (const double bad : {3.0, -4.0, 0x1p32, 0x1p63, -0x1p63}) {
      for (const DType dtype : {DType::kI32, DType::kI64}) {
        INFO(cat(backend.name, ": ", bad, " as ", dtype));
        const Tensor indices = tensor_of(dtype, {2}, {0, bad});
        const std::string gather = error_of(
            [&] { run_kernel(*backend.device, Gather{0}, {data, indices}, {updates.desc}); });
        CHECK(gather.find("out of range") != std::string::npos);
        const std::string scatter = error_of([&] {
          run_kernel(*backend.device, Scatter{0}, {data, indices, updates}, {data.desc});
        });
        CHECK(scatter.find("out of range") != std::string::npos);
      }
    }
  }
}

Value value_of(DType dtype, const Dims& dims, const std::vector<double>& values) {
  return Value::of(tensor_of(dtype, dims, values));
}

TEST_CASE("gather op: shapes, empty tensors and errors") {
  const Value x = value_of(DType::kU8, {2, 3}, {1, 2, 3, 4, 5, 6});
  const Value last = value_of(DType::kI64, {}, {-1});
  const Value square = value_of(DType::kI32, {2, 1}, {2, 0});
  const Value none = value_of(DType::kI32, {0}, {});
  const Value empty = value_of(DType::kU8, {2, 0}, {});
  for (const Backend& backend : backends()) {
    const auto gather = [&](const Value& data, const Value& indices, int64_t axis) {
      return run_op(backend, [&](Builder& b) { return ops::gather(b, data, indices, axis); });
    };
    CHECK_EQ(bit_mismatch(gather(x, last, 0), tensor_of(DType::kU8, {3}, {4, 5, 6})), "");
    CHECK_EQ(bit_mismatch(gather(x, square, -1), tensor_of(DType::kU8, {2, 2, 1}, {3, 1, 6, 4})),
             "");
    CHECK(gather(x, none, 1).dims() == Dims{2, 0});
    CHECK(gather(empty, none, 1).dims() == Dims{2, 0});
  }
  const Value deep = value_of(DType::kI32, Dims::filled(8, 1), {0});
  CHECK(op_fails_with("is empty", [&](Builder& b) { return ops::gather(b, empty, last, 1); }));
  CHECK(op_fails_with("i32 or i64", [&](Builder& b) { return ops::gather(b, x, x, 0); }));
  CHECK(op_fails_with("axis 2", [&](Builder& b) { return ops::gather(b, x, last, 2); }));
  CHECK(op_fails_with("rank 9", [&](Builder& b) { return ops::gather(b, x, deep, 0); }));
}

TEST_CASE("scatter op: dtypes that the kernel lacks") {
  const Value indices = value_of(DType::kI32, {2}, {1, 1});
  for (const Backend& backend : backends()) {
    const auto check = [&](DType dtype, ScatterOp op, const std::vector<double>& updates,
                           double want) {
      const Tensor got = run_op(backend, [&](Builder& b) {
        return ops::scatter(b, value_of(dtype, {2}, {7, 7}), indices, value_of(dtype, {2}, updates),
                            0, op);
      });
      CHECK_EQ(bit_mismatch(got, tensor_of(dtype, {2}, {7, want})), "");
    };
    check(DType::kU8, ScatterOp::kAdd, {200, 50}, 1);
    check(DType::kF16, ScatterOp::kMul, {0.5, 3}, 10.5);
    check(DType::kU32, ScatterOp::kMax, {0x1p31, 9}, 0x1p31);
    check(DType::kU64, ScatterOp::kMax, {0x1p63, 9}, 0x1p63);
    check(DType::kU64, ScatterOp::kMin, {0x1p63, 5}, 5);
  }
  const Value x = value_of(DType::kI32, {3}, {1, 2, 3});
  CHECK(op_fails_with("updates must have shape [2]", [&](Builder& b) {
    return ops::scatter(b, x, indices, x, 0, ScatterOp::kAdd);
  }));
}

}  // namespace
}  // namespace weft::test
