// Lets neighbouring steps share a launch on an accelerator, where each costs tens of microseconds.
#pragma once

#include "src/exec/executable.h"

namespace weft {

// For steps whose locations still name blocks. It lengthens the blocks' lifetimes, since the steps
// of a joint run at the same time. A block outside the arena has no bytes.
void join_steps(Executable& executable, std::span<Temporary> lifetimes, Device& device);

}  // namespace weft
