// Ops that copy bits of any dtype to new places.
#pragma once

#include "src/ops/common.h"

namespace weft::ops {

// One amount per axis; a negative one removes elements. `fill` is rank 0, or absent for zero.
Value pad(Builder& b, const Value& x, const Shape& before, const Shape& after, PadMode mode,
          const Value& fill = {});
Value concat(Builder& b, std::span<const Value> parts, int64_t axis);

// `block`, `before` and `after` have one entry for each spatial axis, from axis 1 on.
Value space_to_batch_nd(Builder& b, const Value& x, const Dims& block, const Dims& before,
                        const Dims& after);
Value batch_to_space_nd(Builder& b, const Value& x, const Dims& block, const Dims& before,
                        const Dims& after);

}  // namespace weft::ops
