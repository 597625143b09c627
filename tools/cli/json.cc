#include "json.h"

#include <nlohmann/json.hpp>

namespace weft::cli {

struct Json::Value {
  nlohmann::ordered_json json;
};

Json::Json(Value&& value) : value_(std::make_shared<const Value>(std::move(value))) {}
Json::Json(bool value) : Json(Value{value}) {}
Json::Json(double value) : Json(Value{value}) {}
Json::Json(int64_t value) : Json(Value{value}) {}
Json::Json(const std::string& text) : Json(Value{text}) {}
Json::Json(const char* text) : Json(text ? Value{text} : Value{}) {}

Json::Json(const std::vector<Json>& elements) {
  Value array{nlohmann::ordered_json::array()};
  for (const Json& element : elements) array.json.push_back(element.value_->json);
  value_ = std::make_shared<const Value>(std::move(array));
}

Json Json::object(const std::vector<Member>& members) {
  Value object{nlohmann::ordered_json::object()};
  for (const auto& [key, value] : members) object.json[key] = value.value_->json;
  return Json(std::move(object));
}

std::string Json::text() const {
  return value_->json.dump(2, ' ', true, nlohmann::ordered_json::error_handler_t::replace) + '\n';
}

}  // namespace weft::cli
