// JSON values to print. It hides nlohmann/json, so that only one source pays for compiling that.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace weft::cli {

class Json {
 public:
  using Member = std::pair<std::string, Json>;

  Json(bool value);
  Json(double value);
  Json(int64_t value);
  template <std::integral Integer>
  Json(Integer value) : Json(static_cast<int64_t>(value)) {}
  Json(const std::string& text);
  Json(const char* text);  // null for a null pointer
  Json(const std::vector<Json>& elements);
  // Members keep their order.
  static Json object(const std::vector<Member>& members);

  // All ASCII, with invalid UTF-8 replaced, and a final line feed.
  std::string text() const;

 private:
  struct Value;
  explicit Json(Value&& value);

  std::shared_ptr<const Value> value_;
};

}  // namespace weft::cli
