#include "src/onnx/export/export.h"

#include "src/exec/eager.h"
#include "src/onnx/export/decompose.h"
#include "src/onnx/export/guards.h"
#include "src/onnx/export/source_nodes.h"
#include "src/onnx/export/translator.h"
#include "src/onnx/import/source_node.h"
#include "src/onnx/import/survey.h"
#include "src/onnx/proto/tensor_proto.h"
#include "src/passes/passes.h"
#include "src/runtime/plan.h"
#include "src/runtime/recording.h"

namespace weft::onnx {
namespace {

using namespace exporting;

constexpr const char* kOp = "model_save";

// The values of the variables that the model reads, all from one instant.
std::vector<Value> variables_as_constants(const Model& model, WeightNames& names) {
  const VariableUses& uses = model.variables();
  if (!uses.assigned.empty()) {
    invalid("the model assigns to the variable ", Quoted{uses.set->name_at(uses.assigned[0])},
            "; record the network without training in a scope of its own, and save that");
  }
  std::vector<Tensor> tensors(uses.read.size());
  if (!tensors.empty()) uses.set->read(uses.read, tensors);
  std::vector<Value> constants;
  for (size_t i = 0; i < tensors.size(); ++i) {
    const ConstantPtr constant =
        make_constant(row_major_on_host(model.context()->engine(), tensors[i]));
    names[constant.get()] = uses.set->name_at(uses.read[i]);
    constants.push_back(Value::of(constant));
  }
  return constants;
}

bool has_blocks(const Call& call) {
  const auto* node = origin_as<SourceNode>(call);
  const auto is_size = [](const SourceNode::Attribute& each) {
    return each.proto.name == "block_size";
  };
  return node != nullptr && std::ranges::any_of(node->attributes, is_size);
}

// What a program holds, with the models that it applies.
struct Contents {
  bool has_loaded_model = false;  // or an op that was called by name
  bool has_file = false;
  bool has_gradients = false;
  bool has_encoded_weights = false;
  WeightNames names;
  std::set<const Program*> seen;

  void add(const Program& program) {
    if (!seen.insert(&program).second) return;
    has_loaded_model |= is_loaded(program);
    has_file |= is_loaded(program) && !program.is_one_op;
    has_gradients |= weft::has_gradients(program.calls);
    std::vector<const Constant*> by_slot(static_cast<size_t>(program.slot_count));
    for (const auto& [slot, constant] : program.constants) {
      by_slot[slot] = constant.get();
      has_encoded_weights |= narrow_integers_of(constant) != nullptr;
    }
    for (const Weight& weight : program.weights) names[by_slot[weight.slot]] = weight.name;
    for (const Call& call : program.calls) {
      if (const auto* applied = origin_as<AppliedModel>(call)) add(applied->model->program());
      has_encoded_weights |= has_blocks(call);
    }
  }
};

// Takes the result only if the pass relied on no extent being a certain number, or equal to
// another. What it did on seeing that they differ holds where they do not.
void apply_if_general(Trace& trace, FunctionRef<Graph(const Graph&)> pass) {
  Graph result = pass(trace.graph);
  const bool is_general = std::ranges::all_of(trace.formulas.all(), [](const Formula& formula) {
    return !formula.is_guarded || formula.kind == Formula::Kind::kLess ||
           (formula.kind == Formula::Kind::kEqual && formula.value == 0);
  });
  trace.formulas.drop_guards();
  if (is_general) trace.graph = std::move(result);
}

// What the convolutions read whose pads the file leaves to the runtime.
std::set<Hash> shapes_before_varying_pads(const Graph& graph, const Origins& origins) {
  std::set<Hash> shapes;
  for (const weft::Node& node : graph.nodes) {
    if (!std::holds_alternative<Conv>(node.op)) continue;
    const Shape& images = graph.values[node.inputs[0]].type.dims;
    if (!has_varying_pads(window_options_of(origins, node.label), images)) continue;
    shapes.insert(
        Hash().add(reinterpret_cast<uintptr_t>(node.label.data())).add(images.for_message()));
  }
  return shapes;
}

void prepare_graph(Trace& trace, const Engine& engine) {
  apply_if_general(trace, [&](const Graph& graph) {
    WeightCache weights;
    Graph result = simplify(graph, engine, weights);
    fuse_epilogues(result, engine, weights, false);
    // A Pad that was folded into such a convolution would be lost.
    const bool keeps_pads = shapes_before_varying_pads(result, trace.origins) ==
                            shapes_before_varying_pads(graph, trace.origins);
    return keeps_pads ? result : graph;
  });
  // If this fails, the translator refuses the first primitive that needed it.
  apply_if_general(trace, [&](const Graph& graph) { return decompose(graph, engine); });
}

// A dynamic axis of an output takes the name of the dimension that it is, if it is one.
Port declare_output(const Trace& trace, const std::string& name, const ValueType& type) {
  Port port{name, kNoSlot, type.dtype, type.dims.for_message()};
  port.dim_names.resize(static_cast<size_t>(type.rank()));
  for (int axis = 0; axis < type.rank(); ++axis) {
    const Formula* formula = weft::Formulas::formula_of(type.dims[axis]);
    if (formula == nullptr) continue;
    (*port.dims)[axis] = -1;
    if (formula->kind != Formula::Kind::kDimension) continue;
    port.dim_names[axis] = trace.dimensions[static_cast<size_t>(formula->number)].name;
  }
  return port;
}

// Writes the steps of a trace, and between them its cuts.
class TraceWriter {
 public:
  TraceWriter(const Trace& trace, Writer& writer, const Engine& engine, const WeightNames& names)
      : trace_(trace),
        net_(net_of(trace.graph)),
        writer_(writer),
        translator_(net_, trace.origins, writer, engine, names) {}

  void write(const Model& model) {
    for (const Port& port : model.inputs()) define_next_input(writer_.add_input(port));
    for (const Step& step : net_.steps) {
      write_ready_cuts();
      translator_.translate(step);
    }
    write_ready_cuts();
    const auto outputs = std::span(net_.outputs).last(model.outputs().size());
    for (size_t i = 0; i < outputs.size(); ++i) {
      writer_.add_output(declare_output(trace_, model.outputs()[i].name, net_.values[outputs[i]]),
                         translator_.output(outputs[i]));
    }
  }

 private:
  void define_next_input(Ref tensor) {
    for (const Dimension& dimension : trace_.dimensions) {
      if (dimension.input == next_input_) translator_.sizes().add_dimension(tensor, dimension.axis);
    }
    translator_.define(net_.inputs[next_input_++], tensor);
  }

  void write_ready_cuts() {
    const auto is_ready = [&](ValueId id) { return translator_.is_defined(id); };
    for (; next_cut_ < trace_.cuts.size(); ++next_cut_) {
      const Cut& cut = trace_.cuts[next_cut_];
      const auto operands = std::span(net_.outputs).subspan(cut.first_operand, cut.operand_count);
      if (!std::ranges::all_of(operands, is_ready)) return;
      if (cut.resize != nullptr) {
        translate_resize(translator_, operands[0], net_.inputs[next_input_++], *cut.resize);
        continue;
      }
      std::vector<Ref> inputs;
      for (const ValueId id : operands) inputs.push_back(translator_.output(id));
      for (const Ref result :
           write_source_nodes(writer_, translator_.engine(), *cut.program, inputs)) {
        define_next_input(result);
      }
    }
  }

  const Trace& trace_;
  const Net net_;
  Writer& writer_;
  Translator translator_;
  size_t next_input_ = 0;
  size_t next_cut_ = 0;
};

Writer write_graph(const Model& model, Subject subject, const WeightNames& names) {
  Writer writer;
  if (subject.keeps_nodes && is_loaded(model.program())) {
    std::vector<Ref> inputs;
    for (const Port& port : model.inputs()) inputs.push_back(writer.add_input(port));
    for (const Value& variable : subject.variables) {
      inputs.push_back(writer.weight(variable.constant, names.at(variable.constant.get())));
    }
    const std::vector<Ref> outputs =
        write_source_nodes(writer, subject.engine, model.program(), inputs);
    for (size_t i = 0; i < outputs.size(); ++i) writer.add_output(model.outputs()[i], outputs[i]);
    return writer;
  }
  for (const Port& port : model.inputs()) {
    if (port.dtype && port.dims) continue;
    fail(Code::kUnsupported, "input ", Quoted{port.name}, " declares no dtype or no rank");
  }
  const TracePtr trace = general_trace(subject);
  prepare_graph(*trace, subject.engine);
  TraceWriter(*trace, writer, subject.engine, names).write(model);
  return writer;
}

// Tracing a loaded model folds its constants and spells out what runtimes disagree on, and is exact
// for fixed shapes. Keeping its nodes is exact for all, and keeps weights in their blocks. Where
// one way fails, the other may serve.
Writer write_model(const Model& model, const Engine& engine) {
  Contents contents;
  contents.add(model.program());
  const std::vector<Value> variables = variables_as_constants(model, contents.names);
  const auto attempt = [&](bool with_nodes) {
    return write_graph(model,
                       {model.program(), variables, engine, !contents.has_gradients, with_nodes},
                       contents.names);
  };
  if (!contents.has_loaded_model || contents.has_gradients) return attempt(false);
  const bool is_dynamic = std::ranges::any_of(model.inputs(), [](const Port& port) {
    return !port.dims || std::ranges::count(*port.dims, -1) > 0;
  });
  const bool keeps_nodes = (is_dynamic && contents.has_file) || contents.has_encoded_weights;
  std::string first_reason;
  try {
    return attempt(keeps_nodes);
  } catch (const Error& error) {
    if (error.code() != Code::kUnsupported) throw;
    first_reason = error.what();
  }
  try {
    return attempt(!keeps_nodes);
  } catch (const Error& error) {
    if (error.code() != Code::kUnsupported || first_reason == error.what()) throw;
    fail(Code::kUnsupported, first_reason, "; and ", error.what());
  }
}

}  // namespace

void export_file(const Model& model, const std::string& path) {
  const Engine engine = model.context()->engine().on_host();
  Writer writer;
  try {
    writer = write_model(model, engine);
  } catch (const Error& error) {
    fail(error.code(), kOp, ": ", error.what());
  }
  for (const auto& [key, value] : model.program().metadata) {
    // The importer's facts about the old file are not true of the new one.
    if (key != "producer" && key != "ir_version" && key != "opset" && key != kNarrowestTypeKey &&
        !key.starts_with("onnx."))
      writer.add_metadata(key, value);
  }
  writer.write(kOp, path, engine);
}

}  // namespace weft::onnx
