// The gradient for an input with too few channels to fill a vector, such as a network's first.
//
// For one row of dx, each pixel of dy gives a run of KW * C values: a product whose columns are a
// whole row of the filter, summed over the filter's rows and dy's channels. The runs are then added
// into the row at their places.
#pragma once

#include "src/cpu/product/product.h"

namespace weft::cpu::dense {

// Null where the direct kernel is as good.
KernelPtr prepare_narrow_backprop(const ConvBackpropInput& op, const KernelSpec& spec,
                                  const Target& target);

}  // namespace weft::cpu::dense
