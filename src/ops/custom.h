// A call of one of the host's own ops.
#pragma once

#include "src/ops/common.h"

namespace weft::ops {

// An input may be absent. Each output arrives with its type set.
void custom(Builder& b, std::shared_ptr<const HostFunction> function, std::span<const Value> inputs,
            std::span<Value> outputs);

}  // namespace weft::ops
