#include "src/bind/step_list.h"

#include <algorithm>

#include "src/bind/join_steps.h"
#include "src/core/sanitizer.h"
#include "src/exec/eager.h"

namespace weft {

using Space = Location::Space;

void StepList::reserve(size_t steps, size_t blocks) {
  result_.steps.reserve(steps);
  homes_.reserve(blocks);
  writers_.reserve(blocks);
  lifetimes_.reserve(blocks);
}

int StepList::add_block(Location home, int64_t bytes) {
  homes_.push_back(home);
  writers_.emplace_back();
  lifetimes_.push_back({bytes, next_step(), next_step()});
  return static_cast<int>(homes_.size() - 1);
}

Operand StepList::add_input(size_t index, const TensorDesc& desc) {
  return {desc, add_block({Space::kInput, static_cast<int32_t>(index)})};
}

Operand StepList::add_temporary(const TensorDesc& desc) {
  return {desc, add_block({Space::kArena}, desc.bytes())};
}

void StepList::store(Operand& operand) {
  if (operand.constant == nullptr) return;
  const Hash key = Hash(operand.constant->key).add("plain").add(operand.desc.order());
  BufferPtr buffer = weights_.find_or_make<Buffer>(key, [&] {
    const Tensor values = evaluate(engine_, *operand.constant);
    const bool usable = engine_.reaches(values) && values.desc.same_strides(operand.desc) &&
                        values.buffer->bytes() == operand.desc.bytes();
    return usable ? values.buffer : copy_as(engine_, values, operand.desc).buffer;
  });
  const auto [entry, is_new] = constant_blocks_.try_emplace(buffer.get());
  if (is_new) {
    entry->second = add_block({Space::kConstant, static_cast<int32_t>(result_.constants.size())});
    result_.constants.push_back(std::move(buffer));
  }
  operand.block = entry->second;
  operand.constant = nullptr;
}

Step& StepList::add_step(const Primitive& op, std::string_view role, std::string_view label,
                         std::span<Operand> inputs, std::span<const Operand> outputs) {
  descs_.clear();
  constants_.clear();
  for (const Operand& input : inputs) {
    descs_.push_back(input.desc);
    constants_.push_back(input.constant);
  }
  for (const Operand& output : outputs) descs_.push_back(output.desc);
  const std::span<const TensorDesc> descs = descs_;
  const KernelSpec spec{op, descs.first(inputs.size()), descs.last(outputs.size())};
  Step step{prepare_kernel(spec, constants_, role, engine_, weights_), {}, inputs.size(), label};

  for (const auto& [input, buffer] : step.prepared->packed) inputs[input].constant = nullptr;
  step.operands.reserve(descs.size() + 1);
  for (Operand& input : inputs) {
    store(input);
    step.operands.push_back(use(input.block, input.offset_bytes));
    if (input.block >= 0) note_sources(step, input);
  }
  for (const Operand& output : outputs) {
    step.operands.push_back(use(output.block, output.offset_bytes));
    writers_[output.block].push_back(next_step());
  }
  const int64_t scratch_bytes = step.prepared->kernel->scratch_bytes();
  step.operands.push_back(
      use(scratch_bytes > 0 ? add_block({Space::kArena}, scratch_bytes) : -1, 0));
  step.overwrites = step.prepared->kernel->overwrites();
  if (step.overwrites) {
    ++result_.overwriting_steps;
    if (scratch_bytes > 0) saved_blocks_.push_back(step.operands.back().index);
  }
  result_.max_operands = std::max(result_.max_operands, step.operands.size());
  return result_.steps.emplace_back(std::move(step));
}

// Until `finish`, a location's index is that of a block.
Location StepList::use(int block, int64_t offset_bytes) {
  if (block < 0) return {};
  lifetimes_[block].last_step = next_step();
  return {Space::kArena, block, offset_bytes};
}

void StepList::note_sources(Step& step, const Operand& input) const {
  constexpr size_t kMaxListed = 16;
  const Location& home = homes_[input.block];
  if (home.space == Space::kInput) step.sources.push_back(-1 - home.index);
  const auto writers =
      input.writer >= 0 ? std::span(&input.writer, 1) : std::span<const int>(writers_[input.block]);
  for (const int writer : writers.last(std::min(writers.size(), kMaxListed))) {
    step.sources.push_back(writer);
  }
}

bool StepList::fills_temporary(const Operand& operand) const {
  return operand.block >= 0 && homes_[operand.block].space == Space::kArena &&
         lifetimes_[operand.block].bytes == operand.desc.bytes() && operand.desc.is_row_major();
}

void StepList::move_to_output(const Operand& operand, size_t index) {
  homes_[operand.block] = {Space::kOutput, static_cast<int32_t>(index)};
  lifetimes_[operand.block].bytes = 0;
}

Executable StepList::finish(std::vector<TensorDesc> outputs) {
  result_.outputs = std::move(outputs);
  for (const int block : saved_blocks_) lifetimes_[block].last_step = next_step() - 1;
  if (engine_.device.joins_steps()) join_steps(result_, lifetimes_, engine_.device);
  result_.arena_bytes = plan_memory(lifetimes_, engine_.device.max_buffer_bytes());
  for (Step& step : result_.steps) {
    for (Location& location : step.operands) {
      if (location.space == Space::kNowhere) continue;
      const Temporary& planned = lifetimes_[location.index];
      const Location& home = homes_[location.index];
      if (kAddressSanitizer && planned.bytes > 0 && engine_.device.is_host()) {
        step.temporaries.push_back(planned);
      }
      location = {home.space, home.space == Space::kArena ? planned.arena : home.index,
                  planned.offset_bytes + location.offset_bytes};
    }
  }
  return std::move(result_);
}

}  // namespace weft
