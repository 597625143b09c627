// Takes the place of autodiff.cc in a build without training, so that the linker drops the rules.
#include "src/passes/graph.h"

namespace weft {

std::vector<Value> GraphBuilder::gradients(const Value& y, std::span<const Value> xs) {
  return Builder::gradients(y, xs);
}

}  // namespace weft
