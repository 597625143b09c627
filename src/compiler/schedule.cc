// Turns each node into a step. A value is a strided view of a block of storage, so views add no
// step; a block lives from the step that writes it to the last one that reads any view of it. On
// the CPU a kernel writes its result into the block of a concatenation, if it can.
#include <algorithm>
#include <map>
#include <set>

#include "src/compiler/compile.h"
#include "src/compiler/concat_parts.h"
#include "src/compiler/eager.h"
#include "src/compiler/layout.h"
#include "src/compiler/lower_copy.h"
#include "src/compiler/memory_plan.h"
#include "src/core/error.h"
#include "src/core/sanitizer.h"

namespace weft {
namespace {

using Space = Location::Space;

// A value during scheduling: either a view of a block, or a constant that is not stored yet and so
// can still take any dense layout.
struct Operand {
  TensorDesc desc;
  int block = -1;
  int64_t offset_bytes = 0;
  ConstantPtr constant;
  int writer = -1;  // the step that wrote it, if it is one part of a concatenation
};

class Scheduler final : private ConstantInputs {
 public:
  Scheduler(const Graph& graph, const Engine& engine, WeightCache& weights)
      : graph_(graph), engine_(engine), weights_(weights), operands_(graph.values.size()) {}

  Executable run() {
    if (engine_.device.is_host()) concat_parts_ = find_concat_parts(graph_);
    for (size_t i = 0; i < graph_.inputs.size(); ++i) {
      const ValueId id = graph_.inputs[i];
      operands_[id] = {graph_.values[id].desc, add_block({Space::kInput, static_cast<int32_t>(i)})};
    }
    for (const Node& node : graph_.nodes) {
      engine_.throw_if_cancelled();
      label_ = node.label;
      if (is_view(node.op)) {
        add_view(node);
      } else if (operands_[node.outputs[0]].block >= 0) {
        complete_concat(node);
      } else {
        add_kernel(node);
      }
    }
    label_ = "output";
    for (const ValueId output : graph_.outputs) add_output(operand(output));
    place_blocks();
    return std::move(result_);
  }

 private:
  Operand operand(ValueId id) const {
    const GraphValue& value = graph_.values[id];
    return value.constant ? Operand{value.desc, -1, 0, value.constant} : operands_[id];
  }

  int next_step() const { return static_cast<int>(result_.steps.size()); }

  int add_block(Location home, int64_t bytes = 0) {
    homes_.push_back(home);
    writers_.emplace_back();
    lifetimes_.push_back({bytes, next_step(), next_step()});
    return static_cast<int>(homes_.size() - 1);
  }

  // For the next step to write.
  Operand add_temporary(const TensorDesc& desc) {
    return {desc, add_block({Space::kArena}, desc.bytes())};
  }

  int keep(BufferPtr buffer) {
    const auto index = static_cast<int32_t>(result_.constants.size());
    const auto [entry, is_new] = constant_indices_.emplace(buffer.get(), index);
    if (is_new) result_.constants.push_back(std::move(buffer));
    return entry->second;
  }

  // Puts a constant on the device, in the layout that it has by now.
  void store(Operand& input) {
    if (!input.constant) return;
    const Hash key = Hash(input.constant->key).add("plain").add(input.desc.order());
    BufferPtr buffer = weights_.find_or_make(key, [&] {
      const Tensor values = evaluate(engine_, *input.constant);
      const bool usable = engine_.reaches(values) && values.desc.same_strides(input.desc) &&
                          values.buffer->bytes() == input.desc.bytes();
      return usable ? values.buffer : copy_as(engine_, values, input.desc).buffer;
    });
    input.block = add_block({Space::kConstant, keep(std::move(buffer))});
    input.constant = nullptr;
  }

  // The value in another dense layout; users that want the same one share the conversion.
  Operand convert(ValueId id, const TensorDesc& wanted) {
    Operand source = operand(id);
    if (source.constant) return {wanted, -1, 0, source.constant};
    const auto [entry, is_new] = conversions_.try_emplace(Hash().add(id).add(wanted.order()));
    if (is_new) entry->second = add_copy(source, wanted);
    return entry->second;
  }

  Operand add_copy(const Operand& source, const TensorDesc& wanted) {
    Operand target = add_temporary(wanted);
    const bool reorders = source.desc.order() != wanted.order();
    add_step(relayout_copy(source.desc, wanted), reorders ? "relayout" : "copy", {source},
             {target});
    result_.steps.back().info.is_conversion = reorders;
    return target;
  }

  void add_view(const Node& node) {
    const TensorDesc& output = graph_.values[node.outputs[0]].desc;
    Operand source = operand(node.inputs[0]);
    store(source);
    std::optional<View> view = apply_view(node.op, source.desc, output.dims);
    if (!view) {
      source = convert(node.inputs[0], source.desc.dense());
      view = View{output};
    }
    operands_[node.outputs[0]] = {view->desc, source.block,
                                  source.offset_bytes + view->offset_bytes, nullptr, source.writer};
  }

  // The first part that goes into a concatenation's block settles its layout.
  Operand add_result(const Primitive& op, ValueId id, const Dims& order) {
    const TensorDesc dense = graph_.values[id].desc.dense(order);
    const auto found = concat_parts_.find(id);
    if (found == concat_parts_.end()) return add_temporary(dense);
    const ConcatPart& part = found->second;
    Operand& whole = operands_[part.whole];
    const TensorDesc whole_desc =
        whole.block >= 0 ? whole.desc
                         : graph_.values[part.whole].desc.dense(part.whole_order(order));
    const TensorDesc place = part.place_in(whole_desc, dense.dims);
    const bool is_contiguous = place.same_strides(dense);
    if (!is_contiguous && !writes_with_gaps(engine_.device, op, place)) return add_temporary(dense);
    if (whole.block < 0) whole = add_temporary(whole_desc);
    return {is_contiguous ? dense : place, whole.block,
            part.position * whole_desc.strides[part.axis] * size_of(dense.dtype), nullptr,
            next_step()};
  }

  // Copies the parts that are not in their places yet.
  void complete_concat(const Node& node) {
    const Operand whole = operands_[node.outputs[0]];
    const int axis = std::get<Concat>(node.op).axis;
    Copy copy;
    std::vector<Operand> inputs;
    int64_t position = 0;
    for (const ValueId id : node.inputs) {
      const Operand input = operand(id);
      const int64_t offset = position * whole.desc.strides[axis];
      position += input.desc.dims[axis];
      const bool is_in_place =
          input.block == whole.block && input.offset_bytes == offset * size_of(whole.desc.dtype) &&
          input.desc.same_strides({whole.desc.dtype, input.desc.dims, whole.desc.strides});
      if (is_in_place) continue;
      CopyRegion& region =
          copy.regions.emplace_back(relayout_copy(input.desc, whole.desc).regions[0]);
      region.input = static_cast<int>(inputs.size());
      region.target_offset = offset;
      inputs.push_back(input);
    }
    if (!inputs.empty()) add_step(copy, name_of(node.op), std::move(inputs), {whole});
  }

  void add_kernel(const Node& node) {
    std::vector<Operand> inputs;
    std::vector<TensorDesc> descs;
    for (const ValueId id : node.inputs) {
      descs.push_back(inputs.emplace_back(operand(id)).desc);
      // A constant has no say in the layout: it looks like a broadcast.
      if (inputs.back().constant) descs.back().strides = Dims::filled(descs.back().rank(), 0);
    }
    const Dims& dims = graph_.values[node.outputs[0]].desc.dims;
    const Dims order = choose_order(node.op, descs, dims.size());
    const bool is_elementwise = std::holds_alternative<Elementwise>(node.op);
    for (size_t i = 0; i < inputs.size(); ++i) {
      Operand& input = inputs[i];
      if (is_elementwise) {
        if (input.constant) input.desc = input.desc.dense(order);
        store(input);
        broadcast_in_place(input.desc, dims);
      } else if (const auto wanted =
                     required_layout(engine_.device, node.op, i, input.desc, order)) {
        input = convert(node.inputs[i], *wanted);
      }
      descs[i] = input.desc;
    }
    std::vector<Operand> outputs;
    for (const ValueId id : node.outputs) {
      outputs.push_back(operands_[id] = add_result(node.op, id, order));
    }
    const Primitive op =
        is_movement(node.op) ? lower_to_copy(node.op, descs, outputs[0].desc) : node.op;
    add_step(op, name_of(node.op), std::move(inputs), outputs);
  }

  void add_step(const Primitive& op, const std::string& name, std::vector<Operand> inputs,
                const std::vector<Operand>& outputs) {
    std::vector<TensorDesc> input_descs;
    std::vector<TensorDesc> output_descs;
    for (const Operand& input : inputs) input_descs.push_back(input.desc);
    for (const Operand& output : outputs) output_descs.push_back(output.desc);
    preparing_ = std::move(inputs);
    packed_.clear();
    const KernelSpec spec{op, input_descs, output_descs, this};
    Step step{engine_.device.prepare_or_fail(spec), {}, preparing_.size()};
    step.info = describe(spec, name, *step.kernel);

    for (size_t i = 0; i < preparing_.size(); ++i) {
      Operand& input = preparing_[i];
      if (!packed_.contains(i)) store(input);
      step.operands.push_back(use(input));
      if (input.block >= 0) note_sources(step.info, input);
    }
    for (const Operand& output : outputs) {
      step.operands.push_back(use(output));
      writers_[output.block].push_back(next_step());
    }
    const int64_t scratch_bytes = step.kernel->scratch_bytes();
    step.operands.push_back(
        use({{}, scratch_bytes > 0 ? add_block({Space::kArena}, scratch_bytes) : -1}));
    result_.max_operands = std::max(result_.max_operands, step.operands.size());
    result_.steps.push_back(std::move(step));
  }

  // Until place_blocks, a location's index is that of a block.
  Location use(const Operand& used) {
    if (used.block < 0) return {};
    lifetimes_[used.block].last_step = next_step();
    return {Space::kArena, used.block, used.offset_bytes};
  }

  void note_sources(StepInfo& info, const Operand& input) const {
    constexpr size_t kMaxListed = 16;
    const Location& home = homes_[input.block];
    if (home.space == Space::kInput) info.sources.push_back(-1 - home.index);
    const auto writers = input.writer >= 0 ? std::span(&input.writer, 1)
                                           : std::span<const int>(writers_[input.block]);
    for (const int step : writers.last(std::min(writers.size(), kMaxListed))) {
      info.sources.push_back(step);
    }
  }

  StepInfo describe(const KernelSpec& spec, const std::string& name, const Kernel& kernel) const {
    constexpr size_t kMaxListed = 4;
    const std::string variant = kernel.variant();
    StepInfo info{cat(name, variant.empty() ? "" : "/", variant, epilogue_name(spec.op)),
                  std::string(label_)};
    for (size_t i = 0; i < spec.inputs.size(); ++i) {
      const TensorDesc& input = spec.inputs[i];
      info.bytes += std::min(input.bytes(), byte_range(input).count);
      if (i < kMaxListed) info.types += cat(input, " ");
      if (i == kMaxListed) info.types += "... ";
    }
    info.types += "->";
    for (const TensorDesc& output : spec.outputs) {
      info.bytes += output.bytes();
      info.types += cat(" ", output);
    }
    info.flops = flops_of(spec.op, spec.inputs, spec.outputs[0]);
    info.is_fallback = kernel.is_fallback();
    return info;
  }

  // A result that fills a temporary in row-major order is written straight to the caller's tensor.
  void add_output(Operand output) {
    const auto index = static_cast<int32_t>(result_.outputs.size());
    const TensorDesc& desc = result_.outputs.emplace_back(output.desc.dense());
    if (desc.count() == 0) return;
    const bool fills_block = output.block >= 0 && homes_[output.block].space == Space::kArena &&
                             lifetimes_[output.block].bytes == desc.bytes();
    if (!fills_block || !output.desc.is_row_major()) output = add_copy(output, desc);
    homes_[output.block] = {Space::kOutput, index};
    lifetimes_[output.block].bytes = 0;
  }

  void place_blocks() {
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
  }

  bool is_constant(size_t input) const override { return preparing_[input].constant != nullptr; }

  BufferPtr packed(size_t input, std::string_view format,
                   FunctionRef<BufferPtr(const Tensor&)> pack) override {
    const Constant& constant = *preparing_[input].constant;
    BufferPtr buffer = weights_.find_or_make(Hash(constant.key).add(format),
                                             [&] { return pack(evaluate(engine_, constant)); });
    keep(buffer);
    packed_.insert(input);
    return buffer;
  }

  const Graph& graph_;
  const Engine& engine_;
  WeightCache& weights_;
  Executable result_;
  std::vector<Operand> operands_;          // by value
  std::vector<Location> homes_;            // by block
  std::vector<Temporary> lifetimes_;       // by block; 0 bytes outside the arena
  std::vector<std::vector<int>> writers_;  // by block: the steps that wrote to it
  std::map<ValueId, ConcatPart> concat_parts_;
  std::map<Hash, Operand> conversions_;
  std::map<const Buffer*, int32_t> constant_indices_;
  std::string_view label_;
  // The inputs of the kernel that is being prepared, and which of them it has packed.
  std::vector<Operand> preparing_;
  std::set<size_t> packed_;
};

}  // namespace

Executable schedule(const Graph& graph, const Engine& engine, WeightCache& weights) {
  return Scheduler(graph, engine, weights).run();
}

}  // namespace weft
