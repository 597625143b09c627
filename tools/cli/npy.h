// numpy's .npy format. bf16, which numpy lacks, is "V2", as the ml_dtypes package saves it.
#pragma once

#include <string>
#include <string_view>

#include "host_array.h"

namespace weft::cli {

bool is_npy(std::string_view bytes);
// Versions 1 to 3, in either byte order and either axis order.
HostArray parse_npy(std::string_view bytes);
// Version 1, row-major, in this machine's byte order.
std::string write_npy(const HostArray& array);

}  // namespace weft::cli
