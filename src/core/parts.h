// What a build for particular models (-Dmodels) holds.
//
// tools/trim/parts.py turns the models into WEFT_PARTS, a list of words: ONNX ops, dtypes, and the
// parts that tools/trim/parts.txt names. Code asks for a part where it chooses a kernel or a pass,
// or enters from the C API. The answer is a constant, so the linker drops what lies behind a no.
#pragma once

#include <string_view>

#include "src/core/dtype.h"

namespace weft {

#ifdef WEFT_PARTS
inline constexpr bool kIsTrimmed = true;
#else
inline constexpr bool kIsTrimmed = false;
#endif

// For tables, which a part that is not listed must leave its functions out of.
constexpr bool is_listed([[maybe_unused]] std::string_view word) {
#ifdef WEFT_PARTS
  for (std::string_view rest = WEFT_PARTS ","; !rest.empty();) {
    const size_t end = rest.find(',');
    if (rest.substr(0, end) == word) return true;
    rest.remove_prefix(end + 1);
  }
  return false;
#else
  return true;
#endif
}

struct Part {
  consteval Part(const char* word) : name(word), is_built(is_listed(word)) {}
  const char* name;
  bool is_built;
};

// The test of parts.txt defines this, to try each model with only its own parts in a whole library.
#ifndef WEFT_ALLOWS_PART
#define WEFT_ALLOWS_PART(name) true
#endif

[[gnu::always_inline]] inline bool builds(Part part) {
  return part.is_built && WEFT_ALLOWS_PART(part.name);
}

// Fails with Code::kUnsupported. `kind` is "op", say.
[[noreturn]] void fail_left_out(const char* kind, std::string_view name);

[[gnu::always_inline]] inline void require_part(Part part) {
  if (!builds(part)) fail_left_out("part", part.name);
}

// Every build has those of shape arithmetic, and f32.
constexpr Part part_for(DType dtype) {
  switch (dtype) {
    case DType::kF64: return "f64";
    case DType::kF16: return "f16";
    case DType::kBF16: return "bf16";
    case DType::kI8: return "i8";
    case DType::kU8: return "u8";
    case DType::kI16: return "i16";
    case DType::kU16: return "u16";
    case DType::kU32: return "u32";
    case DType::kU64: return "u64";
    default: return "f32";
  }
}

}  // namespace weft
