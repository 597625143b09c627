// A value that is known when a model is compiled, but perhaps not computed or even read yet.
//
// Weights stay in their file, and arithmetic on them stays an expression, until a kernel packs the
// result. The key names the value, so a second shape finds that packed form without evaluating it.
#pragma once

#include <functional>
#include <memory>
#include <variant>
#include <vector>

#include "src/core/hash.h"
#include "src/core/tensor.h"
#include "src/ir/primitive.h"

namespace weft {

struct Constant;
using ConstantPtr = std::shared_ptr<const Constant>;

struct Constant {
  // Gives a host tensor. It may be called many times, from any thread.
  using Loader = std::function<Tensor()>;
  // A primitive with one output, applied to constants.
  struct Expression {
    Primitive op;
    std::vector<ConstantPtr> inputs;
  };

  TensorDesc desc;  // row-major, whatever strides the evaluated tensor has
  Hash key;         // equal keys mean equal values
  int depth = 0;    // of nested expressions
  std::variant<Tensor, Loader, Expression> source;
};

// `host` must never change afterwards.
ConstantPtr make_constant(Tensor host);
ConstantPtr make_constant(const TensorDesc& desc, Constant::Loader loader);
ConstantPtr make_constant(const TensorDesc& desc, Constant::Expression expression);

}  // namespace weft
