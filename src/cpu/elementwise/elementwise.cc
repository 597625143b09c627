// The driver of the elementwise kernel: broadcasting, strides, tails, threads and fused chains.
//
// The axes are put in the output's order and merged where every input allows. The output is then
// cut into blocks that fit the first-level cache: a run of "rows" along one axis, each with all of
// the axes inside it. For each block, every instruction runs one loop over contiguous elements.
// An input is read in place if the block is contiguous in it, as one vector if it is constant
// there, and otherwise through a buffer on the stack. The buffer is filled again only when its
// source moves, so a per-channel vector is laid out once and costs no more than a dense input.
//
// Eager calls prepare a kernel each time, so planning touches only the memory that it needs.
#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>

#include "src/core/parts.h"
#include "src/cpu/elementwise/loops.h"
#include "src/cpu/kernels.h"

namespace weft::cpu {
namespace {

constexpr int kMaxInputs = Elementwise::kMaxInputs;
constexpr int kMaxRegisters = kMaxInputs + Elementwise::kMaxInstructions;

// Each input and the output have a small buffer, for a uniform value or a block below one step.
constexpr int64_t kSmallBufferBytes = kMaxLoopLanes * sizeof(double);
// Strided inputs and intermediate results share this much.
constexpr int64_t kBlockBuffersBytes = int64_t{32} * 1024;
constexpr int64_t kBlockBytes = 4096;
// A block that needs no buffer is only a unit of work for the threads.
constexpr int64_t kUnbufferedBlockElements = 8192;
// From this length on, a call for each row costs less than laying the rows out in a buffer.
constexpr int64_t kLongRowElements = 256;
// In units of LoopCost.
constexpr int64_t kTaskCost = 32768;

enum class Access : uint8_t { kInPlace, kUniform, kBuffered };

struct Input {
  int64_t strides[kMaxRank];  // along the plan's axes, in elements
  TileCopy copy;              // unless it is read in place
  uint16_t uniform_elements;
  uint8_t element_bytes;
  Access access;
  uint8_t buffer;  // if it is buffered
};

struct Step {
  decltype(Loop::run) run;  // null if a later step does its work
  float alpha;
  float beta;
  uint8_t operands[3];
  uint8_t buffer;  // of the result, unless it is the last
};

struct Plan {
  std::span<Input> inputs;
  std::span<Step> steps;
  int64_t extents[kMaxRank];  // outermost first
  int rank;
  int row_axis;
  int64_t row_elements;
  int64_t block_rows;
  int64_t blocks_along_rows;
  int64_t blocks;
  int64_t blocks_per_task;
  int64_t buffer_bytes;
  int64_t lanes;  // the fewest elements that every loop can take
  int64_t output_element_bytes;
};

// ---- Planning ----

struct ProgramNeeds {
  int buffers = 0;
  int64_t widest_element_bytes = 1;
  int64_t cost = 0;
};

Loop find_loop(Simd simd, ElementOp op, DType operand, DType result) {
  require_part(part_for(operand));
  require_part(part_for(result));
  if (op == ElementOp::kCast) {
    const Loop loop = vector_cast_loop(simd, operand, result);
    return loop.run != nullptr ? loop : scalar_cast_loop(operand, result);
  }
  const Loop loop = vector_loop(simd, op, operand);
  return loop.run != nullptr ? loop : scalar_integer_loop(op, operand);
}

// Fills in a step's operands, and returns the op that it runs on them.
ElementOp set_operands(const Instruction& instruction, Step& step) {
  const int arity = info_of(instruction.op).arity;
  for (int i = 0; i < 3; ++i) step.operands[i] = instruction.operands[std::min(i, arity - 1)];
  if (instruction.op != ElementOp::kGreater && instruction.op != ElementOp::kGreaterEqual) {
    return instruction.op;
  }
  std::swap(step.operands[0], step.operands[1]);
  return instruction.op == ElementOp::kGreater ? ElementOp::kLess : ElementOp::kLessEqual;
}

// Returns false if an instruction has no loop.
bool choose_loops(const Elementwise& op, const KernelSpec& spec, Simd simd, Plan& plan,
                  ProgramNeeds& needs) {
  const size_t input_count = spec.inputs.size();
  plan.lanes = 1;
  for (size_t i = 0; i < plan.steps.size(); ++i) {
    const Instruction& instruction = op.code[i];
    Step& step = plan.steps[i];
    const ElementOp element_op = set_operands(instruction, step);
    const size_t last = step.operands[2];
    const DType operand =
        last < input_count ? spec.inputs[last].dtype : op.code[last - input_count].dtype;
    const Loop loop = find_loop(simd, element_op, operand, instruction.dtype);
    if (loop.run == nullptr) return false;

    step.run = loop.run;
    step.alpha = instruction.alpha;
    step.beta = instruction.beta;
    plan.lanes = std::max<int64_t>(plan.lanes, loop.lanes);
    needs.cost += static_cast<int64_t>(loop.cost);
  }
  return true;
}

// Is the result of step `i` read by the next step, once, and by no other?
bool feeds_only_next(const Elementwise& op, size_t input_count, size_t i) {
  int readers = 0;
  for (size_t later = i + 1; later < op.instructions().size(); ++later) {
    const Instruction& reader = op.code[later];
    const auto operands = std::span(reader.operands).first(info_of(reader.op).arity);
    const auto reads = static_cast<int>(std::ranges::count(operands, input_count + i));
    if (reads > 0 && later > i + 1) return false;
    readers += reads;
  }
  return readers == 1;
}

// Lets one loop do a run of steps, which saves storing and loading the values between them. Each
// run has three operands.
void join_steps(const Elementwise& op, const KernelSpec& spec, Simd simd, Plan& plan) {
  using enum ElementOp;
  const size_t input_count = plan.inputs.size();
  const auto is_run = [&](size_t first, std::initializer_list<ElementOp> ops) {
    const size_t last = first + ops.size() - 1;
    if (last >= plan.steps.size() || op.code[first].dtype != DType::kF32) return false;
    for (size_t i = first; i <= last; ++i) {
      if (op.code[i].op != ops.begin()[i - first]) return false;
      if (i < last && !feeds_only_next(op, input_count, i)) return false;
    }
    return true;
  };
  // The operand that a step takes beside the result of the one before.
  const auto other_of = [&](size_t i) {
    const uint8_t* operands = plan.steps[i].operands;
    return operands[operands[0] == input_count + i - 1 ? 1 : 0];
  };
  const auto join = [&](size_t first, size_t last, const Loop& loop, uint8_t second,
                        uint8_t third) {
    if (loop.run == nullptr) return;
    plan.steps[last] = {loop.run, 0, 0, {plan.steps[first].operands[0], second, third}, 0};
    for (size_t i = first; i < last; ++i) plan.steps[i] = {};
  };
  for (size_t i = 0; i + 1 < plan.steps.size(); ++i) {
    // The product that ends one run starts no other.
    if (plan.steps[i].run == nullptr || (i > 0 && plan.steps[i - 1].run == nullptr)) continue;
    const auto [x, y, unused] = plan.steps[i].operands;
    if (is_run(i, {kMul, kAdd})) {
      join(i, i + 1, mul_add_loop(simd), y, other_of(i + 1));
    } else if (is_run(i, {kDiv, kRound, kAdd, kCast})) {
      join(i, i + 3, quantize_loop(simd, op.code[i + 3].dtype), y, other_of(i + 2));
    } else if (is_run(i, {kCast, kSub, kMul}) && plan.steps[i + 1].operands[0] == input_count + i) {
      const DType from = x < input_count ? spec.inputs[x].dtype : op.code[x - input_count].dtype;
      join(i, i + 2, dequantize_loop(simd, from), other_of(i + 1), other_of(i + 2));
    }
  }
}

// Gives each intermediate result a buffer that no live one has, and returns how many there are.
int assign_result_buffers(Plan& plan) {
  const size_t input_count = plan.inputs.size();
  size_t last_use[Elementwise::kMaxInstructions];
  for (size_t i = 0; i < plan.steps.size(); ++i) {
    last_use[i] = i;
    for (const size_t operand : plan.steps[i].operands) {
      if (operand >= input_count) last_use[operand - input_count] = i;
    }
  }
  int count = 0;
  for (size_t i = 0; i + 1 < plan.steps.size(); ++i) {
    if (plan.steps[i].run == nullptr) continue;
    uint32_t taken = 0;
    for (size_t earlier = 0; earlier < i; ++earlier) {
      if (last_use[earlier] >= i) taken |= 1U << plan.steps[earlier].buffer;
    }
    plan.steps[i].buffer = static_cast<uint8_t>(std::countr_one(taken));
    count = std::max(count, plan.steps[i].buffer + 1);
  }
  return count;
}

void merge_axes(const KernelSpec& spec, Plan& plan) {
  const TensorDesc& output = spec.outputs[0];
  int order[kMaxRank];
  int count = 0;
  for (int axis = 0; axis < output.rank(); ++axis) {
    if (output.dims[axis] == 1) continue;
    int place = count++;
    for (; place > 0 && output.strides[order[place - 1]] < output.strides[axis]; --place) {
      order[place] = order[place - 1];
    }
    order[place] = axis;
  }

  plan.rank = 0;
  plan.extents[0] = 1;
  for (Input& input : plan.inputs) input.strides[0] = 0;
  for (const int axis : std::span(order, static_cast<size_t>(count))) {
    const int64_t extent = output.dims[axis];
    bool merges = plan.rank > 0;
    for (size_t i = 0; merges && i < plan.inputs.size(); ++i) {
      merges = plan.inputs[i].strides[plan.rank - 1] == spec.inputs[i].strides[axis] * extent;
    }
    if (!merges) plan.extents[plan.rank++] = 1;
    plan.extents[plan.rank - 1] *= extent;
    for (size_t i = 0; i < plan.inputs.size(); ++i) {
      plan.inputs[i].strides[plan.rank - 1] = spec.inputs[i].strides[axis];
    }
  }
  plan.rank = std::max(plan.rank, 1);
}

// How an input is read in blocks that span the axes from `first_axis` on.
Access access_of(const Input& input, const Plan& plan, int first_axis) {
  bool is_uniform = true;
  bool is_contiguous = true;
  int64_t dense_stride = 1;
  for (int axis = plan.rank - 1; axis >= first_axis; --axis) {
    is_uniform = is_uniform && input.strides[axis] == 0;
    is_contiguous = is_contiguous && input.strides[axis] == dense_stride;
    dense_stride *= plan.extents[axis];
  }
  if (is_uniform) return Access::kUniform;
  return is_contiguous ? Access::kInPlace : Access::kBuffered;
}

// True if an input's neighbours in memory lie in other rows of the output. Then a block should
// have many rows, so that a cache line is used up while it is near.
bool has_transposed_input(const Plan& plan) {
  return plan.rank > 1 && std::ranges::any_of(plan.inputs, [&](const Input& input) {
           const int64_t row_stride = std::abs(input.strides[plan.rank - 2]);
           return row_stride != 0 && row_stride < std::abs(input.strides[plan.rank - 1]);
         });
}

// The most elements in a block, whichever axes it spans.
int64_t block_capacity(const Plan& plan, const ProgramNeeds& needs, bool is_transposed) {
  int64_t buffers = needs.buffers;
  for (const Input& input : plan.inputs) {
    if (access_of(input, plan, 0) == Access::kBuffered) ++buffers;
  }
  if (buffers == 0) return kUnbufferedBlockElements;
  const int64_t fitting =
      (kBlockBuffersBytes / buffers - kTileSlackBytes) / needs.widest_element_bytes;
  const int64_t wanted = (is_transposed ? 4 : 1) * kBlockBytes / needs.widest_element_bytes;
  return std::min(wanted, fitting / kMaxLoopLanes * kMaxLoopLanes);
}

void cut_into_blocks(const ProgramNeeds& needs, Plan& plan) {
  const bool is_transposed = has_transposed_input(plan);
  const int64_t capacity = block_capacity(plan, needs, is_transposed);
  plan.buffer_bytes = capacity * needs.widest_element_bytes + kTileSlackBytes;

  plan.row_axis = plan.rank - 1;
  plan.row_elements = 1;
  if (is_transposed || plan.extents[plan.row_axis] < kLongRowElements) {
    while (plan.row_axis > 0 && plan.row_elements * plan.extents[plan.row_axis] <= capacity) {
      plan.row_elements *= plan.extents[plan.row_axis--];
    }
  }

  const int64_t rows = plan.extents[plan.row_axis];
  plan.block_rows = rows;
  plan.blocks_along_rows = 1;
  if (rows * plan.row_elements > capacity) {
    // A multiple of 16 rows keeps the blocks as well aligned as the output is.
    plan.block_rows = capacity / plan.row_elements;
    if (plan.block_rows > 16) plan.block_rows -= plan.block_rows % 16;
    plan.blocks_along_rows = ceil_div(rows, plan.block_rows);
  }
  plan.blocks = plan.blocks_along_rows;
  for (int axis = 0; axis < plan.row_axis; ++axis) plan.blocks *= plan.extents[axis];
  const int64_t block_cost = plan.block_rows * plan.row_elements * needs.cost;
  plan.blocks_per_task = plan.blocks == 1 ? 1 : ceil_div(kTaskCost, block_cost);
}

bool make_plan(const Elementwise& op, const KernelSpec& spec, Simd simd, Plan& plan) {
  ProgramNeeds needs;
  if (!choose_loops(op, spec, simd, plan, needs)) return false;
  if (plan.steps.size() > 1) {
    join_steps(op, spec, simd, plan);
    needs.buffers = assign_result_buffers(plan);
  }
  for (size_t i = 0; i < plan.inputs.size(); ++i) {
    plan.inputs[i].element_bytes = static_cast<uint8_t>(size_of(spec.inputs[i].dtype));
    needs.widest_element_bytes =
        std::max<int64_t>(needs.widest_element_bytes, plan.inputs[i].element_bytes);
  }
  for (size_t i = 0; i + 1 < plan.steps.size(); ++i) {
    needs.widest_element_bytes = std::max(needs.widest_element_bytes, size_of(op.code[i].dtype));
  }
  plan.output_element_bytes = size_of(spec.outputs[0].dtype);

  merge_axes(spec, plan);
  cut_into_blocks(needs, plan);
  for (Input& input : plan.inputs) {
    input.access = access_of(input, plan, plan.row_axis);
    if (input.access != Access::kInPlace) input.copy = tile_copy(simd, input.element_bytes);
    if (input.access == Access::kUniform) {
      const int64_t wanted = std::min<int64_t>(kUniformBytes / input.element_bytes,
                                               plan.block_rows * plan.row_elements);
      input.uniform_elements = static_cast<uint16_t>(std::max(plan.lanes, wanted));
    }
    if (input.access == Access::kBuffered) input.buffer = static_cast<uint8_t>(needs.buffers++);
  }
  return true;
}

// ---- Running ----

// Runs consecutive blocks on one thread.
class BlockRunner {
 public:
  BlockRunner(const Plan& plan, const Launch& launch, int64_t first_block)
      : plan_(plan), output_(launch.outputs[0].as()) {
    for (size_t i = 0; i < plan.inputs.size(); ++i) {
      cursors_[i] = {launch.inputs[i].as(), nullptr, 0};
      masks_[i] = plan.inputs[i].access == Access::kUniform ? 0 : SIZE_MAX;
    }
    std::fill_n(index_, kMaxRank, 0);
    if (first_block > 0) seek(first_block);
  }

  void run(int64_t blocks) {
    while (true) {
      const int64_t rows =
          std::min(plan_.block_rows, plan_.extents[plan_.row_axis] - index_[plan_.row_axis]);
      const int64_t count = rows * plan_.row_elements;
      for (size_t i = 0; i < plan_.inputs.size(); ++i) registers_[i] = fetch(i, rows);
      if (count >= plan_.lanes) {
        run_steps(count, output_);
      } else {
        run_padded(count);
      }
      if (--blocks == 0) return;
      output_ += count * plan_.output_element_bytes;
      advance();
    }
  }

 private:
  struct Cursor {
    const std::byte* source;
    // What the input's buffer holds.
    const std::byte* fetched_source;
    int64_t fetched_rows;
  };

  std::byte* buffer(int number) { return block_buffers_ + number * plan_.buffer_bytes; }

  void move(int axis, int64_t distance) {
    index_[axis] += distance;
    for (size_t i = 0; i < plan_.inputs.size(); ++i) {
      const Input& input = plan_.inputs[i];
      cursors_[i].source += distance * input.strides[axis] * input.element_bytes;
    }
  }

  void seek(int64_t block) {
    const int64_t row = block % plan_.blocks_along_rows * plan_.block_rows;
    int64_t outer = block / plan_.blocks_along_rows;
    const int64_t rows_before = outer * plan_.extents[plan_.row_axis] + row;
    output_ += rows_before * plan_.row_elements * plan_.output_element_bytes;
    move(plan_.row_axis, row);
    for (int axis = plan_.row_axis - 1; axis >= 0; --axis) {
      move(axis, outer % plan_.extents[axis]);
      outer /= plan_.extents[axis];
    }
  }

  void advance() {
    int axis = plan_.row_axis;
    int64_t distance = plan_.block_rows;
    for (; index_[axis] + distance >= plan_.extents[axis]; --axis, distance = 1) {
      if (index_[axis] != 0) move(axis, -index_[axis]);
    }
    move(axis, distance);
  }

  // Copies `extent` indices of `axis` with all the axes inside it, and returns the target's end.
  std::byte* copy_axes(const Input& input, int axis, int64_t extent, const std::byte* source,
                       std::byte* target) const {
    const int last = plan_.rank - 1;
    if (axis < last - 1) {
      for (int64_t i = 0; i < extent; ++i) {
        const std::byte* const inner = source + i * input.strides[axis] * input.element_bytes;
        target = copy_axes(input, axis + 1, plan_.extents[axis + 1], inner, target);
      }
      return target;
    }
    Tile tile{1, extent, 0, input.strides[last]};
    if (axis < last) tile = {extent, plan_.extents[last], input.strides[axis], input.strides[last]};
    input.copy(tile, source, target);
    return target + tile.rows * tile.columns * input.element_bytes;
  }

  const void* fetch(size_t i, int64_t rows) {
    const Input& input = plan_.inputs[i];
    Cursor& cursor = cursors_[i];
    if (input.access == Access::kInPlace) return cursor.source;

    const bool is_uniform = input.access == Access::kUniform;
    std::byte* const target = is_uniform ? small_buffers_[i] : buffer(input.buffer);
    if (cursor.source == cursor.fetched_source && rows <= cursor.fetched_rows) return target;
    if (is_uniform) {
      input.copy({1, input.uniform_elements, 0, 0}, cursor.source, target);
    } else {
      copy_axes(input, plan_.row_axis, rows, cursor.source, target);
    }
    cursor.fetched_source = cursor.source;
    cursor.fetched_rows = rows;
    return target;
  }

  void run_steps(int64_t count, std::byte* output) {
    size_t result = plan_.inputs.size();
    for (const Step& step : plan_.steps) {
      if (step.run == nullptr) {
        ++result;
        continue;
      }
      const auto [a, b, c] = step.operands;
      void* const target = &step == &plan_.steps.back() ? output : buffer(step.buffer);
      const Operands operands{{registers_[a], registers_[b], registers_[c]},
                              {masks_[a], masks_[b], masks_[c]},
                              target,
                              step.alpha,
                              step.beta};
      step.run(operands, static_cast<size_t>(count));
      registers_[result] = target;
      masks_[result++] = SIZE_MAX;
    }
  }

  // For a block that is shorter than a loop's step.
  void run_padded(int64_t count) {
    for (size_t i = 0; i < plan_.inputs.size(); ++i) {
      const Input& input = plan_.inputs[i];
      if (input.access == Access::kUniform) continue;
      std::memset(small_buffers_[i], 0, static_cast<size_t>(plan_.lanes * input.element_bytes));
      std::memcpy(small_buffers_[i], registers_[i],
                  static_cast<size_t>(count * input.element_bytes));
      registers_[i] = small_buffers_[i];
    }
    run_steps(plan_.lanes, small_buffers_[kMaxInputs]);
    std::memcpy(output_, small_buffers_[kMaxInputs],
                static_cast<size_t>(count * plan_.output_element_bytes));
  }

  alignas(64) std::byte block_buffers_[kBlockBuffersBytes];
  alignas(64) std::byte small_buffers_[kMaxInputs + 1][kSmallBufferBytes];
  const Plan& plan_;
  std::byte* output_;
  int64_t index_[kMaxRank];
  Cursor cursors_[kMaxInputs];
  const void* registers_[kMaxRegisters];
  size_t masks_[kMaxRegisters];
};

void run_plan(const Plan& plan, const Launch& launch, ThreadPool& pool) {
  const auto task = [&](int64_t begin, int64_t end, int /*slot*/) {
    BlockRunner(plan, launch, begin).run(end - begin);
  };
  if (plan.blocks <= plan.blocks_per_task) return task(0, plan.blocks, 0);
  pool.for_ranges(plan.blocks, plan.blocks_per_task, task);
}

// The size is a parameter so that a single op's kernel comes from malloc's quickest lists.
template <size_t kInputs, size_t kSteps>
class ElementwiseKernel final : public Kernel {
 public:
  explicit ElementwiseKernel(ThreadPool& pool) : pool_(pool) {}

  static KernelPtr create(const Elementwise& op, const KernelSpec& spec, const Machine& machine) {
    auto kernel = std::make_unique<ElementwiseKernel>(machine.pool);
    kernel->plan_.inputs = {kernel->inputs_, spec.inputs.size()};
    kernel->plan_.steps = {kernel->steps_, op.instructions().size()};
    if (!make_plan(op, spec, machine.simd, kernel->plan_)) return nullptr;
    return kernel;
  }

  void run(const Launch& launch) const override { run_plan(plan_, launch, pool_); }

 private:
  ThreadPool& pool_;
  Plan plan_;
  Input inputs_[kInputs];
  Step steps_[kSteps];
};

}  // namespace

KernelPtr prepare(const Elementwise& op, const KernelSpec& spec, const Machine& machine) {
  if (spec.inputs.size() <= 4 && op.length <= 4) {
    return ElementwiseKernel<4, 4>::create(op, spec, machine);
  }
  return ElementwiseKernel<kMaxInputs, Elementwise::kMaxInstructions>::create(op, spec, machine);
}

}  // namespace weft::cpu
