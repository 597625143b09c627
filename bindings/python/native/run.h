// Runs of a session, which skip the general conversions of calls.h, and which Ctrl-C can end.
#pragma once

#include "objects.h"

namespace native {

// Both take a session, its context, a list with an array, a tensor or None for each input, and a
// function of an input's index and value that makes a tensor of anything else.
Reference run(Arguments arguments);       // then a tuple of outputs' indices -> a list of arrays
Reference run_into(Arguments arguments);  // then a list with an array or None for each output
Reference set_cancelled(Arguments arguments);  // session, flag

}  // namespace native
