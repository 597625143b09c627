// The one exception type, and the text of its messages. Exceptions stop at the guard in capi/.
#pragma once

#include <concepts>
#include <cstdint>
#include <exception>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

#include "src/core/dtype.h"

namespace weft {

template <class T>
class AxisList;
struct TensorDesc;

// The values are those of the C API.
enum class Code : uint8_t {
  kInvalidArgument = 1,
  kOutOfMemory,
  kIo,
  kInvalidModel,
  kUnsupported,
  kLimit,
  kDevice,
  kCancelled,
  kInternal,
};

class Error : public std::exception {
 public:
  Error(Code code, std::string message) : code_(code), message_(std::move(message)) {}
  Code code() const { return code_; }
  const char* what() const noexcept override { return message_.c_str(); }

 private:
  Code code_;
  std::string message_;
};

// Text from a user or a model: it prints in quotes, with control characters escaped.
struct Quoted {
  std::string_view text;
};

// Escapes control characters and invalid UTF-8 as \xNN, so that the text is safe on a terminal.
std::string printable(std::string_view text);

// The library has a thousand messages, so a call does no more than store one word for each piece.
// What the words mean is a constant, which the calls with the same types of argument share.
namespace message {

enum class Kind : uint8_t {
  kEnd,
  kCString,
  kString,
  kView,
  kQuoted,
  kDType,
  kDims,
  kDesc,
  kDouble,
  kFloat,
  kSigned,
  kUnsigned,
};

union Word {
  const void* pointer;
  uint64_t integer;
  double real;
};

template <Kind kOfWord>
struct Piece {
  static constexpr Kind kKind = kOfWord;
  Word word;
};

inline Piece<Kind::kCString> piece(const char* text) { return {{text}}; }
inline Piece<Kind::kString> piece(const std::string& text) { return {{&text}}; }
inline Piece<Kind::kView> piece(const std::string_view& text) { return {{&text}}; }
inline Piece<Kind::kQuoted> piece(const Quoted& quoted) { return {{&quoted.text}}; }
inline Piece<Kind::kDims> piece(const AxisList<int64_t>& dims) { return {{&dims}}; }
inline Piece<Kind::kDesc> piece(const TensorDesc& desc) { return {{&desc}}; }
inline Piece<Kind::kDouble> piece(double value) { return {{.real = value}}; }
inline Piece<Kind::kFloat> piece(float value) { return {{.real = value}}; }
inline Piece<Kind::kDType> piece(DType dtype) {
  return {{.integer = static_cast<uint64_t>(dtype)}};
}
template <std::integral T>
Piece<std::is_signed_v<T> ? Kind::kSigned : Kind::kUnsigned> piece(T value) {
  return {{.integer = static_cast<uint64_t>(value)}};
}

// A type of a higher layer prints as what its for_message gives.
template <class T>
[[gnu::always_inline]] inline decltype(auto) plain(const T& value) {
  if constexpr (requires { value.for_message(); }) {
    return value.for_message();
  } else {
    return value;
  }
}

template <Kind... kKinds>
inline constexpr Kind kList[] = {kKinds..., Kind::kEnd};

std::string join(const Kind* kinds, const Word* words);
[[noreturn, gnu::cold]] void raise(Code code, const Kind* kinds, const Word* words);

}  // namespace message

// Joins text, numbers, dtypes and shapes. Dims print as [1,2], and a TensorDesc as f32[1,2].
template <class... Args>
[[gnu::always_inline]] inline std::string cat(const Args&... args) {
  return message::join(message::kList<decltype(message::piece(message::plain(args)))::kKind...>,
                       std::data<message::Word>({message::piece(message::plain(args)).word...}));
}

template <class... Args>
[[noreturn, gnu::always_inline]] inline void fail(Code code, const Args&... args) {
  message::raise(code, message::kList<decltype(message::piece(message::plain(args)))::kKind...>,
                 std::data<message::Word>({message::piece(message::plain(args)).word...}));
}

// invalid("conv2d: filter has ", depth, " input channels, but input ", x.dims(), " has ", channels)
template <class... Args>
[[noreturn, gnu::always_inline]] inline void invalid(const Args&... args) {
  fail(Code::kInvalidArgument, args...);
}

}  // namespace weft
