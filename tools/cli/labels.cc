#include "labels.h"

#include <iconv.h>

#include <cerrno>
#include <cstring>

#include "errors.h"
#include "text.h"

namespace weft::cli {
namespace {

std::string from_utf16(std::string bytes) {
  std::string text(bytes.size() * 2, '\0');
  const iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (converter == reinterpret_cast<iconv_t>(-1)) {
    throw Failure(format("cannot convert UTF-16: %s", std::strerror(errno)));
  }
  char* in = bytes.data();
  char* out = text.data();
  size_t in_left = bytes.size();
  size_t out_left = text.size();
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  if (in_left > 0) throw Failure("it starts as UTF-16, but is damaged or cut short");
  text.resize(text.size() - out_left);
  return text;
}

std::string to_utf8(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
    return from_utf16(std::string(bytes));
  }
  return std::string(bytes.substr(bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0));
}

std::string_view trim(std::string_view line) {
  const size_t first = line.find_first_not_of(" \t");
  if (first == std::string_view::npos) return {};
  return line.substr(first, line.find_last_not_of(" \t") + 1 - first);
}

}  // namespace

std::vector<std::string> parse_labels(std::string_view bytes) {
  std::string text = to_utf8(bytes);
  if (text.find('\n') != std::string::npos) std::erase(text, '\r');
  std::vector<std::string> labels;
  for (const std::string_view line : split(text, "\r\n")) {
    if (!is_utf8(line) || line.find('\0') != std::string_view::npos) {
      throw Failure(format("line %zu, %s, is not UTF-8 text; save the file as UTF-8",
                           labels.size() + 1, quote(line.substr(0, 40)).c_str()));
    }
    labels.emplace_back(trim(line));
  }
  while (!labels.empty() && labels.back().empty()) labels.pop_back();
  return labels;
}

}  // namespace weft::cli
