#include "src/ir/builder.h"

#include "src/ir/program.h"

namespace weft {

Value Builder::emit(const Primitive& op, Operands inputs, DType dtype, const Dims& dims) {
  Value output;
  output.tensor.desc = TensorDesc::row_major(dtype, dims, "result");
  emit(op, inputs, {&output, 1});
  return output;
}

std::vector<Value> Builder::call(const Program& program, std::span<const Value> inputs) {
  std::vector<Value> slots = bind_slots(program, inputs);
  for (const Call& step : program.calls) replay_call(*this, step, slots);
  return outputs_of(program, slots);
}

}  // namespace weft
