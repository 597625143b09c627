// A graph in the form that the translator reads: one value for each constant, and steps for the
// constants that are better computed than stored.
#pragma once

#include "src/passes/graph.h"

namespace weft::onnx::exporting {

struct NetValue : ValueType {
  ConstantPtr constant;
};

struct Step {
  const Primitive* op = nullptr;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  std::string_view label;
};

struct Net {
  std::vector<NetValue> values;
  std::vector<Step> steps;  // each comes after those that compute its inputs
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
};

// The result points into the graph.
Net net_of(const Graph& graph);

}  // namespace weft::onnx::exporting
