#include "src/exec/eager.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <numeric>

#include "src/core/error.h"
#include "src/core/small_vector.h"
#include "src/ops/decompose.h"
#include "src/plan/layout.h"
#include "src/plan/lower_copy.h"

namespace weft {
namespace {

// Expressions share operands, and each is worked out once.
using Evaluated = std::map<const Constant*, Value>;

const Value& evaluate_once(EagerBuilder& b, const Constant& constant, Evaluated& done) {
  if (const auto found = done.find(&constant); found != done.end()) return found->second;
  Value result;
  if (const auto* expression = std::get_if<Constant::Expression>(&constant.source)) {
    std::vector<const Value*> inputs;
    for (const ConstantPtr& input : expression->inputs) {
      inputs.push_back(&evaluate_once(b, *input, done));
    }
    result = b.emit(expression->op, inputs, constant.desc.dtype, constant.desc.dims);
  } else {
    result = Value::of(evaluate(b.engine(), constant));
  }
  return done[&constant] = std::move(result);
}

}  // namespace

Tensor evaluate(const Engine& engine, const Constant& constant) {
  if (const auto* tensor = std::get_if<Tensor>(&constant.source)) return *tensor;
  if (const auto* loader = std::get_if<Constant::Loader>(&constant.source)) return (*loader)();
  EagerBuilder b(engine.on_host());
  Evaluated done;
  return evaluate_once(b, constant, done).tensor;
}

Tensor source_values(Device& host, const Primitive& op, const TensorDesc& desc) {
  const Tensor tensor = allocate_tensor(host, desc);
  if (const auto* sizes = std::get_if<Sizes>(&op)) {
    std::byte* next = tensor.data();
    const auto bytes = static_cast<size_t>(size_of(desc.dtype));
    for (const int64_t value : sizes->values) {
      std::memcpy(next, &value, bytes);  // the low ones
      next += bytes;
    }
  } else {
    std::iota(tensor.data<int64_t>(), tensor.data<int64_t>() + tensor.count(), int64_t{0});
  }
  return tensor;
}

void EagerBuilder::emit(const Primitive& op, Operands inputs, std::span<Value> outputs) {
  engine_.throw_if_cancelled();
  for (Value& output : outputs) {
    output.tensor.desc = TensorDesc::row_major(output.dtype(), output.dims(), "result");
  }
  if (outputs[0].tensor.count() == 0) {
    for (Value& output : outputs) output.tensor.buffer = engine_.device.allocate(0);
  } else if (is_source(op)) {
    outputs[0].tensor = source_values(engine_.host, op, outputs[0].tensor.desc);
  } else if (is_view(op)) {
    emit_view(op, *inputs[0], outputs[0]);
  } else if (is_optional(op) && !engine_.device.supports(op, inputs[0]->type())) {
    std::vector<Value> operands;
    for (const Value* input : inputs) operands.push_back(*input);
    std::ranges::move(ops::decompose(*this, op, operands, outputs[0].type()), outputs.begin());
  } else if (!emit_plain_elementwise(op, inputs, outputs[0])) {
    emit_kernel(op, inputs, outputs);
  }
}

void EagerBuilder::emit_view(const Primitive& op, const Value& input, Value& output) {
  Tensor source = data_of(input);
  std::optional<View> view = apply_view(op, source.desc, output.tensor.dims());
  if (!view) {
    source = convert(source, source.desc.dense());
    view = View{output.tensor.desc};
  }
  output.tensor = {view->desc, std::move(source.buffer), source.offset_bytes + view->offset_bytes};
}

// The commonest call, whose operands are row-major and on the device, has no layout to choose.
bool EagerBuilder::emit_plain_elementwise(const Primitive& op, Operands inputs, Value& output) {
  const auto is_plain = [&](const Value* input) {
    return input->tensor.buffer && engine_.reaches(input->tensor) &&
           input->tensor.desc.is_row_major();
  };
  if (!std::holds_alternative<Elementwise>(op) || !std::ranges::all_of(inputs, is_plain)) {
    return false;
  }
  SmallVector<Tensor> sources(inputs.size());
  for (const Value* input : inputs) {
    broadcast_in_place(sources.emplace_back(input->tensor).desc, output.tensor.dims());
  }
  output.tensor.buffer = engine_.device.allocate_for(engine_.queue, output.tensor.desc.bytes());
  launch(op, sources, {&output.tensor, 1});
  return true;
}

void EagerBuilder::emit_kernel(const Primitive& op, Operands inputs, std::span<Value> outputs) {
  SmallVector<Tensor> sources(inputs.size());
  SmallVector<TensorDesc> descs(inputs.size());
  for (const Value* input : inputs) {
    Tensor& source = sources.emplace_back(data_of(*input));
    if (!engine_.reaches(source)) source = to_device(engine_, source);
    descs.emplace_back(source.desc);
  }
  const Dims order = choose_order(op, descs, outputs[0].rank());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (std::holds_alternative<Elementwise>(op)) {
      broadcast_in_place(sources[i].desc, outputs[0].tensor.dims());
    } else if (const auto wanted = required_layout(engine_.device, op, i, descs[i], order)) {
      sources[i] = convert(sources[i], *wanted);
    }
  }
  SmallVector<Tensor, 2> results(outputs.size());
  for (const Value& output : outputs) {
    const TensorDesc desc = output.tensor.desc.dense(order);
    results.emplace_back(Tensor{desc, engine_.device.allocate_for(engine_.queue, desc.bytes()), 0});
  }
  if (is_movement(op)) {
    launch(lower_to_copy(op, descs, results[0].desc), sources, results);
  } else {
    launch(op, sources, results);
  }
  for (size_t i = 0; i < outputs.size(); ++i) outputs[i].tensor = std::move(results[i]);
}

void EagerBuilder::launch(const Primitive& op, std::span<const Tensor> inputs,
                          std::span<const Tensor> outputs) {
  run_primitive(engine_, op, inputs, outputs);
}

Tensor EagerBuilder::allocate_host(DType dtype, const Dims& dims) {
  return allocate_tensor(engine_.host, TensorDesc::row_major(dtype, dims));
}

Tensor EagerBuilder::host(const Value& value) { return row_major_on_host(engine_, data_of(value)); }

Tensor EagerBuilder::data_of(const Value& value) {
  if (value.tensor.buffer) return value.tensor;
  if (value.constant) return evaluate(engine_, *value.constant);
  invalid("a tensor is needed, but the value is ", value.items ? "a sequence" : "absent");
}

Tensor EagerBuilder::copy(const Tensor& source, const TensorDesc& desc) {
  Tensor result = allocate_tensor(engine_.device, desc);
  if (result.count() == 0) return result;
  const Tensor near = to_device(engine_, source);
  launch(relayout_copy(near.desc, desc), {&near, 1}, {&result, 1});
  return result;
}

Tensor EagerBuilder::convert(const Tensor& source, const TensorDesc& desc) {
  if (engine_.conversions != nullptr) engine_.conversions->fetch_add(1, std::memory_order_relaxed);
  return copy(source, desc);
}

Tensor EagerBuilder::detach(const Value& value, bool row_major) {
  Tensor tensor = data_of(value);
  const TensorDesc& desc = tensor.desc;
  const bool laid_out = row_major ? desc.is_row_major() : desc.is_dense();
  if (laid_out && !engine_.reaches(tensor)) return to_device(engine_, tensor);
  if (laid_out && !tensor.buffer->is_mutable() && desc.bytes() >= tensor.buffer->bytes() / 2) {
    return tensor;
  }
  return copy(tensor, row_major ? desc.dense() : desc.dense(desc.order()));
}

}  // namespace weft
