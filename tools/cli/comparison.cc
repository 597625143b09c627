#include "comparison.h"

#include <algorithm>
#include <cmath>

#include "text.h"

namespace weft::cli {
namespace {

struct Limits {
  double absolute;
  double relative;
};

Limits limits_for(weft_dtype dtype, const Tolerance& given) {
  if (!is_float(dtype)) return {given.absolute.value_or(0), 0};
  const Limits usual = dtype == WEFT_F16    ? Limits{1e-3, 1e-2}
                       : dtype == WEFT_BF16 ? Limits{1e-2, 4e-2}
                                            : Limits{1e-4, 1e-3};
  return {given.absolute.value_or(usual.absolute), given.relative.value_or(usual.relative)};
}

template <class Integer>
double integer_distance(Integer a, Integer b) {
  return static_cast<double>(static_cast<uint64_t>(std::max(a, b)) -
                             static_cast<uint64_t>(std::min(a, b)));
}

// NaN matches only NaN, and an infinity only itself.
double distance(const HostArray& actual, const HostArray& expected, size_t i) {
  if (actual.dtype == WEFT_I64)
    return integer_distance(actual.get<int64_t>(i), expected.get<int64_t>(i));
  if (actual.dtype == WEFT_U64)
    return integer_distance(actual.get<uint64_t>(i), expected.get<uint64_t>(i));
  const double a = actual.number(i);
  const double b = expected.number(i);
  if (a == b || (std::isnan(a) && std::isnan(b))) return 0;
  return std::isfinite(a) && std::isfinite(b) ? std::abs(a - b) : INFINITY;
}

// Empty if the model is nowhere coarser than f32.
std::string_view narrowest_type(const Model& model) {
  const char* key = nullptr;
  const char* value = nullptr;
  for (size_t i = 0; weft_model_metadata(model, i, &key, &value) != 0; ++i) {
    if (std::string_view(key) == "weft.narrowest_type") return value;
  }
  return "";
}

// The largest finite value of floats. Quantised values have a zero point, so theirs is their range.
double magnitude_of(const HostArray& array) {
  double lowest = INFINITY;
  double highest = -INFINITY;
  for (size_t i = 0; i < array.size(); ++i) {
    const double value = array.number(i);
    if (!std::isfinite(value)) continue;
    lowest = std::min(lowest, value);
    highest = std::max(highest, value);
  }
  if (lowest > highest) return 0;
  return is_float(array.dtype) ? std::max(highest, -lowest) : highest - lowest;
}

}  // namespace

RelativeError relative_error(const HostArray& actual, const HostArray& expected) {
  if (actual.shape != expected.shape) return {INFINITY, INFINITY};
  double squared_errors = 0;
  double squared_values = 0;
  double largest = 0;
  for (size_t i = 0; i < actual.size(); ++i) {
    const double error = distance(actual, expected, i);
    const double value = expected.number(i);
    squared_errors += error * error;
    squared_values += std::isfinite(value) ? value * value : 0;
    largest = std::max(largest, error);
  }
  if (largest == 0) return {};
  return {std::sqrt(squared_errors / squared_values), largest / magnitude_of(expected)};
}

Comparison::Comparison(const Tolerance& tolerance, const Model& model, bool uses_16_bits)
    : tolerance_(tolerance) {
  if (tolerance.absolute || tolerance.relative) return;
  const std::string_view type = narrowest_type(model);
  is_quantized_ = type == "int8";
  if (type == "int8" || type == "bf16") {
    slack_ = {0.1, 0.02};
  } else if (type == "f16" || uses_16_bits) {
    slack_ = {0.02, 0.003};
  } else if (type == "int16") {
    slack_ = {0.001, 0.0002};
  }
}

std::string Comparison::difference(const HostArray& actual, const HostArray& expected) const {
  if (actual.dtype != expected.dtype || actual.shape != expected.shape) {
    return "is " + actual.type() + ", expected " + expected.type();
  }
  const Limits limits = limits_for(actual.dtype, tolerance_);
  const size_t count = actual.size();
  size_t wrong = 0;
  size_t worst = 0;
  double worst_error = 0;
  double largest_excess = 0;
  double squared_excess = 0;
  for (size_t i = 0; i < count; ++i) {
    const double error = distance(actual, expected, i);
    const double allowed = limits.absolute + limits.relative * std::abs(expected.number(i));
    if (error == 0 || (std::isfinite(error) && error <= allowed)) continue;
    ++wrong;
    if (error > worst_error) worst = i;
    worst_error = std::max(worst_error, error);
    const double excess = std::isfinite(error) ? error - allowed : INFINITY;
    largest_excess = std::max(largest_excess, excess);
    squared_excess += excess * excess;
  }
  if (wrong == 0) return "";

  const bool holds_steps = is_quantized_ && (actual.dtype == WEFT_U8 || actual.dtype == WEFT_I8);
  const double magnitude = is_float(actual.dtype) || holds_steps ? magnitude_of(expected) : 0;
  const double typical_excess = std::sqrt(squared_excess / static_cast<double>(count));
  if (largest_excess <= slack_.largest * magnitude &&
      typical_excess <= slack_.root_mean_square * magnitude) {
    return "";
  }
  return format("differs in %zu of %zu values; most at %s: %s, expected %s", wrong, count,
                index_text(actual.shape, worst).c_str(), actual.text(worst).c_str(),
                expected.text(worst).c_str());
}

}  // namespace weft::cli
