#include "src/onnx/import/last_logits.h"

#include <algorithm>

#include "src/core/error.h"
#include "src/onnx/import/source_node.h"

namespace weft::onnx {
namespace {

constexpr const char* kLastLogits = "last_logits_only";

void take_last_position(Builder& b, std::span<const Value> inputs, std::span<Value> outputs) {
  const Value& logits = inputs[0];
  if (logits.rank() != 3 || logits.dim(1) < 1) {
    invalid(kLastLogits, ": the output 'logits' must be [batch,positions,vocabulary] with at ",
            "least one position, but is ", logits.dims());
  }
  const Slice last{{0, logits.dim(1) - 1, 0}, {1, 1, 1}};
  outputs[0] = b.emit(last, {&logits}, logits.dtype(), {logits.dim(0), 1, logits.dim(2)});
}

// How the call is saved. In this opset the bounds are attributes.
SourceNode last_position_node() {
  const auto list = [](const char* name, int64_t value) {
    return SourceNode::Attribute{{.name = name, .type = AttributeType::kInts, .ints = {value}}};
  };
  return {.op_type = "Slice",
          .opset = 9,
          .input_count = 1,
          .named = {true},
          .attributes = {list("starts", -1), list("ends", INT64_MAX), list("axes", 1)}};
}

}  // namespace

Program with_last_logits(Program program) {
  const auto port = std::ranges::find(program.outputs, "logits", &Port::name);
  if (port == program.outputs.end()) {
    invalid(kLastLogits, ": the model has no output named 'logits'");
  }
  if (port->dims && port->dims->size() != 3) {
    invalid(kLastLogits,
            ": the output 'logits' must be [batch,positions,vocabulary], but has rank ",
            port->dims->size());
  }
  const Slot last = program.new_slot();
  program.calls.push_back({kLastLogits, take_last_position, {port->slot}, {last}});
  program.calls.back().origin = std::make_shared<std::any>(last_position_node());
  port->slot = last;
  if (port->dims) (*port->dims)[1] = 1;
  if (!port->dim_names.empty()) port->dim_names[1].clear();
  return program;
}

}  // namespace weft::onnx
