#include "text.h"

#include <utf8/unchecked.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdarg>
#include <cstdio>

namespace weft::cli {
namespace {

bool is_control(char32_t code) { return code < 0x20 || (code >= 0x7F && code < 0xA0); }

template <class Number>
std::optional<Number> parse_whole_text(std::string_view text) {
  Number value{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc() || stop != end) return std::nullopt;
  return value;
}

}  // namespace

std::string format(const char* pattern, ...) {
  va_list args;
  va_start(args, pattern);
  std::string text(std::vsnprintf(nullptr, 0, pattern, args), '\0');
  va_end(args);
  va_start(args, pattern);
  std::vsnprintf(text.data(), text.size() + 1, pattern, args);
  va_end(args);
  return text;
}

std::string printable(std::string_view text) {
  std::string safe;
  const char* const end = text.data() + text.size();
  for (const char* at = text.data(); at != end;) {
    constexpr ptrdiff_t kLongestBytes = 4;
    const char* next = at;
    const bool is_valid = utf8::find_invalid(at, at + std::min(end - at, kLongestBytes)) != at;
    if (is_valid && !is_control(utf8::unchecked::next(next))) {
      safe.append(at, next);
      at = next;
    } else {
      safe += format("\\x%02x", static_cast<unsigned char>(*at++));
    }
  }
  return safe;
}

std::string printable_lines(std::string_view text) {
  std::string safe;
  for (const std::string_view line : split(text, "\n")) safe += printable(line) + '\n';
  safe.pop_back();
  return safe;
}

std::string quote(std::string_view text) { return format("'%s'", printable(text).c_str()); }

bool is_utf8(std::string_view text) { return utf8::is_valid(text.begin(), text.end()); }

std::string counted(size_t count, const char* noun) {
  return format("%zu %s%s", count, noun, count == 1 ? "" : "s");
}

std::string byte_count(uint64_t bytes) {
  if (bytes < 1024) return counted(bytes, "byte");
  constexpr const char* kUnits[] = {"KiB", "MiB", "GiB", "TiB"};
  double amount = static_cast<double>(bytes) / 1024;
  size_t unit = 0;
  for (; amount >= 1024 && unit + 1 < std::size(kUnits); ++unit) amount /= 1024;
  return format("%.1f %s", amount, kUnits[unit]);
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> parts;
  while (true) {
    const size_t end = text.find_first_of(separators);
    parts.push_back(text.substr(0, end));
    if (end == std::string_view::npos) return parts;
    text.remove_prefix(end + 1);
  }
}

std::optional<int64_t> parse_count(std::string_view text) {
  return text.starts_with('-') ? std::nullopt : parse_whole_text<int64_t>(text);
}

std::optional<std::vector<int64_t>> parse_extents(std::string_view text) {
  std::vector<int64_t> extents;
  for (const std::string_view part : split(text, "x,")) {
    const std::optional<int64_t> extent = parse_count(part);
    if (!extent) return std::nullopt;
    extents.push_back(*extent);
  }
  return extents;
}

std::optional<double> parse_number(std::string_view text) {
  const size_t slash = text.find('/');
  const std::optional<double> numerator = parse_whole_text<double>(text.substr(0, slash));
  const std::optional<double> denominator =
      slash == std::string_view::npos ? 1.0 : parse_whole_text<double>(text.substr(slash + 1));
  if (!numerator || !denominator || !std::isfinite(*numerator / *denominator)) return std::nullopt;
  return *numerator / *denominator;
}

}  // namespace weft::cli
