// A tensor as text.
#pragma once

#include <string>

#include "src/exec/engine.h"

namespace weft {

// f32[2,3] {{1, 2, 3}, {4, 5, 6}}. Fails if the text is sure to be longer than `max_bytes`.
std::string format_tensor(const Engine& engine, const Tensor& tensor, bool with_layout,
                          int64_t max_bytes);

}  // namespace weft
