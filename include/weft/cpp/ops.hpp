// The C++ wrapper's ops by name, and ops of your own.
#ifndef WEFT_CPP_OPS_HPP_
#define WEFT_CPP_OPS_HPP_

#include <functional>
#include <type_traits>

#include "tensor.hpp"

namespace weft {
inline namespace v1 {

// An op's attribute, which owns its values: {"axis", -1}, {"mode", "edge"}, {"pads", Shape{1, 1}}.
class Attribute {
 public:
  template <class Number, std::enable_if_t<std::is_arithmetic_v<Number>, int> = 0>
  Attribute(std::string name, Number value)
      : name_(std::move(name)),
        type_(std::is_integral_v<Number> ? WEFT_ATTRIBUTE_INT : WEFT_ATTRIBUTE_FLOAT) {
    if constexpr (std::is_integral_v<Number>) {
      keep(std::vector<int64_t>{static_cast<int64_t>(value)});
    } else {
      keep(std::vector<float>{static_cast<float>(value)});
    }
  }
  Attribute(std::string name, std::vector<int64_t> values)
      : name_(std::move(name)), type_(WEFT_ATTRIBUTE_INTS) {
    keep(std::move(values));
  }
  Attribute(std::string name, std::vector<float> values)
      : name_(std::move(name)), type_(WEFT_ATTRIBUTE_FLOATS) {
    keep(std::move(values));
  }
  Attribute(std::string name, std::vector<std::string> values)
      : name_(std::move(name)),
        type_(WEFT_ATTRIBUTE_STRINGS),
        texts_(std::make_shared<const std::vector<std::string>>(std::move(values))) {
    std::vector<const char*> pointers;
    for (const std::string& text : *texts_) pointers.push_back(text.c_str());
    keep(std::move(pointers));
  }
  Attribute(std::string name, const std::string& value)
      : Attribute(std::move(name), std::vector<std::string>{value}) {
    type_ = WEFT_ATTRIBUTE_STRING;
  }
  // It borrows the array's data.
  Attribute(std::string name, const weft_operand& array)
      : name_(std::move(name)), type_(WEFT_ATTRIBUTE_TENSOR) {
    keep(std::vector<weft_operand>{array});
  }

  // Valid as long as this object.
  weft_attribute get() const { return {name_.c_str(), type_, count_, values_.get()}; }

 private:
  template <class T>
  void keep(std::vector<T> values) {
    const auto kept = std::make_shared<const std::vector<T>>(std::move(values));
    count_ = static_cast<uint32_t>(kept->size());
    values_ = {kept, static_cast<const void*>(kept->data())};
  }

  std::string name_;
  weft_attribute_type type_;
  uint32_t count_ = 0;
  std::shared_ptr<const void> values_;
  std::shared_ptr<const std::vector<std::string>> texts_;
};

// Runs or records an op as weft_call does. An input that is left out is an empty Tensor.
inline std::vector<Tensor> call(Scope& scope, const std::string& op,
                                const std::vector<Tensor>& inputs,
                                const std::vector<Attribute>& attributes = {},
                                size_t output_count = 1) {
  std::vector<weft_attribute> listed(attributes.size());
  for (size_t i = 0; i < listed.size(); ++i) listed[i] = attributes[i].get();
  std::vector<weft_tensor*> borrowed(output_count);
  weft_call(scope, op.c_str(), detail::pointers(inputs).data(), inputs.size(), listed.data(),
            listed.size(), borrowed.data(), borrowed.size());
  check(weft_scope_error(scope));
  std::vector<Tensor> outputs(output_count);
  for (size_t i = 0; i < output_count; ++i) outputs[i] = scope.keep(borrowed[i]);
  return outputs;
}

// A callback of weft_custom_op. What it throws becomes the error of the call or the run.
using OpFunction = std::function<void(weft_op_call& call)>;

namespace detail {

struct OpFunctions {
  OpFunction compute;
  OpFunction shape;
};

template <OpFunction OpFunctions::* kFunction>
weft_status call_back(void* functions, weft_op_call* call) noexcept {
  const auto report = [&](weft_status code, const char* text) {
    for (size_t i = 0; i + 1 < sizeof call->message && text[i] != '\0'; ++i) {
      call->message[i] = text[i];
    }
    return code;
  };
  try {
    (static_cast<OpFunctions*>(functions)->*kFunction)(*call);
    return WEFT_OK;
  } catch (const Error& error) {
    return report(error.code() != WEFT_OK ? error.code() : WEFT_ERROR_INTERNAL, error.what());
  } catch (const std::exception& error) {
    return report(WEFT_ERROR_INVALID_ARGUMENT, error.what());
  } catch (...) {
    return report(WEFT_ERROR_INTERNAL, "an exception of unknown type");
  }
}

}  // namespace detail

// Without `shape`, each output is like the first input.
inline void register_op(const Context& context, const std::string& domain, const std::string& name,
                        OpFunction compute, OpFunction shape = {}) {
  using Functions = detail::OpFunctions;
  auto functions = std::make_unique<Functions>(Functions{std::move(compute), std::move(shape)});
  weft_custom_op op = detail::defaults(weft_custom_op_init);
  op.domain = domain.c_str();
  op.name = name.c_str();
  if (functions->compute) op.compute = detail::call_back<&Functions::compute>;
  if (functions->shape) op.shape = detail::call_back<&Functions::shape>;
  op.user_data = functions.get();
  op.release = [](void* data) { std::default_delete<Functions>()(static_cast<Functions*>(data)); };
  check(weft_context_register_op(context, &op));
  static_cast<void>(functions.release());  // NOLINT(bugprone-unused-return-value)
}

}  // namespace v1
}  // namespace weft

#endif  // WEFT_CPP_OPS_HPP_
