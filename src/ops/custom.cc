#include "src/ops/custom.h"

#include "src/ops/views.h"

namespace weft::ops {

// A kernel gets no empty operand, and outputs of one rank.
void custom(Builder& b, std::shared_ptr<const HostFunction> function, std::span<const Value> inputs,
            std::span<Value> outputs) {
  Custom op{std::move(function), {}, inputs.size()};
  std::vector<Value> operands;
  for (const Value& input : inputs) {
    op.types.push_back(input ? std::optional(input.type()) : std::nullopt);
    if (input && input.count() > 0) operands.push_back(reshape(b, input, {input.count()}));
  }
  if (operands.empty()) operands.push_back(iota(b, 1));
  std::vector<Value> results;
  for (const Value& output : outputs) {
    check_shape(output.dims(), "result");
    op.types.emplace_back(output.type());
    if (output.count() > 0)
      results.push_back(Value::of(ValueType{output.dtype(), {output.count()}}));
  }
  if (!results.empty()) b.emit(op, pointers_to(operands), results);
  const Value* next = results.data();
  for (Value& output : outputs) {
    output = output.count() > 0 ? reshape(b, *next++, output.dims())
                                : full(b, output.dtype(), output.dims(), 0);
  }
}

}  // namespace weft::ops
