#include "src/ir/builder.h"

#include "src/core/error.h"
#include "src/ir/program.h"
#include "src/ir/sequence.h"

namespace weft {

Value::Value() noexcept = default;
Value::Value(const Value& other) noexcept = default;
Value::Value(Value&& other) noexcept = default;
Value& Value::operator=(const Value& other) noexcept = default;
Value& Value::operator=(Value&& other) noexcept = default;
Value::~Value() = default;

Value Value::of(Tensor data) {
  Value value;
  value.shape = data.dims();
  value.tensor = std::move(data);
  return value;
}

Value Value::of(const ConstantPtr& known) {
  Value value;
  value.tensor.desc.dtype = known->desc.dtype;
  value.shape = known->desc.dims;
  value.constant = known;
  return value;
}

Value Value::of(const ValueType& type) {
  Value value;
  value.tensor.desc.dtype = type.dtype;
  value.shape = type.dims;
  return value;
}

Value Value::of(Items contents) {
  Value value;
  value.items = std::make_shared<const Items>(std::move(contents));
  return value;
}

Value Builder::emit(const Primitive& op, Operands inputs, DType dtype, const Shape& dims) {
  Value output;
  output.tensor.desc.dtype = dtype;
  output.shape = dims;
  emit(op, inputs, {&output, 1});
  return output;
}

std::vector<Extent> Builder::extents(const Value& value) {
  const std::vector<int64_t> numbers = to_int64s(host(value));
  return {numbers.begin(), numbers.end()};
}

std::vector<Value> Builder::call(const Program& program, std::span<const Value> inputs) {
  std::vector<Value> slots = bind_slots(program, inputs);
  for (const Call& step : program.calls) replay_call(*this, step, slots);
  return outputs_of(program, slots);
}

std::vector<Value> Builder::gradients(const Value& /*y*/, std::span<const Value> /*xs*/) {
  fail(Code::kUnsupported,
       "gradients: they cannot follow an op whose shapes or control flow depend "
       "on data, such as If, Loop or NonZero; run that part as a model of its own");
}

}  // namespace weft
