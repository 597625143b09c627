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

class Dims;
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

// A borrowed part of a message. Dims print as [1,2], and a TensorDesc as f32[1,2].
class Piece {
 public:
  Piece(const char* text) : Piece(std::string_view(text)) {}
  Piece(const std::string& text) : Piece(std::string_view(text)) {}
  Piece(std::string_view text) : Piece(Kind::kText, text.data(), text.size()) {}
  Piece(Quoted quoted) : Piece(Kind::kQuoted, quoted.text.data(), quoted.text.size()) {}
  Piece(DType dtype) : Piece(name_of(dtype)) {}
  Piece(const Dims& dims) : Piece(Kind::kDims, &dims, 0) {}
  Piece(const TensorDesc& desc) : Piece(Kind::kDesc, &desc, 0) {}
  Piece(const double& value) : Piece(Kind::kDouble, &value, 0) {}
  Piece(const float& value) : Piece(Kind::kFloat, &value, 0) {}
  template <std::integral T>
  Piece(T value)
      : Piece(std::is_signed_v<T> ? Kind::kSigned : Kind::kUnsigned, nullptr,
              static_cast<uint64_t>(value)) {}

  void append_to(std::string& out) const;

 private:
  enum class Kind : uint8_t { kText, kQuoted, kDims, kDesc, kDouble, kFloat, kSigned, kUnsigned };
  Piece(Kind kind, const void* pointer, uint64_t number)
      : kind_(kind), pointer_(pointer), number_(number) {}

  Kind kind_;
  const void* pointer_;
  uint64_t number_;
};

std::string join_pieces(std::initializer_list<Piece> pieces);
[[noreturn]] void throw_pieces(Code code, std::initializer_list<Piece> pieces);

// Joins text, numbers, dtypes and shapes.
template <class... Args>
std::string cat(const Args&... args) {
  return join_pieces({Piece(args)...});
}

template <class... Args>
[[noreturn]] void fail(Code code, const Args&... args) {
  throw_pieces(code, {Piece(args)...});
}

// invalid("conv2d: filter has ", depth, " input channels, but input ", x.dims(), " has ", channels)
template <class... Args>
[[noreturn]] void invalid(const Args&... args) {
  throw_pieces(Code::kInvalidArgument, {Piece(args)...});
}

}  // namespace weft
