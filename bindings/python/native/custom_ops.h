// Ops that are written in Python.
#pragma once

#include "objects.h"

namespace native {

// Takes a context, a domain, a name, a shape function or None, and a compute function.
//
// Both get three lists: the inputs, the outputs and the attributes, and give a list of outputs.
// An operand is (dtype, shape, data), and an attribute (name, type, values). Data comes as a
// bytearray with a copy, since an array could outlive weft's memory, and returns as a dense array.
Reference register_op(Arguments arguments);

}  // namespace native
