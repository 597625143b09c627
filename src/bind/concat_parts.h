// Finds the results that could be written straight into the concatenation that takes them.
#pragma once

#include <map>

#include "src/passes/graph.h"

namespace weft {

struct ConcatPart {
  ValueId whole = 0;
  int axis = 0;
  int64_t position = 0;  // along that axis
  Dims permutation;      // transposes the result into the whole's axes

  // The order of the whole's axes that stores the result in `order`.
  Dims whole_order(const Dims& order) const;
  // Where the result, which has these extents, lies in the whole.
  TensorDesc place_in(const TensorDesc& whole, const Dims& dims) const;
};

// By the value that a kernel or a concatenation makes; a whole is no part of another. One that is
// concatenated twice belongs to the last whole. A concatenation that already has a home is no part,
// and no other is a part of it.
std::map<ValueId, ConcatPart> find_concat_parts(const Graph& graph,
                                                FunctionRef<bool(ValueId)> has_home);

}  // namespace weft
