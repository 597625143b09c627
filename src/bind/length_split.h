// Splits a decoder's graph by what depends on the length of its cache, so that a token need not
// bind the whole of it.
//
// The prologue holds the few nodes whose extents change with the length: masks, ranges, a position
// bias. It is bound for each length. The body holds the rest, and is bound once, for the cache's
// capacity. There the length is data: an append is a WriteRows at a position, views of the cache
// span its capacity, and attention has ranges that end at the true length. A mask is as wide as the
// capacity too, and the prologue fills its first columns.
#pragma once

#include "src/bind/bind.h"

namespace weft {

// Formulas are named by their indices.
struct LengthSplit {
  // An input of the body after the graph's own.
  struct Handover {
    TensorDesc desc;
    Sizes sizes;  // its values; none if the prologue makes it
  };
  struct Limit {
    size_t formula;
    int64_t low;
    int64_t high;
  };

  std::vector<Handover> handovers;
  // For each of the graph's own inputs: do its extents change?
  std::vector<bool> input_varies;

  Graph prologue;
  // Both are positions among the body's inputs.
  std::vector<size_t> prologue_inputs;
  std::vector<size_t> prologue_outputs;
  std::vector<size_t> prologue_formulas;  // all that it uses

  // What the body assumes.
  std::vector<Limit> limits;
  std::vector<std::pair<size_t, size_t>> equal_formulas;

  bool holds_for(std::span<const int64_t> formula_values) const;
};

struct SplitGraph {
  LengthSplit split;
  Graph body;
  Arrangement arrangement;  // of the body
};

// `next_values` are those of the formulas one step on; what differs there is taken to change. Each
// input that grows in place has room for `capacity` rows. Nothing if the graph does not split so.
std::optional<SplitGraph> split_by_length(const Graph& graph, const Arrangement& arrangement,
                                          std::span<const int64_t> next_values, int64_t capacity,
                                          const Engine& engine);

}  // namespace weft
