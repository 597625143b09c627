// Finds a device's best build parameters, by timing the variants on typical layers.
#pragma once

#include <string>

#include "opencl/device.h"

namespace weft::opencl {

// Makes the winners the device's tuning, and stores them in its cache folder. A variant that gives
// other results than the current tuning, or does not build, is passed over. Gives a report of the
// timings; progress goes to the device's log.
std::string tune(OpenClDevice& device);

}  // namespace weft::opencl
