#include "src/onnx/rules/activations.h"

#include <cmath>

#include "src/onnx/import/node.h"
#include "src/ops/elementwise.h"

namespace weft::onnx {

using namespace ops;

namespace {

using enum ElementOp;

Activation single_op(ElementOp op, float alpha = 0, float beta = 0) {
  return [=](Builder& b, const Value& x) { return unary(b, op, x, alpha, beta); };
}

}  // namespace

Activation activation_of(const std::string& given, ActivationParameters& alphas,
                         ActivationParameters& betas) {
  std::string name = given;
  for (char& c : name) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  if (name == "sigmoid") return single_op(kSigmoid);
  if (name == "tanh") return single_op(kTanh);
  if (name == "relu") return single_op(kRelu);
  if (name == "softplus") return single_op(kSoftplus);
  if (name == "leakyrelu") return single_op(kLeakyRelu, alphas.next(0.01F));
  if (name == "elu") return single_op(kElu, alphas.next(1));
  if (name == "hardsigmoid") return single_op(kHardSigmoid, alphas.next(0.2F), betas.next(0.5F));
  if (name == "hardswish") return single_op(kHardSwish);
  if (name == "clip") return single_op(kClamp, alphas.next(-INFINITY), betas.next(INFINITY));
  if (name == "selu") {
    return [alpha = alphas.next(1.67326319F), gamma = betas.next(1.05070102F)](
               Builder& b, const Value& x) { return mul(b, unary(b, kElu, x, alpha), gamma); };
  }
  if (name == "parametricsoftplus") {
    return [alpha = alphas.next(1), beta = betas.next(1)](Builder& b, const Value& x) {
      return mul(b, unary(b, kSoftplus, mul(b, x, beta)), alpha);
    };
  }
  if (name == "softsign") {
    return [](Builder& b, const Value& x) { return div(b, x, add(b, unary(b, kAbs, x), 1.0)); };
  }
  if (name == "thresholdedrelu") {
    return [alpha = alphas.next(1)](Builder& b, const Value& x) {
      return where(b, binary(b, kGreater, x, alpha), x, scalar(b, x.dtype(), 0));
    };
  }
  if (name == "affine") {
    return [alpha = alphas.next(1), beta = betas.next(0)](Builder& b, const Value& x) {
      return add(b, mul(b, x, alpha), beta);
    };
  }
  if (name == "scaledtanh") {
    return [alpha = alphas.next(1), beta = betas.next(1)](Builder& b, const Value& x) {
      return mul(b, unary(b, kTanh, mul(b, x, beta)), alpha);
    };
  }
  bad_model("the activation ", Quoted{given}, " is unknown");
}

}  // namespace weft::onnx
