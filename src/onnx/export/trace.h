// Traces a program for the writer, with a formula for each dynamic extent.
//
// Some calls are not traced into primitives, but cut out of the graph and written as they are: a
// loaded model, and a resize of a dynamic axis. What such a call reads becomes outputs of the
// graph, and what it gives becomes inputs.
#pragma once

#include <memory>
#include <set>

#include "src/ir/program.h"
#include "src/ops/resize.h"
#include "src/passes/graph.h"
#include "src/shape/formula.h"

namespace weft::onnx::exporting {

// An extent for each dimension.
using Point = std::vector<int64_t>;
// The origins of calls, by the address of their label, which each of their nodes has.
using Origins = std::map<const char*, const std::any*>;

struct Dimension {
  size_t input = 0;  // of the graph: the first that has it
  int axis = 0;
  std::string name;  // may be empty
};

struct Cut {
  const Program* program = nullptr;  // a loaded model's; or else
  const ops::ResizeTo* resize = nullptr;
  size_t first_operand = 0;  // among the graph's outputs
  size_t operand_count = 0;
};

// The graph's inputs are the model's, then the results of each cut. Its last outputs are the
// model's.
struct Trace {
  Formulas formulas;
  Graph graph;
  std::vector<Dimension> dimensions;
  Point point;
  std::vector<Cut> cuts;
  Origins origins;
};
using TracePtr = std::unique_ptr<Trace>;

struct Subject {
  const Program& program;
  std::span<const Value> variables;  // constants for its last inputs
  const Engine& engine;
  bool allows_cuts = false;
  bool keeps_nodes = false;  // cut loaded models out
  // Once cut out, a resize is so in every later trace.
  std::set<const ops::ResizeTo*> dynamic_resizes;
};

TracePtr trace_examples(Subject& subject);
// Null if the model does not take these extents.
TracePtr try_trace(Subject& subject, const Point& point);

// Null if the origin is absent or of another kind.
template <class Kind>
const Kind* origin_as(const Call& call) {
  return std::any_cast<Kind>(call.origin.get());
}
template <class Kind>
const Kind* origin_as(const Origins& origins, std::string_view label) {
  const auto found = origins.find(label.data());
  return found != origins.end() ? std::any_cast<Kind>(found->second) : nullptr;
}

}  // namespace weft::onnx::exporting
