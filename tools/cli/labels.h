// Class names, one to a line.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weft::cli {

// UTF-8, or UTF-16 with a byte-order mark, with any system's line ends. Spaces around a name and
// blank lines at the end are dropped.
std::vector<std::string> parse_labels(std::string_view bytes);

}  // namespace weft::cli
