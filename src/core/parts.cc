#include "src/core/parts.h"

#include "src/core/error.h"

namespace weft {

void fail_left_out(const char* kind, std::string_view name) {
  fail(Code::kUnsupported, "the ", kind, " ", name,
       " was left out of this build; add the model, or ", Quoted{name}, ", to the option -Dmodels");
}

}  // namespace weft
