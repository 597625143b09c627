// The builder that runs each primitive at once. It also evaluates constants.
#pragma once

#include "src/exec/engine.h"
#include "src/ir/builder.h"

namespace weft {

// Its results may be views of its operands, with any strides; see `detach`.
class EagerBuilder : public Builder {
 public:
  explicit EagerBuilder(const Engine& engine) : engine_(engine) {}

  using Builder::emit;
  void emit(const Primitive& op, Operands inputs, std::span<Value> outputs) override;
  Tensor allocate_host(DType dtype, const Dims& dims) override;
  Value constant(Tensor host) override { return Value::of(std::move(host)); }
  Tensor host(const Value& value) override;
  void require_eager() override {}

  // The value as a tensor for the caller to keep: dense, on the device, and sharing memory neither
  // with anything writable nor with a much larger tensor.
  Tensor detach(const Value& value, bool row_major = false);
  // A new tensor on the device with the source's values in the dense layout `desc`.
  Tensor copy(const Tensor& source, const TensorDesc& desc);

  const Engine& engine() const { return engine_; }

 protected:
  // Runs one kernel. The operands are on the device, in the layouts that it needs.
  virtual void launch(const Primitive& op, std::span<const Tensor> inputs,
                      std::span<const Tensor> outputs);

 private:
  Tensor data_of(const Value& value);
  Tensor convert(const Tensor& source, const TensorDesc& desc);
  void emit_view(const Primitive& op, const Value& input, Value& output);
  bool emit_plain_elementwise(const Primitive& op, Operands inputs, Value& output);
  void emit_kernel(const Primitive& op, Operands inputs, std::span<Value> outputs);

  Engine engine_;
};

// A constant's values as a host tensor with any strides.
Tensor evaluate(const Engine& engine, const Constant& constant);
// What Sizes or Iota gives, on the host.
Tensor source_values(Device& host, const Primitive& op, const TensorDesc& desc);

}  // namespace weft
