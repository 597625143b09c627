// Activations that an attribute names, as those of recurrent layers and of fused layers do.
#pragma once

#include <string>
#include <vector>

#include "src/ops/recurrent.h"

namespace weft::onnx {

// Hands out a list of alphas or of betas, in order, to the activations that take one.
class ActivationParameters {
 public:
  explicit ActivationParameters(std::vector<float> values) : values_(std::move(values)) {}
  float next(float fallback) { return used_ < values_.size() ? values_[used_++] : fallback; }

 private:
  std::vector<float> values_;
  size_t used_ = 0;
};

// The name is an op's, in any case.
ops::Activation activation_of(const std::string& given, ActivationParameters& alphas,
                              ActivationParameters& betas);

}  // namespace weft::onnx
