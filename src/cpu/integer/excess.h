// Exact byte products on x86 without a dot product.
//
// Its instruction adds each two neighbouring products in 16 bits, which saturates if their weights
// add up to more than 128 in size. In a trained layer few do. Packing moves the second weight of
// each such pair into a list of vectors, whose products are added afterwards.
#pragma once

#include "src/cpu/integer/weights.h"

namespace weft::cpu::integer {

// Takes the packed form of bounded quads, and gives it with the list behind it. If the list would
// cost more than these words save, the result is one that `has_too_much_excess`.
BufferPtr move_excess(const PackedWeights& layout, const Buffer& packed, Allocator& allocator);
bool has_too_much_excess(const Buffer& packed);
Excess excess_of(const PackedWeights& layout, const Buffer& packed, int64_t panel);

}  // namespace weft::cpu::integer
