// Tensors to and from arrays. They go through numpy's array interface and DLPack, so the module
// needs no header of numpy's and suits every version of it.
#pragma once

#include "objects.h"

namespace native {

void add_view_type();

// A tensor over an array's memory, which lives as long as `keeper` does. Null if the object is no
// array, or has a dtype or a layout that weft cannot take as it is.
Owned<weft_tensor> borrow_array(weft_context* context, PyObject* array, bool is_written,
                                Reference& keeper);
// The first element of a numpy array.
void* data_of(PyObject* array);
// A numpy array that keeps the tensor alive. On the CPU nothing is copied.
Reference array_of(Owned<weft_tensor> tensor, bool is_writable);

Reference wrap(Arguments arguments);         // context, array -> a tensor, or None
Reference to_array(Arguments arguments);     // tensor
Reference describe(Arguments arguments);     // tensor -> dtype, shape
Reference from_dlpack(Arguments arguments);  // context, capsule
Reference to_dlpack(Arguments arguments);    // tensor, whether the capsule is versioned

}  // namespace native
