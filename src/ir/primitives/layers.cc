#include "src/ir/primitives/layers.h"

#include <algorithm>

namespace weft {

// The heads stay interleaved as in the queries, so that merging them again moves nothing.
Dims Rotary::order(Descs inputs) {
  const TensorDesc& queries = inputs[0];
  Dims order = queries.order();
  const int last = queries.rank() - 1;
  order.erase(static_cast<int>(std::ranges::find(order, last) - order.begin()));
  order.push_back(last);
  return order;
}

double Attention::flops(Descs inputs, const TensorDesc& output) {
  const double scores = real_count(output) / static_cast<double>(output.dims.back()) *
                        static_cast<double>(inputs[1].dims.back());
  return 2 * scores * static_cast<double>(inputs[0].dims.back() + output.dims.back());
}

}  // namespace weft
