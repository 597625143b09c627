// Ops by their ONNX names. A call is imported as a model of one node.
#include "capi/model.h"
#include "capi/scope.h"
#include "src/onnx/import/import.h"
#include "src/runtime/literal.h"

using namespace weft;
using namespace weft::capi;

namespace {

HostAttribute to_attribute(const char* op, const weft_attribute& given, const Engine& host) {
  HostAttribute result{&require(op, "an attribute's name", given.name)};
  const std::string what = cat(op, ": the attribute ", Quoted{result.name});
  const auto values = [&]<class T>(const T* /*type*/) {
    return require_array(what.c_str(), "values", static_cast<const T*>(given.values), given.count);
  };
  result.type = to_enum<AttributeType>(what.c_str(), "type", given.type, WEFT_ATTRIBUTE_FLOAT,
                                       WEFT_ATTRIBUTE_STRINGS);
  if (result.type == AttributeType::kGraph) invalid(what, " cannot be a graph");
  if (result.type < AttributeType::kGraph && given.count != 1) {
    invalid(what, " has a type of one value, but a count of ", given.count);
  }
  if (result.type == AttributeType::kTensor) {
    const weft_operand& array = values(static_cast<const weft_operand*>(nullptr))[0];
    if (array.rank < 0) invalid(what, ": rank is ", array.rank);
    const TensorDesc desc =
        to_desc(what.c_str(), array.dtype, array.shape, static_cast<size_t>(array.rank));
    result.tensor = make_tensor(what.c_str(), host, desc, array.data, desc.bytes());
  } else if (result.type == AttributeType::kFloat || result.type == AttributeType::kFloats) {
    const std::span floats = values(result.floats.data());
    result.floats = {floats.begin(), floats.end()};
  } else if (result.type == AttributeType::kInt || result.type == AttributeType::kInts) {
    const std::span ints = values(result.ints.data());
    result.ints = {ints.begin(), ints.end()};
  } else {
    for (const char* text : values(static_cast<const char* const*>(nullptr))) {
      result.strings.emplace_back(&require(what.c_str(), "a string", text));
    }
  }
  return result;
}

}  // namespace

int weft_call(weft_scope* scope, const char* op, weft_tensor* const* inputs, size_t input_count,
              const weft_attribute* attributes, size_t attribute_count, weft_tensor** outputs,
              size_t output_count) {
  return outputs_in_scope(scope, outputs, output_count, [&] {
    const char* caller = "call";
    Context& context = *scope->context;
    onnx::OpCall call{.op = &require(caller, "op", op), .output_count = output_count};
    std::vector<weft_tensor*> given;
    std::vector<Argument> arguments;
    for (weft_tensor* input : require_array(caller, "inputs", inputs, input_count)) {
      call.has_input.push_back(input != nullptr);
      if (input == nullptr) continue;
      given.push_back(input);
      arguments.push_back({"an input", input});
    }
    for (const auto& attribute : require_array(caller, "attributes", attributes, attribute_count)) {
      call.attributes.push_back(to_attribute(caller, attribute, context.engine().on_host()));
    }
    require_array(caller, "outputs", outputs, output_count);
    const bool any_symbolic = check_arguments(*scope, caller, arguments);
    Program program =
        onnx::import_call(std::move(call), {context.allocator(), &context.custom_ops()});
    if (any_symbolic) {
      const auto model =
          std::make_shared<Model>(scope->context, std::move(program), ModelOptions());
      return apply_model(caller, *scope, model, given.data(), given.size(), outputs, output_count);
    }
    std::vector<Value> values;
    for (const weft_tensor* input : given) values.push_back(input->value);
    values = scope->eager.call(program, values);
    for (size_t i = 0; i < output_count; ++i) {
      if (!values[i] || values[i].items) {
        fail(Code::kUnsupported, printable(op), ": output ", i, " is no tensor");
      }
      outputs[i] = add_result(*scope, scope->eager.detach(values[i]));
    }
  });
}
