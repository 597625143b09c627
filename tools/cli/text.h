// Text for people: formatting, numbers from the command line, and safety on a terminal.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weft::cli {

[[gnu::format(printf, 1, 2)]] std::string format(const char* pattern, ...);

// Escapes control characters and invalid UTF-8 as \xNN. Text from a file goes through this.
std::string printable(std::string_view text);
// The same for text of several lines, whose line feeds stay.
std::string printable_lines(std::string_view text);
// Printable, in quotes.
std::string quote(std::string_view text);
bool is_utf8(std::string_view text);

// "1 run", "2 runs"
std::string counted(size_t count, const char* noun);
// "44.6 MiB"
std::string byte_count(uint64_t bytes);

// Cuts at each of the `separators`, and keeps empty parts.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);
// A whole decimal number that is not negative.
std::optional<int64_t> parse_count(std::string_view text);
// Extents such as "1x3x224x224" or "1,3,224,224".
std::optional<std::vector<int64_t>> parse_extents(std::string_view text);
// A finite number, or a fraction such as "1/255".
std::optional<double> parse_number(std::string_view text);

}  // namespace weft::cli
