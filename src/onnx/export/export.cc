#include "src/onnx/export/export.h"

#include "src/onnx/export/probes.h"
#include "src/onnx/export/translator.h"
#include "src/onnx/import/narrowest_type.h"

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

void add_weight_names(const Program& program, WeightNames& names) {
  std::vector<const Constant*> by_slot(static_cast<size_t>(program.slot_count));
  for (const auto& [slot, constant] : program.constants) by_slot[slot] = constant.get();
  for (const Weight& weight : program.weights) names[by_slot[weight.slot]] = weight.name;
}

// A dynamic axis of an output takes the name of the input's axis that it equals, if there is one.
Port declare_output(const Model& model, const Net& net, size_t index) {
  const NetValue& value = net.values[net.outputs[index]];
  Port port{model.outputs()[index].name, kNoSlot, value.dtype, value.dims[0]};
  port.dim_names.resize(static_cast<size_t>(value.rank()));
  for (int axis = 0; axis < value.rank(); ++axis) {
    const Series extents = value.extents(axis);
    if (is_fixed(extents)) continue;
    (*port.dims)[axis] = -1;
    for (size_t i = 0; i < net.inputs.size(); ++i) {
      const std::vector<std::string>& names = model.inputs()[i].dim_names;
      for (int other = 0; other < std::ssize(names); ++other) {
        if (net.values[net.inputs[i]].extents(other) != extents) continue;
        port.dim_names[axis] = names[other];
      }
    }
  }
  return port;
}

void translate_model(const Model& model, const Engine& engine, Writer& writer) {
  WeightNames names;
  add_weight_names(model.program(), names);
  const std::vector<Graph> graphs =
      trace_probes(model.program(), variables_as_constants(model, names), engine);
  const Net net = merge(graphs, engine);

  Translator translator(net, writer, engine, names);
  for (size_t i = 0; i < net.inputs.size(); ++i) {
    translator.define(net.inputs[i], writer.add_input(model.inputs()[i]));
  }
  for (const Step& step : net.steps) translator.translate(step);
  for (size_t i = 0; i < net.outputs.size(); ++i) {
    writer.add_output(declare_output(model, net, i), translator.output(net.outputs[i]));
  }
  for (const auto& [key, value] : model.program().metadata) {
    // The importer's facts about the old file are not true of the new one.
    if (key != "producer" && key != "ir_version" && key != "opset" && key != kNarrowestTypeKey)
      writer.add_metadata(key, value);
  }
}

}  // namespace

void export_file(const Model& model, const std::string& path) {
  const Engine engine = model.context()->engine().on_host();
  Writer writer;
  try {
    translate_model(model, engine, writer);
  } catch (const Error& error) {
    fail(error.code(), kOp, ": ", error.what());
  }
  writer.write(kOp, path, engine);
}

}  // namespace weft::onnx
