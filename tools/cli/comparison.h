// Decides whether a model's output agrees with a stored one.
#pragma once

#include <optional>
#include <string>

#include "host_array.h"

namespace weft::cli {

// A value passes if |actual - expected| <= absolute + relative * |expected|. A part that is not
// given depends on the dtype. Integers have no relative part.
struct Tolerance {
  std::optional<double> absolute;
  std::optional<double> relative;
};

// A model that rounds to a narrow type may exceed that, since one value that rounds the other way
// moves all that follow. Both are shares of the output's magnitude.
struct Slack {
  double largest = 0;
  double root_mean_square = 0;
};

// The root mean square of the errors over that of the values, and the largest over the largest.
// Both are infinite if the shapes differ, or a NaN or an infinity is in only one.
struct RelativeError {
  double root_mean_square = 0;
  double largest = 0;
};
RelativeError relative_error(const HostArray& actual, const HostArray& expected);

class Comparison {
 public:
  // A tolerance that is given, even in part, leaves no slack.
  Comparison(const Tolerance& tolerance, const Model& model, bool uses_16_bits);

  // Empty if the two agree.
  std::string difference(const HostArray& actual, const HostArray& expected) const;

 private:
  Tolerance tolerance_;
  Slack slack_;
  bool is_quantized_ = false;
};

}  // namespace weft::cli
