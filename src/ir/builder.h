// The one way to call a primitive. An eager builder runs it now and a graph builder adds a node, so
// an op that is written against this interface serves both.
#pragma once

#include <initializer_list>
#include <memory>
#include <span>
#include <vector>

#include "src/core/tensor.h"
#include "src/ir/constant.h"
#include "src/ir/primitive.h"

namespace weft {

struct Items;
struct Program;

// An operand: data, a constant, a graph's value, or a sequence of those. Values are immutable. One
// that is default-constructed is absent, like a bias that was not given.
struct Value {
  Tensor tensor;  // always the dtype; the rest only when the value is data
  Shape shape;
  ConstantPtr constant;
  int32_t id = -1;                     // in the graph that is being built
  std::shared_ptr<const Items> items;  // see sequence.h

  // Not inline: they are long, and every op has many calls to them.
  Value() noexcept;
  Value(const Value& other) noexcept;
  Value(Value&& other) noexcept;
  Value& operator=(const Value& other) noexcept;
  Value& operator=(Value&& other) noexcept;
  ~Value();

  static Value of(Tensor data);
  static Value of(const ConstantPtr& known);
  static Value of(Items contents);
  // An output for Builder::emit to fill.
  static Value of(const ValueType& type);

  explicit operator bool() const { return tensor.buffer || constant || id >= 0 || items; }
  ValueType type() const { return {dtype(), shape}; }
  DType dtype() const { return tensor.dtype(); }
  const Shape& dims() const { return shape; }
  Extent dim(int64_t axis) const { return shape[axis]; }
  int rank() const { return shape.size(); }
  Extent count() const { return shape.product(); }
};

using Operands = std::span<const Value* const>;

// Thrown by a graph builder when a call needs something that exists only at run time. The runtime
// then splits the model before that call. Ops must let it pass.
struct NeedsRunTime {};

class Builder {
 public:
  virtual ~Builder() = default;

  // Applies a primitive to valid operands. Each output arrives with its type set.
  virtual void emit(const Primitive& op, Operands inputs, std::span<Value> outputs) = 0;
  // The same for one output of the given dtype and shape.
  Value emit(const Primitive& op, Operands inputs, DType dtype, const Shape& dims);
  Value emit(const Primitive& op, std::initializer_list<const Value*> inputs, DType dtype,
             const Shape& dims) {
    return emit(op, Operands(inputs.begin(), inputs.size()), dtype, dims);
  }

  // An uninitialised row-major host tensor, to fill and hand to `constant`.
  virtual Tensor allocate_host(DType dtype, const Dims& dims) = 0;
  // A value of a host tensor that never changes afterwards.
  virtual Value constant(Tensor host) = 0;

  // The contents of a value as a row-major host tensor, for a shape, an axis list or a condition.
  // A graph builder may throw NeedsRunTime, and a model is compiled again for each new content. So
  // ask only for small values that decide shapes or control flow.
  virtual Tensor host(const Value& value) = 0;
  // The same for integers that serve as sizes, which keep the formulas that they have.
  virtual std::vector<Extent> extents(const Value& value);
  // Throws NeedsRunTime unless ops run at once. For calls whose work depends on much data.
  virtual void require_eager() = 0;

  // Applies a program that outlives the builder. A graph builder inlines it; while a model runs,
  // the eager one compiles it once for each set of shapes, and notices a cancellation.
  virtual std::vector<Value> call(const Program& program, std::span<const Value> inputs);

  // The gradients of the sum of `y` for the float values `xs`; absent where y does not depend on
  // one. Those of 16-bit values are f32. Only a builder that holds the whole computation as a graph
  // can give them.
  virtual std::vector<Value> gradients(const Value& y, std::span<const Value> xs);
};

}  // namespace weft
