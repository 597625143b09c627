// Master copies: the f32 values behind 16-bit variables, which keep changes too small for 16 bits.
//
// An element of a master counts only while it rounds to its variable's. So any assignment to the
// variable takes effect, and a master of zeros is one that starts afresh.
#pragma once

#include <vector>

#include "src/runtime/recording.h"

namespace weft::train {

bool is_master_name(std::string_view name);

// These read and assign a 16-bit variable as f32, through a master that is added if the set lacks
// it. For other dtypes they are the recording's own functions.
Slot read_precisely(const char* op, Recording& recording, const VariableSetPtr& set, size_t index);
void assign_precisely(const char* op, Recording& recording, const VariableSetPtr& set, size_t index,
                      Slot value);

// Stores new values in one change. Their masters start afresh, unless they are among them.
void replace_values(const char* op, VariableSet& set, std::vector<Variable> variables);

}  // namespace weft::train
