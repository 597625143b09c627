#include "src/core/float_mode.h"

namespace weft {

FloatMode::FloatMode(bool flushes_subnormals) : saved_(float_control::read()) {
  const uintptr_t wanted =
      float_control::plain(saved_) | (flushes_subnormals ? float_control::kFlushBits : 0);
  is_changed_ = wanted != saved_;
  if (is_changed_) float_control::write(wanted);
}

FloatMode::~FloatMode() {
  if (is_changed_) float_control::write(saved_);
}

}  // namespace weft
