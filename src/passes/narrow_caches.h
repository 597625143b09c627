// Keys and values in f16. A model computes in f32, and casts its cache on the way in and out. These
// passes move the casts until none is of the cache's size.
#pragma once

#include "src/passes/graph.h"

namespace weft {

// f32 as f16. The run fails if an element is too large for that: as an infinity, a key could hide
// itself without a trace.
Value store_in_half_cache(Builder& b, const Value& x);

// Moves each `store_in_half_cache` to the rows that are appended, and has all readers of the cache
// see the rounded values. So a result does not depend on which run brought a row.
void narrow_caches(Graph& graph, const Engine& engine);

// Hands attention the f16 keys and values that were widened for it.
void absorb_widening(Graph& graph, const Engine& engine);

}  // namespace weft
