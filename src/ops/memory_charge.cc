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

Value make_sequence(Builder& b, std::span<const Value> items) {
  BufferPtr charge = charge_memory(b, std::ssize(items), Sequence::kBytesPerItem, "a sequence");
  Sequence list(items);
  list.account().charge = std::move(charge);
  return Value::of(Items{std::move(list)});
}

Value make_sequence(Builder& b, Sequence list) {
  Sequence::Account& account = list.account();
  const int64_t paid = account.charge ? account.charge->bytes() : 0;
  if (account.bytes > paid || account.bytes < paid / 2) {
    // With room to grow, so that few insertions allocate.
    account.charge = nullptr;
    account.charge = charge_memory(b, 1, account.bytes + account.bytes / 4, "a sequence");
  }
  return Value::of(Items{std::move(list)});
}

Value map_items(Builder& b, const Value& holder, FunctionRef<Value(const Value&)> replace) {
  std::vector<Value> items = holder.items->list.values();
  for (Value& item : items) item = replace(item);
  return Value::of(Items{make_sequence(b, items).items->list, holder.items->extents});
}

}  // namespace weft::ops
