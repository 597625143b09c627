// The kernels' sources in a third of their size, as embed.py puts them into the library.
//
// The text is each file's name between two NULs, and then its contents; a last NUL ends it. A byte
// below 128 stands for itself. Any other starts three, the high one first, whose next 6 bits are a
// length less 4, and whose last 17 say how far back the text has that many bytes already.
#pragma once

#include <cstdint>
#include <span>

namespace weft::opencl {

std::span<const uint8_t> packed_kernel_files();

}  // namespace weft::opencl
