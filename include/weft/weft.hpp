// The C++17 wrapper of weft.h: owning handles, one exception type and typed arrays. It is all in
// headers, and adds no rule of its own on threads or lifetimes.
//
//   const weft::Context context = weft::Context::create();
//   const weft::Array<float> x(context, {{1, -2, 3}, {-4, 5, -6}});
//   weft::Scope scope(context);
//   std::cout << scope.call(weft_unary, WEFT_RELU, x);  // f32[2,3] {{1, 0, 3}, {0, 5, 0}}
#ifndef WEFT_WEFT_HPP_
#define WEFT_WEFT_HPP_

#include "cpp/array.hpp"
#include "cpp/context.hpp"
#include "cpp/model.hpp"
#include "cpp/ops.hpp"
#include "cpp/tensor.hpp"
#include "cpp/train.hpp"
#include "weft.h"

#endif  // WEFT_WEFT_HPP_
