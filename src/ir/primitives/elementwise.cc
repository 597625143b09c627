#include "src/ir/primitives/elementwise.h"

#include "src/core/error.h"

namespace weft {

std::string Elementwise::name() const {
  std::string text;
  for (const Instruction& step : instructions()) {
    text += cat(text.empty() ? "" : "+", info_of(step.op).name);
  }
  return text;
}

}  // namespace weft
