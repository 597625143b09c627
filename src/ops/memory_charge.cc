#include "src/ops/memory_charge.h"

#include "src/core/error.h"

namespace weft::ops {

BufferPtr charge_memory(Builder& b, int64_t count, int64_t bytes_each, const char* what) {
  constexpr int64_t kFreeBytes = int64_t{16} << 10;
  const int64_t bytes = checked_mul(count, bytes_each, what);
  if (bytes <= kFreeBytes) return nullptr;
  try {
    return b.allocate_host(DType::kU8, {bytes}).buffer;
  } catch (const Error& error) {
    fail(error.code(), what, " is too large: ", error.what());
  }
}

Value make_sequence(Builder& b, std::vector<Value> items) {
  BufferPtr charge = charge_memory(b, std::ssize(items), sizeof(Value), "a sequence");
  Value sequence;
  sequence.items = share_with_charge(std::move(items), std::move(charge));
  return sequence;
}

}  // namespace weft::ops
