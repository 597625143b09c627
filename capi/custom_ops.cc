// Ops of the host's own.
#include <algorithm>
#include <cstring>

#include "capi/guard.h"
#include "src/core/bools.h"
#include "src/core/float_mode.h"
#include "src/ops/custom.h"

using namespace weft;
using namespace weft::capi;

namespace {

struct Registration {
  ~Registration() {
    if (release != nullptr) release(user_data);
  }

  std::string name;
  weft_op_fn shape = nullptr;
  weft_op_fn compute = nullptr;
  void* user_data = nullptr;
  void (*release)(void*) = nullptr;
};

weft_operand to_operand(DType dtype, const Dims& dims) {
  weft_operand operand{static_cast<weft_dtype>(dtype), dims.size()};
  std::ranges::copy(dims, operand.shape);
  return operand;
}

// A registered op with the attributes of one node.
class BoundOp final : public HostFunction {
 public:
  BoundOp(std::shared_ptr<const Registration> op, std::vector<HostAttribute> attributes)
      : HostFunction(printable(op->name)),
        op_(std::move(op)),
        attributes_(std::move(attributes)),
        views_(attributes_.size()) {
    for (const HostAttribute& attribute : attributes_) {
      listed_.push_back(view_of(attribute, views_[listed_.size()]));
    }
  }

  void set_types(std::span<const Value> inputs, std::span<Value> outputs) const {
    const bool has_first = !inputs.empty() && inputs[0];
    if (op_->shape == nullptr) {
      if (!has_first) invalid("without a shape function, it needs a first input");
      std::ranges::fill(outputs, Value::of(inputs[0].type()));
      return;
    }
    std::vector<weft_operand> operands;
    for (const Value& input : inputs) {
      operands.push_back(input ? to_operand(input.dtype(), input.dims()) : weft_operand());
    }
    const weft_operand first = has_first ? operands[0] : weft_operand();
    operands.resize(inputs.size() + outputs.size(), first);
    call(op_->shape, operands, inputs.size());
    for (size_t i = 0; i < outputs.size(); ++i) {
      const weft_operand& given = operands[inputs.size() + i];
      const std::string what = cat("output ", i, " of its shape function");
      if (given.rank < 0) invalid(what, ": rank is ", given.rank);
      const TensorDesc desc =
          to_desc(what.c_str(), given.dtype, given.shape, static_cast<size_t>(given.rank));
      outputs[i] = Value::of(ValueType{desc.dtype, desc.dims});
    }
  }

  void compute(std::span<weft_operand> operands, size_t input_count) const {
    try {
      call(op_->compute, operands, input_count);
    } catch (const Error& error) {
      fail(error.code(), name, ": ", error.what());
    }
  }

  KernelPtr prepare(const Custom& op) const override;

 private:
  // What a weft_attribute points to, where a HostAttribute has no such array.
  struct View {
    std::vector<const char*> strings;
    weft_operand tensor{};
  };

  static weft_attribute view_of(const HostAttribute& attribute, View& view) {
    weft_attribute result{attribute.name.c_str(), static_cast<weft_attribute_type>(attribute.type)};
    const auto point_to = [&](const void* values, size_t count) {
      result.values = count > 0 ? values : &view;  // NULL would read as a missing attribute
      result.count = static_cast<uint32_t>(count);
      return result;
    };
    switch (attribute.type) {
      case AttributeType::kFloat:
      case AttributeType::kFloats:
        return point_to(attribute.floats.data(), attribute.floats.size());
      case AttributeType::kInt:
      case AttributeType::kInts: return point_to(attribute.ints.data(), attribute.ints.size());
      case AttributeType::kTensor:
        view.tensor = to_operand(attribute.tensor.dtype(), attribute.tensor.dims());
        view.tensor.data = attribute.tensor.data();
        return point_to(&view.tensor, 1);
      default:
        for (const std::string& text : attribute.strings) {
          if (text.find('\0') != std::string::npos) {
            fail(Code::kUnsupported, "the attribute ", Quoted{attribute.name},
                 " has a zero byte, which would end its C string; store such data as a tensor");
          }
          view.strings.push_back(text.c_str());
        }
        return point_to(static_cast<const void*>(view.strings.data()), view.strings.size());
    }
  }

  void call(weft_op_fn function, std::span<weft_operand> operands, size_t input_count) const {
    weft_op_call call{.struct_size = sizeof call,
                      .inputs = operands.data(),
                      .input_count = input_count,
                      .outputs = operands.data() + input_count,
                      .output_count = operands.size() - input_count,
                      .attributes = listed_.data(),
                      .attribute_count = listed_.size()};
    const weft_status status = function(op_->user_data, &call);
    // The callback may have left another mode behind.
    float_control::write(float_control::plain(float_control::read()));
    if (status == WEFT_OK) return;
    const bool is_known = status > WEFT_OK && status <= WEFT_ERROR_INTERNAL;
    const std::string_view text(call.message, strnlen(call.message, sizeof call.message));
    fail(is_known ? static_cast<Code>(status) : Code::kInternal,
         text.empty() ? cat("its callback gave the status ", status) : printable(text));
  }

  std::shared_ptr<const Registration> op_;
  std::vector<HostAttribute> attributes_;
  std::vector<View> views_;
  std::vector<weft_attribute> listed_;
};

class CustomKernel final : public Kernel {
 public:
  explicit CustomKernel(const Custom& op)
      : op_(std::static_pointer_cast<const BoundOp>(op.function)), input_count_(op.input_count) {
    for (const std::optional<ValueType>& type : op.types) {
      operands_.push_back(type ? to_operand(type->dtype, type->dims) : weft_operand());
      counts_.push_back(type ? type->row_major().count() : 0);
    }
  }

  int64_t scratch_bytes() const override {
    return std::ssize(operands_) * int64_t{sizeof(weft_operand)};
  }

  void run(const Launch& launch) const override {
    const std::span operands(launch.scratch.as<weft_operand>(), operands_.size());
    std::ranges::copy(operands_, operands.begin());
    const Binding* next = launch.inputs.data();
    for (size_t i = 0; i < operands.size(); ++i) {
      if (i == input_count_) next = launch.outputs.data();
      if (counts_[i] > 0) operands[i].data = (next++)->as();
    }
    op_->compute(operands, input_count_);
    next = launch.outputs.data();
    for (size_t i = input_count_; i < operands.size(); ++i) {
      if (counts_[i] == 0) continue;
      auto* const values = (next++)->as<uint8_t>();
      if (operands_[i].dtype == WEFT_BOOL) normalise_bools(values, counts_[i]);
    }
  }

 private:
  std::shared_ptr<const BoundOp> op_;
  size_t input_count_;
  std::vector<weft_operand> operands_;
  std::vector<int64_t> counts_;
};

KernelPtr BoundOp::prepare(const Custom& op) const { return std::make_unique<CustomKernel>(op); }

CustomOps::Rule rule_for(std::shared_ptr<const Registration> op) {
  return [op = std::move(op)](std::vector<HostAttribute> attributes) -> ReplayFn {
    return [bound = std::make_shared<const BoundOp>(op, std::move(attributes))](
               Builder& b, std::span<const Value> inputs, std::span<Value> outputs) {
      bound->set_types(inputs, outputs);
      ops::custom(b, bound, inputs, outputs);
    };
  };
}

}  // namespace

void weft_custom_op_init(weft_custom_op* op, size_t struct_size) {
  init_options(op, struct_size, {});
}

weft_error* weft_context_register_op(weft_context* context, const weft_custom_op* op) {
  return guard([&] {
    require_part("custom");
    const char* caller = "context_register_op";
    Context& target = *require(caller, "context", context).context;
    const weft_custom_op given =
        read_options(caller, &require(caller, "op", op), weft_custom_op_init);
    const std::string_view domain = given.domain != nullptr ? given.domain : "";
    const std::string_view name = &require(caller, "name", given.name);
    if (name.empty()) invalid(caller, ": name is empty");
    if (given.compute == nullptr) invalid(caller, ": compute is NULL");
    const auto entry = std::make_shared<Registration>();
    entry->name = domain.empty() || domain == "ai.onnx" ? cat(name) : cat(domain, ".", name);
    entry->shape = given.shape;
    entry->compute = given.compute;
    entry->user_data = given.user_data;
    if (!target.custom_ops().add(entry->name, rule_for(entry))) {
      invalid(caller, ": ", Quoted{entry->name}, " is registered already");
    }
    entry->release = given.release;
  });
}

const void* weft_op_attribute(const weft_op_call* call, const char* name, weft_attribute_type type,
                              size_t* count) {
  if (count != nullptr) *count = 0;
  if (call == nullptr || name == nullptr) return nullptr;
  for (const weft_attribute& attribute : std::span(call->attributes, call->attribute_count)) {
    if (attribute.type != type || std::strcmp(attribute.name, name) != 0) continue;
    if (count != nullptr) *count = attribute.count;
    return attribute.values;
  }
  return nullptr;
}
