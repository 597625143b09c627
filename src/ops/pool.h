// 2-D pooling and its gradients.
#pragma once

#include "src/ops/window.h"

namespace weft::ops {

struct PoolOptions : WindowOptions {
  std::array<int64_t, 2> window{0, 0};
  bool ceil_mode = false;
  bool count_include_pad = false;
};

Value pool(Builder& b, PoolKind kind, const Value& x, const PoolOptions& options);
Value max_pool_grad(Builder& b, const Value& x, const Value& dy, const PoolOptions& options);
Value avg_pool_grad(Builder& b, const Value& dy, const Shape& input_shape,
                    const PoolOptions& options);

}  // namespace weft::ops
