// Ops that run subgraphs. A branch is inlined once its condition is known. A loop runs eagerly, and
// the runtime compiles its body once for each set of shapes.
#include <algorithm>
#include <bit>
#include <cstring>

#include "src/onnx/import/dry_run.h"
#include "src/onnx/import/rules.h"
#include "src/ops/memory_charge.h"
#include "src/ops/movement.h"
#include "src/ops/rearrange.h"
#include "src/ops/views.h"

namespace weft::onnx {
namespace {

using namespace ops;

void check_counts(const char* name, const Subgraph& graph, size_t inputs, size_t outputs) {
  if (graph.input_count() == inputs && graph.output_count() == outputs) return;
  bad_model("its ", name, " has ", graph.input_count(), " inputs and ", graph.output_count(),
            " outputs, but should have ", inputs, " and ", outputs);
}

// The subgraph's inputs, with only its captures set.
Values arguments_for(const Subgraph& graph, Inputs node_inputs) {
  Values arguments(graph.input_count());
  const Inputs captures = graph.captures(node_inputs);
  arguments.insert(arguments.end(), captures.begin(), captures.end());
  return arguments;
}

bool is_true(Builder& b, const Value& condition) {
  return host_int(b, require_tensor(condition, "the condition"), "the condition") != 0;
}

ReplayFn if_rule(Node& node) {
  const Subgraph then_branch = node.graph("then_branch");
  const Subgraph else_branch = node.graph("else_branch");
  check_counts("then_branch", then_branch, 0, node.output_count());
  check_counts("else_branch", else_branch, 0, node.output_count());
  return [=](Builder& b, Inputs in, Outputs out) {
    const Subgraph& branch = is_true(b, in[0]) ? then_branch : else_branch;
    std::ranges::move(b.call(*branch.program, branch.captures(in)), out.begin());
  };
}

// Stacks what a body gives at each step along a new first axis. Small values are copied to the host
// as they come: keeping one apart, and joining it later, would cost more than its step.
class StepStack {
 public:
  void push(Builder& b, const Value& step) {
    require_tensor(step, "each scan output");
    if (count_ == 0) step_ = step.type().row_major();
    if (step.dtype() != step_.dtype || step.dims() != step_.dims) {
      invalid("a scan output is ", step.type(), " at step ", count_, ", but was ", step_);
    }
    constexpr int64_t kMaxCopiedBytes = int64_t{16} << 10;
    if (step_.bytes() > kMaxCopiedBytes) {
      // An endless loop may give one tensor again and again, which takes no new memory.
      if (std::has_single_bit(large_.size()))
        charge_memory(b, count_, step_.bytes(), "a scan output");
      large_.push_back(step);
    } else if (step_.bytes() > 0) {
      copy_in(b, step);
    }
    ++count_;
  }

  // For a stack that gets no step.
  void set_step_type(const TensorDesc& step) { step_ = step; }

  Value finish(Builder& b) const {
    if (!large_.empty()) return stack(b, large_, 0);
    Dims dims = step_.dims;
    dims.insert(0, count_);
    if (small_.buffer) return reshape(b, take(b, b.constant(small_), 0, 0, count_), dims);
    return full(b, step_.dtype, dims, 0);
  }

 private:
  void copy_in(Builder& b, const Value& step) {
    const auto bytes = static_cast<size_t>(step_.bytes());
    const size_t filled = static_cast<size_t>(count_) * bytes;
    if (count_ == 0 || count_ == small_.dims()[0]) {
      Tensor larger = b.allocate_host(step_.dtype, {2 * count_ + 4, step_.count()});
      if (count_ > 0) std::memcpy(larger.data(), small_.data(), filled);
      small_ = std::move(larger);
    }
    std::memcpy(small_.data() + filled, b.host(step).data(), bytes);
  }

  TensorDesc step_;
  int64_t count_ = 0;
  Tensor small_;  // [capacity, elements]
  Values large_;
};

// What the body declares of a scan output comes first, and what a dry run `found` fills the gaps.
TensorDesc step_type(const Port& port, const Value& found) {
  const bool is_found = found && !found.items;
  if (!port.dtype && !is_found) {
    invalid("it takes no step, and its body neither declares nor shows the dtype of ",
            Quoted{port.name});
  }
  Dims dims = port.dims.value_or(found.dims());
  for (int axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] < 0) dims[axis] = found.rank() == dims.size() ? found.dim(axis) : Extent(0);
  }
  return TensorDesc::row_major(port.dtype.value_or(found.dtype()), dims);
}

// Gives types to the stacks of a loop that takes no step. They stand for the body's last outputs,
// and `is_read` tells which of them matter.
void type_empty_stacks(Builder& b, const Program& body, const Values& arguments,
                       const std::vector<bool>& is_read, std::span<StepStack> stacks) {
  std::optional<Values> found;
  for (size_t i = 0; i < stacks.size(); ++i) {
    if (!is_read[i]) continue;
    const size_t output = body.outputs.size() - stacks.size() + i;
    const Port& port = body.outputs[output];
    const bool is_declared = port.dtype && port.dims && std::ranges::count(*port.dims, -1) == 0;
    if (!is_declared && !found) found = dry_run(b, body, arguments);
    stacks[i].set_step_type(step_type(port, found && !found->empty() ? (*found)[output] : Value()));
  }
}

std::vector<bool> wanted_outputs(const Node& node, size_t first, size_t count) {
  std::vector<bool> wanted(count);
  for (size_t i = 0; i < count; ++i) wanted[i] = node.wants_output(first + i);
  return wanted;
}

// Some exporters declare the counter and the condition as vectors of one element.
Value loop_scalar(Builder& b, const Port& port, DType dtype, const void* value) {
  return constant(b, dtype, port.dims && port.dims->size() == 1 ? Dims{1} : Dims(), value);
}

// The body takes the counter, the condition and the state, and gives the condition, the state and
// the scan outputs.
ReplayFn loop_rule(Node& node) {
  if (node.inputs().size() < 2) bad_model("it lists no trip count and condition");
  const size_t states = node.inputs().size() - 2;
  const Subgraph body = node.graph("body");
  check_counts("body", body, 2 + states, 1 + std::max(states, node.output_count()));
  const std::vector<bool> is_read = wanted_outputs(node, states, body.output_count() - 1 - states);
  return [=](Builder& b, Inputs in, Outputs out) {
    b.require_eager();
    const Program& program = *body.program;
    const int64_t trips =
        in[0] ? host_int(b, require_tensor(in[0], "the trip count"), "the trip count") : INT64_MAX;
    bool goes_on = !in[1] || is_true(b, in[1]);
    Values arguments = arguments_for(body, in);
    arguments[1] = loop_scalar(b, program.inputs[1], DType::kBool, &goes_on);
    std::ranges::copy(in.subspan(2, states), arguments.begin() + 2);
    std::vector<StepStack> scans(is_read.size());
    if (trips <= 0 || !goes_on) {
      const int64_t first_trip = 0;
      arguments[0] = loop_scalar(b, program.inputs[0], DType::kI64, &first_trip);
      type_empty_stacks(b, program, arguments, is_read, scans);
    }
    for (int64_t trip = 0; trip < trips && goes_on; ++trip) {
      arguments[0] = loop_scalar(b, program.inputs[0], DType::kI64, &trip);
      Values results = b.call(program, arguments);
      goes_on = is_true(b, results[0]);
      for (size_t i = 0; i < states; ++i) arguments[2 + i] = std::move(results[1 + i]);
      for (size_t i = 0; i < scans.size(); ++i) scans[i].push(b, results[1 + states + i]);
    }
    for (size_t i = 0; i < out.size(); ++i) {
      out[i] = i < states ? arguments[2 + i] : scans[i - states].finish(b);
    }
  };
}

// The body takes the state and a slice of each scan input, and gives the state and the scan
// outputs.
class Scanner {
 public:
  Scanner(Node& node, size_t operand_count) : body_(node.graph("body")) {
    const auto scans = static_cast<uint64_t>(node.positive("num_scan_inputs"));
    if (scans > operand_count) bad_model("num_scan_inputs is above its number of inputs");
    states_ = operand_count - static_cast<size_t>(scans);
    check_counts("body", body_, operand_count, std::max(states_, node.output_count()));
    const auto list = [&](const char* name, size_t count) {
      const Ints values = node.ints(name);
      if (!values.empty() && values.size() != count) bad_model(name, " needs ", count, " values");
      return values.empty() ? Ints(count, 0) : values;
    };
    input_axes_ = list("scan_input_axes", operand_count - states_);
    input_reversed_ =
        list(node.opset() < 9 ? "directions" : "scan_input_directions", input_axes_.size());
    output_axes_ = list("scan_output_axes", body_.output_count() - states_);
    output_reversed_ = list("scan_output_directions", output_axes_.size());
    is_read_ = wanted_outputs(node, states_, output_axes_.size());
  }

  Values run(Builder& b, Inputs operands, Inputs node_inputs) const {
    b.require_eager();
    Values sources;
    for (size_t i = 0; i < input_axes_.size(); ++i) {
      const Value& x = require_tensor(operands[states_ + i], "each scan input");
      sources.push_back(move_axis(b, x, resolve_axis("scan", input_axes_[i], x.rank()), 0));
      if (sources[i].dim(0) != sources[0].dim(0)) invalid("the scan inputs differ in length");
    }
    const int64_t steps = sources[0].dim(0);
    Values arguments = arguments_for(body_, node_inputs);
    std::ranges::copy(operands.first(states_), arguments.begin());
    std::vector<StepStack> scans(output_axes_.size());
    if (steps == 0) {
      for (size_t i = 0; i < sources.size(); ++i) {
        const Value& x = sources[i];
        arguments[states_ + i] = stand_in(x.dtype(), x.dims().slice(1, x.rank()));
      }
      type_empty_stacks(b, *body_.program, arguments, is_read_, scans);
    }
    for (int64_t step = 0; step < steps; ++step) {
      for (size_t i = 0; i < sources.size(); ++i) {
        const int64_t time = input_reversed_[i] != 0 ? steps - 1 - step : step;
        arguments[states_ + i] = pick(b, sources[i], 0, time);
      }
      Values results = b.call(*body_.program, arguments);
      for (size_t i = 0; i < states_; ++i) arguments[i] = std::move(results[i]);
      for (size_t i = 0; i < scans.size(); ++i) scans[i].push(b, results[states_ + i]);
    }
    arguments.resize(states_);
    for (size_t i = 0; i < scans.size(); ++i) {
      if (!is_read_[i] && steps == 0) {
        arguments.push_back(scans[i].finish(b));
        continue;
      }
      Value all = scans[i].finish(b);
      if (output_reversed_[i] != 0) all = flip(b, all, Dims{0});
      arguments.push_back(move_axis(b, all, 0, resolve_axis("scan", output_axes_[i], all.rank())));
    }
    return arguments;
  }

 private:
  Subgraph body_;
  size_t states_ = 0;
  Ints input_axes_;
  Ints input_reversed_;
  Ints output_axes_;
  Ints output_reversed_;
  std::vector<bool> is_read_;
};

// In opset 8, sequence_lens comes first and every operand has a batch axis in front.
ReplayFn batched_scan_rule(Node& node) {
  if (node.has_input(0)) fail(Code::kUnsupported, "sequence_lens is not supported");
  const size_t count = std::max<size_t>(node.inputs().size(), 1) - 1;
  return [count, scanner = Scanner(node, count)](Builder& b, Inputs in, Outputs out) {
    const Inputs batched = in.subspan(1, count);
    for (const Value& x : batched) {
      if (require_tensor(x, "each input").rank() == 0 || x.dim(0) != batched[0].dim(0) ||
          x.dim(0) == 0) {
        invalid("the inputs need one batch size above 0, but one is ", x.dims());
      }
    }
    std::vector<StepStack> samples(out.size());
    for (int64_t sample = 0; sample < batched[0].dim(0); ++sample) {
      Values operands;
      for (const Value& x : batched) operands.push_back(pick(b, x, 0, sample));
      const Values results = scanner.run(b, operands, in);
      for (size_t i = 0; i < out.size(); ++i) samples[i].push(b, results[i]);
    }
    for (size_t i = 0; i < out.size(); ++i) out[i] = samples[i].finish(b);
  };
}

ReplayFn scan_rule(Node& node) {
  if (node.opset() < 9) return batched_scan_rule(node);
  return [scanner = Scanner(node, node.inputs().size())](Builder& b, Inputs in, Outputs out) {
    const Values results = scanner.run(b, in, in);
    std::copy_n(results.begin(), out.size(), out.begin());
  };
}

ReplayFn sequence_map_rule(Node& node) {
  const size_t count = node.inputs().size();
  const Subgraph body = node.graph("body");
  check_counts("body", body, count, node.output_count());
  return [=](Builder& b, Inputs in, Outputs out) {
    const int64_t length = require_sequence(in[0]).size();
    Values arguments = arguments_for(body, in);
    charge_memory(b, length, std::ssize(out) * int64_t{sizeof(Value)}, "the list of results");
    std::vector<Values> sequences(out.size());
    for (int64_t item = 0; item < length; ++item) {
      for (size_t i = 0; i < count; ++i) {
        const Sequence* list = in[i].items && !has_high_rank(in[i]) ? &in[i].items->list : nullptr;
        if (list != nullptr && list->size() != length) invalid("the sequences differ in length");
        arguments[i] = list != nullptr ? (*list)[item] : in[i];
      }
      const Values results = b.call(*body.program, arguments);
      for (size_t i = 0; i < out.size(); ++i) {
        sequences[i].push_back(require_tensor(results[i], "each output of the body"));
      }
    }
    for (size_t i = 0; i < out.size(); ++i) out[i] = make_sequence(b, sequences[i]);
  };
}

}  // namespace

RuleFamily control_rules() {
  static constexpr Rule kRules[] = {
      {"If", 1, 1, 1, kMany, if_rule},
      {"Loop", 1, 0, kMany, kMany, loop_rule, "Eager, with a compiled body."},
      {"Scan", 8, 0, kMany, kMany, scan_rule, "Eager, with a compiled body. No `sequence_lens`."},
      {"SequenceMap", 17, 1, kMany, kMany, sequence_map_rule},
  };
  return {"Control flow", kBuiltRules<kRules>, Takes::kAnything};
}

}  // namespace weft::onnx
