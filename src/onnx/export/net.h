// The probes' graphs as one, in which each extent and each attribute has a value per probe.
#pragma once

#include <algorithm>

#include "src/passes/graph.h"

namespace weft::onnx::exporting {

// A number in each probe.
using Series = std::vector<int64_t>;

inline bool is_fixed(const Series& series) {
  return std::ranges::all_of(series, [&](int64_t value) { return value == series[0]; });
}

struct NetValue {
  DType dtype = DType::kF32;
  std::vector<Dims> dims;  // by probe
  // None if it is computed, and one if it is the same in all probes. Otherwise one per probe, for
  // a table that was made from extents.
  std::vector<ConstantPtr> constants;

  int rank() const { return dims[0].size(); }
  Series extents(int64_t axis) const;
};

struct Step {
  // By probe. They differ at most in the starts of a slice, in pads, in a window's size and in the
  // taps of a resize.
  std::vector<const Primitive*> ops;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  std::string_view label;
  size_t position = 0;  // among the nodes of the first probe
};

struct Net {
  std::vector<NetValue> values;
  std::vector<Step> steps;  // each comes after those that compute its inputs
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
};

// The result points into the graphs.
Net merge(const std::vector<Graph>& graphs, const Engine& engine);

}  // namespace weft::onnx::exporting
