// WriteRows against a loop that follows the definition.
#include <doctest/doctest.h>

#include <algorithm>
#include <cstring>

#include "src/cpu/cpu_device.h"
#include "src/exec/engine.h"
#include "tests/support/kernel_harness.h"

namespace weft::test {
namespace {

struct RowsCase {
  WriteRows op;
  Tensor cache;
  Tensor rows;
  Tensor positions;
  Tensor want;
};

void copy_element(const Tensor& from, const Dims& source, const Tensor& to, const Dims& target) {
  std::memcpy(address(to, target), address(from, source), size_of(to.dtype()));
}

void for_each_index(const Dims& dims, FunctionRef<void(const Dims&)> visit) {
  Dims index = Dims::filled(dims.size(), 0);
  for (int64_t i = 0; i < dims.product(); ++i, next_index(index, dims)) visit(index);
}

RowsCase random_rows_case(Random& random, int64_t largest_extent) {
  constexpr DType kDTypes[] = {DType::kF32, DType::kF16, DType::kU8, DType::kI64};
  const DType dtype = kDTypes[random.integer(0, 3)];
  const int rank = static_cast<int>(random.integer(2, 4));
  RowsCase c{{static_cast<int>(random.integer(1, rank - 1)), random.coin()}, {}, {}, {}, {}};
  Dims dims;
  while (dims.size() < rank) dims.push_back(random.integer(1, largest_extent));
  const int64_t length = dims[c.op.axis];
  const int64_t held = c.op.wraps ? length : random.integer(0, length);
  const int64_t count = random.integer(1, length);
  c.want = guarded_tensor(TensorDesc::row_major(dtype, dims));
  std::memset(c.want.data(), 0, static_cast<size_t>(c.want.desc.bytes()));
  const auto in_any_order = [&](int64_t extent) {
    dims[c.op.axis] = extent;
    const Dims order = random.coin() ? Dims::iota(rank) : random.permutation(rank);
    return random_tensor(random, TensorDesc::row_major(dtype, dims).dense(order), 1, 100);
  };
  c.cache = in_any_order(held);
  c.rows = in_any_order(count);
  const int64_t highest = c.op.wraps ? 3 * length : std::min(held, length - count);
  c.positions = random_tensor(random, TensorDesc::row_major(DType::kI64, {dims[0]}), 0,
                              static_cast<double>(highest) + 0.99);
  for_each_index(c.cache.dims(), [&](const Dims& at) { copy_element(c.cache, at, c.want, at); });
  for_each_index(c.rows.dims(), [&](const Dims& at) {
    Dims target = at;
    target[c.op.axis] = (c.positions.data<int64_t>()[at[0]] + at[c.op.axis]) % length;
    copy_element(c.rows, at, c.want, target);
  });
  return c;
}

// In a buffer with more rows than the result.
void check_in_place(Device& device, const RowsCase& c) {
  const int axis = c.op.axis;
  Dims dims = c.want.dims();
  dims[axis] += c.op.wraps ? 0 : 2;
  const Tensor room = guarded_tensor(TensorDesc::row_major(c.want.dtype(), dims));
  for_each_index(c.cache.dims(), [&](const Dims& at) { copy_element(c.cache, at, room, at); });
  const Tensor lengths = tensor_of(
      DType::kI64, {2},
      {static_cast<double>(c.cache.dims()[axis]), static_cast<double>(c.want.dims()[axis])});
  const TensorDesc descs[] = {room.desc, c.rows.desc, c.positions.desc, lengths.desc};
  const std::unique_ptr<Queue> queue = device.create_queue();
  cpu::CpuDevice host(allocator(), {});
  const std::unique_ptr<Queue> host_queue = host.create_queue();
  const Engine engine{device, *queue, host, *host_queue};
  const KernelPtr kernel = device.prepare_or_fail({c.op, descs, {descs, 1}});
  const Tensor scratch = to_device(
      engine,
      guarded_tensor(TensorDesc::row_major(DType::kI64, {ceil_div(kernel->scratch_bytes(), 8)})));
  const Tensor placed[] = {to_device(engine, room), to_device(engine, c.rows),
                           to_device(engine, c.positions), to_device(engine, lengths)};
  Binding inputs[4];
  std::ranges::transform(placed, inputs, binding_of);
  const auto part_like = [&](const Tensor& other) {
    return to_host(engine, {{room.dtype(), other.dims(), room.desc.strides}, placed[0].buffer, 0});
  };
  REQUIRE(kernel->overwrites());
  kernel->run({inputs, {inputs, 1}, binding_of(scratch), *queue});
  REQUIRE_EQ(bit_mismatch(part_like(c.want), c.want), "");
  kernel->undo({{}, {inputs, 1}, binding_of(scratch), *queue});
  REQUIRE_EQ(bit_mismatch(part_like(c.cache), c.cache), "");
}

TEST_CASE("write_rows gives a new tensor, or writes in place and can be undone") {
  Random random(41);
  for (int round = 0; round < 150; ++round) {
    const RowsCase c = random_rows_case(random, round % 15 == 0 ? 24 : 5);
    for (const Backend& backend : backends()) {
      INFO(backend.name, ", round ", round);
      const auto got =
          run_kernel(*backend.device, c.op, {c.cache, c.rows, c.positions}, {c.want.desc});
      REQUIRE_EQ(bit_mismatch(got.outputs[0], c.want), "");
      check_in_place(*backend.device, c);
    }
  }
}

TEST_CASE("write_rows refuses a position that leaves a gap, or whose rows do not fit") {
  for (const Backend& backend : backends()) {
    const auto write_at = [&](double position, int64_t length) {
      const Tensor rows = tensor_of(DType::kF32, {1, 2}, {1, 2});
      run_kernel(*backend.device, WriteRows{1},
                 {rows, rows, tensor_of(DType::kI64, {1}, {position})},
                 {TensorDesc::row_major(DType::kF32, {1, length})});
    };
    CHECK_THROWS_WITH(write_at(3, 9), "write_rows: a position is 3, outside [0, 2]");
    CHECK_THROWS_WITH(write_at(2, 3), "write_rows: a position is 2, outside [0, 1]");
    CHECK_THROWS_WITH(write_at(-1, 4), "write_rows: a position is -1, outside [0, 2]");
  }
}

}  // namespace
}  // namespace weft::test
