#include "src/onnx/import/dry_run.h"

#include <algorithm>
#include <cstring>

namespace weft::onnx {
namespace {

bool is_small(const Value& value) {
  constexpr int64_t kMaxComputedCount = 64;
  return value.count() <= kMaxComputedCount;
}

bool has_contents(const Value& value) { return value.tensor.buffer || value.constant; }

// Hands small primitives to an eager builder, and gives stand-ins for the others.
class DryBuilder final : public Builder {
 public:
  explicit DryBuilder(Builder& real) : real_(real) {}

  void emit(const Primitive& op, Operands inputs, std::span<Value> outputs) override {
    count_work();
    const auto is_at_hand = [](const Value* x) { return has_contents(*x) && is_small(*x); };
    if (std::ranges::all_of(inputs, is_at_hand) && is_small(outputs[0]) && !may_fault(op, inputs)) {
      return real_.emit(op, inputs, outputs);
    }
    for (Value& output : outputs) output = stand_in(output.dtype(), output.dims());
  }

  Tensor allocate_host(DType dtype, const Dims& dims) override {
    return real_.allocate_host(dtype, dims);
  }
  Value constant(Tensor host) override { return real_.constant(std::move(host)); }

  // A stand-in reads as zeros, so an extent that depends on data comes out as small as it can be.
  Tensor host(const Value& value) override {
    if (has_contents(value)) return real_.host(value);
    Tensor zeros = allocate_host(value.dtype(), value.dims());
    if (zeros.count() > 0) std::memset(zeros.data(), 0, static_cast<size_t>(zeros.desc.bytes()));
    return zeros;
  }
  void require_eager() override {}

  std::vector<Value> call(const Program& program, std::span<const Value> inputs) override {
    count_work(program.calls.size());
    return Builder::call(program, inputs);
  }

 private:
  // The body may hold a loop of its own, which need not end.
  void count_work(size_t calls = 0) {
    work_ += 1 + calls;
    if (work_ > kMaxCalls) fail(Code::kLimit, "a dry run is limited to ", kMaxCalls, " steps");
  }

  // An index out of range would fail the whole run, and a device reports that only later.
  bool may_fault(const Primitive& op, Operands inputs) {
    const auto* gather = std::get_if<Gather>(&op);
    if (gather == nullptr) {
      return std::holds_alternative<Scatter>(op) || std::holds_alternative<WriteRows>(op) ||
             std::holds_alternative<CheckRange>(op);
    }
    const int64_t extent = inputs[0]->dim(gather->axis);
    return std::ranges::any_of(to_int64s(host(*inputs[1])),
                               [&](int64_t index) { return index < -extent || index >= extent; });
  }

  Builder& real_;
  size_t work_ = 0;
};

Values try_dry_run(Builder& b, const Program& program, Inputs arguments) {
  try {
    return DryBuilder(b).call(program, arguments);
  } catch (const Error& error) {
    if (error.code() != Code::kInvalidArgument && error.code() != Code::kLimit) throw;
    return {};
  }
}

}  // namespace

Value stand_in(DType dtype, const Dims& dims) {
  Value value = Value::of(ValueType{dtype, dims});
  value.id = 0;
  return value;
}

Values dry_run(Builder& b, const Program& program, Values arguments) {
  Values results = try_dry_run(b, program, arguments);
  if (!results.empty()) return results;
  // A loop mostly takes no step because what it walks through is empty. So give it one row.
  for (Value& argument : arguments) {
    if (argument.count() > 0) continue;
    Dims dims = argument.dims();
    std::ranges::replace(dims, int64_t{0}, int64_t{1});
    argument = stand_in(argument.dtype(), dims);
  }
  return try_dry_run(b, program, arguments);
}

}  // namespace weft::onnx
