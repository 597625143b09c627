// The elementwise driver: broadcasting, strides, block boundaries, threads and fused chains.
#include <doctest/doctest.h>

#include <cmath>

#include "src/core/error.h"
#include "tests/cpu/elementwise/reference.h"

namespace weft::test {
namespace {

using Op = ElementOp;

// Stored in `order`, and broadcast along the axes in the mask.
Tensor operand(Random& random, DType dtype, const Dims& dims, const Dims& order,
               AxisMask broadcast) {
  Dims stored = dims;
  for (int axis = 0; axis < dims.size(); ++axis) {
    if (has_axis(broadcast, axis)) stored[axis] = 1;
  }
  Tensor tensor = random_tensor(random, TensorDesc::row_major(dtype, stored).dense(order), 0, 60);
  tensor.desc.dims = dims;
  for (int axis = 0; axis < dims.size(); ++axis) {
    if (has_axis(broadcast, axis)) tensor.desc.strides[axis] = 0;
  }
  return tensor;
}

// In any order, with gaps, flips and broadcast axes.
Tensor irregular_operand(Random& random, DType dtype, const Dims& dims, const Dims& usual_order) {
  const Dims order = random.coin() ? usual_order : random.permutation(dims.size());
  TensorDesc desc = TensorDesc::row_major(dtype, dims);
  int64_t stride = random.integer(0, 2) == 0 ? random.integer(2, 5) : 1;
  for (int i = dims.size() - 1; i >= 0; --i) {
    const int64_t axis = order[i];
    const int64_t kind = random.integer(0, 9);
    desc.strides[axis] = kind < 3 ? 0 : kind == 3 ? -stride : stride;
    if (kind >= 3) stride = stride * dims[axis] + (kind == 4 ? 1 : 0);
  }
  return random_tensor(random, desc, 0, 60);
}

void check_sum(const Tensor& a, const Tensor& b, const TensorDesc& output) {
  const Tensor want = guarded_tensor(output);
  Dims index = Dims::filled(output.rank(), 0);
  do {
    set(want, index, get(a, index) + get(b, index));
  } while (next_index(index, output.dims));
  for (const Backend& backend : backends()) {
    INFO(cat(output, " strides ", a.desc.strides, " + ", b.desc.strides, " -> ", output.strides,
             " on ", backend.name));
    const Instruction add = instruction_of(Op::kAdd, output.dtype);
    CHECK_EQ(bit_mismatch(run_program(*backend.device, {add}, {a, b}, output), want), "");
  }
}

TEST_CASE("every length ends exactly at the end of its buffers") {
  Random random(1);
  for (const DType dtype : {DType::kF32, DType::kU8, DType::kF64}) {
    for (int64_t count = 1; count <= 130; ++count) {
      const TensorDesc desc = TensorDesc::row_major(dtype, {count});
      check_sum(random_tensor(random, desc, 0, 60), random_tensor(random, desc, 0, 60), desc);
    }
  }
}

TEST_CASE("each way to broadcast against an image, in both layouts") {
  Random random(2);
  const Dims row_major = Dims::iota(3);
  const Dims planar = {0, 2, 1};
  for (const DType dtype : {DType::kF32, DType::kU8}) {
    for (const Dims& dims : {Dims{2, 701, 2}, Dims{2, 467, 3}, Dims{2, 301, 4}, Dims{3, 130, 9},
                             Dims{2, 37, 64}, Dims{2, 6, 257}, Dims{1, 3, 4099}}) {
      const TensorDesc output = TensorDesc::row_major(dtype, dims);
      const Tensor image = operand(random, dtype, dims, row_major, 0);
      for (AxisMask broadcast = 1; broadcast < 8; ++broadcast) {
        check_sum(image, operand(random, dtype, dims, row_major, broadcast), output);
      }
      const Tensor per_channel = operand(random, dtype, dims, row_major, 3);
      check_sum(operand(random, dtype, dims, planar, 0), per_channel, output);
      check_sum(image, per_channel, output.dense(planar));
    }
  }
}

TEST_CASE("random shapes, strides and orders") {
  Random random(3);
  const DType dtypes[] = {DType::kF32, DType::kU8, DType::kI16, DType::kI64};
  for (int trial = 0; trial < scaled_rounds(240); ++trial) {
    const auto rank = static_cast<int>(random.integer(0, kMaxRank));
    Dims dims = Dims::filled(rank, 1);
    for (const int64_t axis : random.permutation(rank)) {
      const int64_t longest = random.integer(0, 3) == 0 ? 400 : 5;
      dims[axis] = random.integer(1, std::min(longest, 4000 / dims.product()));
    }
    const DType dtype = dtypes[trial % 4];
    const Dims order = random.permutation(rank);
    const Tensor a = irregular_operand(random, dtype, dims, order);
    const Tensor b = irregular_operand(random, dtype, dims, order);
    check_sum(a, b, TensorDesc::row_major(dtype, dims).dense(order));
  }
}

TEST_CASE("tasks start in the middle of any axis") {
  Random random(4);
  const Dims dims = {3, 5, 2903, 3};
  const Dims order = Dims::iota(4);
  const TensorDesc output = TensorDesc::row_major(DType::kF32, dims);
  const Tensor image = operand(random, DType::kF32, dims, order, 0);
  for (const AxisMask broadcast : {0b0000U, 0b0111U, 0b0101U, 0b1010U}) {
    check_sum(image, operand(random, DType::kF32, dims, order, broadcast), output);
  }
}

// Picks an instruction whose operands are among the registers, of which one is the newest.
Instruction random_instruction(Random& random, const std::vector<DType>& registers) {
  const auto any_of_dtype = [&](DType dtype) {
    while (true) {
      const auto candidate = static_cast<uint8_t>(random.integer(0, std::ssize(registers) - 1));
      if (registers[candidate] == dtype) return candidate;
    }
  };
  const auto newest = static_cast<uint8_t>(registers.size() - 1);
  const DType dtype = registers.back();
  if (dtype == DType::kBool) {
    return {
        Op::kSelect, DType::kF32, {newest, any_of_dtype(DType::kF32), any_of_dtype(DType::kF32)}};
  }
  if (random.integer(0, 3) == 0) {
    const DType targets[] = {DType::kF32, DType::kF64, DType::kU8};
    return {Op::kCast, targets[random.integer(0, 2)], {newest}};
  }
  const Op ops[] = {Op::kAdd, Op::kSub, Op::kMul, Op::kMaximum, Op::kGreater, Op::kNeg, Op::kTanh};
  Instruction instruction = instruction_of(ops[random.integer(0, is_float(dtype) ? 6 : 5)], dtype);
  instruction.operands = {newest, any_of_dtype(dtype)};
  return instruction;
}

void check_chain(const std::vector<Instruction>& code, const std::vector<Tensor>& inputs) {
  for (const Backend& backend : backends()) {
    INFO(cat("on ", backend.name));
    std::vector<Tensor> registers = inputs;
    for (const Instruction& instruction : code) {
      const auto [a, b, c] = instruction.operands;
      Instruction alone = instruction;
      alone.operands = instruction_of(instruction.op, instruction.dtype).operands;
      registers.push_back(
          run_instruction(*backend.device, alone, {registers[a], registers[b], registers[c]}));
    }
    const Tensor fused = run_program(*backend.device, code, inputs, registers.back().desc);
    CHECK_EQ(mismatch(fused, registers.back(), 0, 0), "");
  }
}

TEST_CASE("a fused chain gives the values of its ops run one by one") {
  Random random(5);
  for (int trial = 0; trial < scaled_rounds(24); ++trial) {
    const bool is_largest = trial % 4 == 0;
    const Dims dims = {random.integer(1, 4), random.integer(1, 90), random.integer(1, 9)};
    std::vector<Tensor> inputs;
    std::vector<DType> dtypes;
    for (int64_t i = is_largest ? Elementwise::kMaxInputs : random.integer(1, 5); i > 0; --i) {
      dtypes.push_back(dtypes.empty() || random.coin() ? DType::kF32 : DType::kF64);
      inputs.push_back(irregular_operand(random, dtypes.back(), dims, Dims::iota(3)));
    }
    std::vector<Instruction> code;
    for (int64_t i = is_largest ? Elementwise::kMaxInstructions : random.integer(2, 6); i > 0;
         --i) {
      code.push_back(random_instruction(random, dtypes));
      dtypes.push_back(code.back().dtype);
    }

    INFO(cat("trial ", trial));
    check_chain(code, inputs);
  }
}

TEST_CASE("runs of ops that share a loop give the values of the ops run one by one") {
  const auto step = [](Op op, uint8_t a, uint8_t b = 0, DType dtype = DType::kF32) {
    Instruction instruction = instruction_of(op, dtype);
    instruction.operands = {a, b, 0};
    return instruction;
  };
  const Instruction product = step(Op::kMul, 0, 1);
  const Instruction quotient = step(Op::kDiv, 0, 1);
  const Instruction rounded = step(Op::kRound, 3);
  std::vector<std::vector<Instruction>> programs = {
      {product, step(Op::kAdd, 3, 2)},
      {product, step(Op::kAdd, 2, 3), step(Op::kMul, 4, 4), step(Op::kAdd, 5, 4)},
      {step(Op::kNeg, 2), product, step(Op::kAdd, 3, 4), step(Op::kSub, 5, 3)},
      // A value within these has another reader.
      {product, step(Op::kAdd, 3, 3)},
      {product, step(Op::kAdd, 3, 2), step(Op::kSub, 4, 3)},
      {quotient, rounded, step(Op::kAdd, 4, 3), step(Op::kCast, 5, 0, DType::kU8)},
  };
  for (const DType dtype : {DType::kU8, DType::kI8, DType::kI16}) {
    programs.push_back({quotient, rounded, step(Op::kAdd, 4, 2), step(Op::kCast, 5, 0, dtype)});
    programs.push_back({quotient, rounded, step(Op::kAdd, 2, 4), step(Op::kCast, 5, 0, dtype)});
  }
  Random random(6);
  for (const Dims& dims : {Dims{2, 3}, Dims{37, 301}}) {
    const TensorDesc desc = TensorDesc::row_major(DType::kF32, dims);
    const Tensor x = random_tensor(random, desc, -3000, 3000);
    set(x, {0, 1}, NAN);
    set(x, {1, 2}, -INFINITY);
    for (size_t i = 0; i < programs.size(); ++i) {
      INFO(cat("program ", i, " on ", dims));
      const auto other = [&] {
        return operand(random, DType::kF32, dims, Dims::iota(2),
                       static_cast<AxisMask>(random.integer(0, 3)));
      };
      check_chain(programs[i], {x, other(), other()});
    }
  }
}

}  // namespace
}  // namespace weft::test
