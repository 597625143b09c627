// A convolution whose input is huge and not channels-last. It converts a band of rows at a time and
// runs an ordinary kernel on that, so it needs no copy of the whole image.
#pragma once

#include "src/cpu/kernels.h"

namespace weft::cpu::dense {

// For an input that converts_in_bands.
KernelPtr prepare_in_bands(const Conv& op, const KernelSpec& spec, const Machine& machine);

}  // namespace weft::cpu::dense
