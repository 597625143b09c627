// A few bytes of a model can ask for lists, tables and graphs of any size. Those are not tensors,
// but they count against the context's memory limit: each holds a buffer that is never touched.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "src/core/function_ref.h"
#include "src/ir/sequence.h"

namespace weft::ops {

// Counts `count` times `bytes_each` as in use while the result lives; `what` starts the message if
// that does not fit. Small amounts are free. Drop the result to check for room only.
BufferPtr charge_memory(Builder& b, int64_t count, int64_t bytes_each, const char* what);

// Shares `object`, and keeps the charge for as long.
template <class T>
std::shared_ptr<const T> share_with_charge(T object, BufferPtr charge) {
  auto both = std::make_shared<std::pair<T, BufferPtr>>(std::move(object), std::move(charge));
  return {both, &both->first};
}

Value make_sequence(Builder& b, std::span<const Value> items);
// For a list that was made from another.
Value make_sequence(Builder& b, Sequence list);
// A value like `holder`, with each of its items replaced.
Value map_items(Builder& b, const Value& holder, FunctionRef<Value(const Value&)> replace);

}  // namespace weft::ops
