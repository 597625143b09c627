#include "src/onnx/export/trace.h"

#include "src/core/error.h"
#include "src/onnx/export/source_nodes.h"
#include "src/ops/decompose.h"
#include "src/ops/views.h"
#include "src/passes/rebuild.h"
#include "src/runtime/recording.h"

namespace weft::onnx::exporting {
namespace {

class Tracer final : public GraphBuilder {
 public:
  // A dimension that `point` lacks takes its example, or `guess` where it has none.
  Tracer(Subject& subject, Trace& trace, const Point& point, int64_t guess)
      : GraphBuilder(trace.graph, subject.engine),
        subject_(subject),
        trace_(trace),
        point_(point),
        guess_(guess) {}

  void run() {
    const Program& program = subject_.program;
    std::vector<Value> inputs;
    for (size_t i = 0; i < program.inputs.size() - subject_.variables.size(); ++i) {
      inputs.push_back(add_model_input(program.inputs[i]));
    }
    inputs.insert(inputs.end(), subject_.variables.begin(), subject_.variables.end());
    try {
      const std::vector<Value> outputs = inline_calls(program, inputs);
      for (size_t i = 0; i < outputs.size(); ++i) {
        require_tensor_output(program.outputs[i], outputs[i]);
        add_output(outputs[i]);
      }
    } catch (const NeedsRunTime&) {
      fail(Code::kUnsupported, current_->label,
           ": its shapes or its control flow depend on the data, so it cannot be traced");
    }
    remove_dead_nodes(trace_.graph);
    check_ranks();
  }

  std::vector<Value> call(const Program& program, std::span<const Value> inputs) override {
    const auto* applied = origin_as<AppliedModel>(*current_);
    if (subject_.keeps_nodes && applied != nullptr && is_loaded(program)) {
      return cut_model(*applied, inputs);
    }
    const Call* outer = current_;
    std::vector<Value> outputs = inline_calls(program, inputs);
    enter(*outer);
    return outputs;
  }

 private:
  void enter(const Call& call) {
    current_ = &call;
    set_label(call.label);
  }

  std::vector<Value> inline_calls(const Program& program, std::span<const Value> inputs) {
    std::vector<Value> slots = bind_slots(program, inputs);
    for (const Call& call : program.calls) {
      enter(call);
      trace_.origins[call.label.data()] = call.origin.get();
      const auto* resize = origin_as<ops::ResizeTo>(call);
      if (resize != nullptr && needs_cut(*resize, slots[call.inputs[0]])) {
        slots[call.outputs[0]] = cut_resize(*resize, slots[call.inputs[0]]);
      } else {
        replay_call(*this, call, slots);
      }
    }
    return outputs_of(program, slots);
  }

  // Of the input that is added next.
  Extent add_dimension(int axis, int64_t example, const std::string& name) {
    const size_t index = trace_.point.size();
    trace_.point.push_back(index < point_.size() ? point_[index] : example);
    trace_.dimensions.push_back({graph().inputs.size(), axis, name});
    return trace_.formulas.add_dimension(trace_.point.back());
  }

  Value add_model_input(const Port& port) {
    Shape dims = *port.dims;
    for (int axis = 0; axis < dims.size(); ++axis) {
      if (dims[axis] >= 0) continue;
      const std::string name = port.dim_names.empty() ? "" : port.dim_names[axis];
      const auto known = named_.find(name);
      if (known != named_.end()) {
        dims[axis] = known->second;
        continue;
      }
      dims[axis] = add_dimension(axis, port.example.empty() ? guess_ : port.example[axis], name);
      if (subject_.program.dim_names_bind) named_.emplace(name, dims[axis]);
    }
    return add_input({*port.dtype, dims});
  }

  void add_cut(Cut cut, std::span<const Value> operands) {
    cut.first_operand = graph().outputs.size();
    cut.operand_count = operands.size();
    trace_.cuts.push_back(cut);
    for (const Value& operand : operands) add_output(operand);
  }

  // Each axis of a result is a dimension of its own. What the file declares does not count, since
  // exporters leave their example's extents on axes that have become dynamic.
  std::vector<Value> cut_model(const AppliedModel& applied, std::span<const Value> inputs) {
    const Program& program = applied.model->program();
    add_cut({.program = &program}, inputs);
    std::vector<Value> results;
    for (size_t i = 0; i < program.outputs.size(); ++i) {
      const Port& port = program.outputs[i];
      const TensorDesc& example = applied.example_outputs[i];
      const bool has_rank = port.dims && port.dims->size() == example.rank();
      Shape dims = example.dims;
      for (int axis = 0; axis < dims.size(); ++axis) {
        dims[axis] = add_dimension(axis, example.dims[axis], "");
      }
      results.push_back(add_input({example.dtype, dims}));
      if (squeezes_any_axis(program) || (!has_rank && has_control_flow(program))) {
        open_ranks_[results.back().id] = &port;
      }
    }
    return results;
  }

  bool needs_cut(const ops::ResizeTo& resize, const Value& x) {
    // A gradient would lose its way at the cut.
    if (!subject_.allows_cuts || x.rank() != resize.dims.size()) return false;
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (resize.dims[axis] != ops::kKeepDim && !x.dim(axis).is_fixed()) {
        subject_.dynamic_resizes.insert(&resize);
      }
    }
    return subject_.dynamic_resizes.contains(&resize);
  }

  Value cut_resize(const ops::ResizeTo& resize, const Value& x) {
    add_cut({.resize = &resize}, {&x, 1});
    Shape dims = x.dims();
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (resize.dims[axis] != ops::kKeepDim) dims[axis] = resize.dims[axis];
    }
    return add_input({x.dtype(), dims});
  }

  void check_ranks() const {
    for (const weft::Node& node : graph().nodes) {
      for (const ValueId input : node.inputs) {
        const auto found = open_ranks_.find(input);
        if (found == open_ranks_.end()) continue;
        fail(Code::kUnsupported, node.label, ": it reads the output ", Quoted{found->second->name},
             " of a loaded model, whose rank may change with the extents");
      }
    }
  }

  Subject& subject_;
  Trace& trace_;
  const Point& point_;
  int64_t guess_;
  const Call* current_ = nullptr;
  NamedExtents named_;
  std::map<ValueId, const Port*> open_ranks_;
};

TracePtr trace_at(Subject& subject, const Point& point, int64_t guess) {
  auto trace = std::make_unique<Trace>();
  Tracer(subject, *trace, point, guess).run();
  // Here, so that the guards of a decomposition count as the trace's.
  trace->graph = replace_nodes(trace->graph, subject.engine,
                               [&](Builder& b, const weft::Node& node, std::span<const Value> in) {
                                 return ops::decompose(b, node.op, in,
                                                       trace->graph.values[node.outputs[0]].type);
                               });
  return trace;
}

TracePtr trace_if_valid(Subject& subject, const Point& point, int64_t guess) {
  try {
    return trace_at(subject, point, guess);
  } catch (const Error& error) {
    if (error.code() != Code::kInvalidArgument && error.code() != Code::kLimit) throw;
    return nullptr;
  }
}

}  // namespace

// A loaded model comes without examples.
TracePtr trace_examples(Subject& subject) {
  for (const int64_t guess : {64, 224, 256, 2}) {
    if (TracePtr trace = trace_if_valid(subject, {}, guess)) return trace;
  }
  return trace_at(subject, {}, 1);
}

TracePtr try_trace(Subject& subject, const Point& point) {
  return trace_if_valid(subject, point, 1);
}

}  // namespace weft::onnx::exporting
