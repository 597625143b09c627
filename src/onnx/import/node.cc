#include "src/onnx/import/node.h"

#include <algorithm>

#include "src/onnx/import/rules.h"
#include "src/onnx/proto/model_proto.h"
#include "src/ops/memory_charge.h"
#include "src/ops/views.h"

namespace weft::onnx {
namespace {

const char* describe(AttributeType type) {
  static constexpr const char* kNames[] = {
      "of another type", "a float",          "an integer",         "a string",         "a tensor",
      "a graph",         "a list of floats", "a list of integers", "a list of strings"};
  return kNames[static_cast<size_t>(type)];
}

template <class T>
T first_or_zero(const std::vector<T>& values) {
  return values.empty() ? T() : values[0];
}

void require_one_element(const Value& value, const char* name) {
  if (value.count() != 1) invalid(name, " must hold one value, but is ", value.type());
}

}  // namespace

const AttributeProto* Node::take(std::string_view name, AttributeType type, bool is_required) {
  const auto found = std::ranges::find(attributes_, name, &BoundAttribute::name);
  if (found == attributes_.end()) {
    if (is_required) bad_model("the attribute ", Quoted{name}, " is missing");
    return nullptr;
  }
  if (found->value->type != type) {
    bad_model("the attribute ", Quoted{name}, " must be ", describe(type), ", but is ",
              describe(found->value->type));
  }
  found->is_consumed = true;
  return found->value;
}

bool Node::has(std::string_view name) const {
  return std::ranges::find(attributes_, name, &BoundAttribute::name) != attributes_.end();
}

void Node::ignore(std::string_view name) {
  for (BoundAttribute& attribute : attributes_) attribute.is_consumed |= attribute.name == name;
}

void Node::check_all_consumed() const {
  for (const BoundAttribute& attribute : attributes_) {
    if (attribute.is_consumed) continue;
    fail(Code::kUnsupported, "the attribute ", Quoted{attribute.name}, " is unknown or repeated");
  }
}

int64_t Node::integer(std::string_view name, std::optional<int64_t> fallback) {
  const AttributeProto* attribute = take(name, AttributeType::kInt, !fallback);
  return attribute != nullptr ? first_or_zero(attribute->ints) : *fallback;
}

int64_t Node::positive(std::string_view name, std::optional<int64_t> fallback) {
  const int64_t value = integer(name, fallback);
  if (value < 1) bad_model("the attribute ", Quoted{name}, " must be positive, but is ", value);
  return value;
}

bool Node::flag(std::string_view name, bool fallback) { return integer(name, fallback) != 0; }

float Node::real(std::string_view name, std::optional<float> fallback) {
  const AttributeProto* attribute = take(name, AttributeType::kFloat, !fallback);
  return attribute != nullptr ? first_or_zero(attribute->floats) : *fallback;
}

std::string Node::text(std::string_view name, const char* fallback) {
  const AttributeProto* attribute = take(name, AttributeType::kString, fallback == nullptr);
  return attribute != nullptr ? first_or_zero(attribute->strings) : fallback;
}

size_t Node::choice(std::string_view name, std::initializer_list<std::string_view> words) {
  if (!has(name)) return 0;
  const std::string word = text(name);
  const auto* found = std::ranges::find(words, word);
  if (found != words.end()) return static_cast<size_t>(found - words.begin());
  std::string known;
  for (const std::string_view each : words) known += cat(known.empty() ? "" : ", ", Quoted{each});
  bad_model("the attribute ", Quoted{name}, " is ", Quoted{word}, ", not one of ", known);
}

Subgraph Node::graph(std::string_view name) {
  const AttributeProto* attribute = take(name, AttributeType::kGraph, true);
  if (!attribute->graph) bad_model("the attribute ", Quoted{name}, " holds no graph");
  return surroundings_.import_subgraph(*attribute->graph, inputs_);
}

std::optional<int64_t> Node::optional_integer(std::string_view name) {
  return has(name) ? std::optional(integer(name)) : std::nullopt;
}

std::optional<float> Node::optional_real(std::string_view name) {
  return has(name) ? std::optional(real(name)) : std::nullopt;
}

std::optional<DType> Node::dtype(std::string_view name) {
  const int64_t data_type = integer(name, 0);
  return data_type != 0 ? std::optional(to_dtype(data_type)) : std::nullopt;
}

Ints Node::ints(std::string_view name) {
  const AttributeProto* attribute = take(name, AttributeType::kInts);
  return attribute != nullptr ? attribute->ints : Ints();
}

std::vector<float> Node::reals(std::string_view name) {
  const AttributeProto* attribute = take(name, AttributeType::kFloats);
  return attribute != nullptr ? attribute->floats : std::vector<float>();
}

std::vector<std::string> Node::texts(std::string_view name) {
  const AttributeProto* attribute = take(name, AttributeType::kStrings);
  return attribute != nullptr ? attribute->strings : std::vector<std::string>();
}

ConstantPtr Node::tensor(std::string_view name) {
  const AttributeProto* attribute = take(name, AttributeType::kTensor);
  if (attribute == nullptr) return nullptr;
  if (!attribute->tensor) bad_model("the attribute ", Quoted{name}, " holds no tensor");
  return surroundings_.tensors().constant(*attribute->tensor);
}

std::vector<double> Node::numbers(std::string_view name) {
  const auto found = std::ranges::find(attributes_, name, &BoundAttribute::name);
  const AttributeType type =
      found != attributes_.end() ? found->value->type : AttributeType::kOther;
  if (type == AttributeType::kTensor) {
    // A few bytes of a sparse one could stand for any number of values.
    const ConstantPtr stored = tensor(name);
    if (found->value->tensor->sparse)
      bad_model("the attribute ", Quoted{name}, " cannot be sparse");
    return to_doubles(values_of(*stored));
  }
  if (type == AttributeType::kInts) {
    const Ints values = ints(name);
    return {values.begin(), values.end()};
  }
  const std::vector<float> values = reals(name);
  return {values.begin(), values.end()};
}

std::vector<HostAttribute> Node::all_attributes() {
  std::vector<HostAttribute> all;
  for (auto& [name, value, is_consumed] : attributes_) {
    const AttributeType type = value->type;
    if (type == AttributeType::kOther || type == AttributeType::kGraph) {
      fail(Code::kUnsupported, "the attribute ", Quoted{name}, " is ", describe(type),
           ", which a custom op cannot take");
    }
    is_consumed = true;
    HostAttribute& added = all.emplace_back(
        HostAttribute{std::string(name), type, value->ints, value->floats, value->strings});
    // A file may leave out a zero.
    if (type == AttributeType::kInt) added.ints.resize(1);
    if (type == AttributeType::kFloat) added.floats.resize(1);
    if (type == AttributeType::kString) added.strings.resize(1);
    if (type != AttributeType::kTensor) continue;
    if (!value->tensor) bad_model("the attribute ", Quoted{name}, " holds no tensor");
    added.tensor = values_of(*surroundings_.tensors().constant(*value->tensor));
  }
  return all;
}

IntsArgument Node::ints_or_input(const char* name, size_t input) {
  if (!has(name)) return {name, std::nullopt, input};
  if (has_input(input)) bad_model(Quoted{name}, " is given both as an attribute and as an input");
  return {name, ints(name), input};
}

ConstantPtr Node::constant(DType dtype, const Dims& dims, const void* data) {
  return surroundings_.tensors().constant(dtype, dims, data);
}

void Node::mark_inputs(size_t first, Role role) {
  for (size_t i = first; i < inputs_.size(); ++i) surroundings_.mark(inputs_[i], role);
}

std::optional<Ints> IntsArgument::find(Builder& b, Inputs in) const {
  return in[input] ? host_ints(b, in[input], name) : attribute;
}

Ints IntsArgument::get(Builder& b, Inputs in) const {
  const Extents values = get_extents(b, in);
  return {values.begin(), values.end()};
}

std::optional<Extents> IntsArgument::find_extents(Builder& b, Inputs in) const {
  if (in[input]) return host_extents(b, in[input], name);
  if (!attribute) return std::nullopt;
  return Extents(attribute->begin(), attribute->end());
}

Extents IntsArgument::get_extents(Builder& b, Inputs in) const {
  std::optional<Extents> values = find_extents(b, in);
  if (!values) bad_model(Quoted{name}, " is missing");
  return *std::move(values);
}

Extents host_extents(Builder& b, const Value& value, const char* name) {
  if (is_float(require_tensor(value, name).dtype()))
    invalid(name, " must hold integers, but is ", value.type());
  return value.count() == 0 ? Extents() : b.extents(value);
}

Ints host_ints(Builder& b, const Value& value, const char* name) {
  const Extents values = host_extents(b, value, name);
  return {values.begin(), values.end()};
}

Extent host_extent(Builder& b, const Value& value, const char* name) {
  require_one_element(value, name);
  return is_float(value.dtype()) ? Extent(host_int(b, value, name)) : b.extents(value)[0];
}

int64_t host_int(Builder& b, const Value& value, const char* name) {
  require_one_element(value, name);
  const Tensor host = b.host(value);
  return load_as_int64(host.dtype(), host.data());
}

double host_real(Builder& b, const Value& value, const char* name) {
  require_one_element(value, name);
  const Tensor host = b.host(value);
  return load_as_double(host.dtype(), host.data());
}

Value one_number(Builder& b, const Value& x) { return x ? ops::reshape(b, x, {}) : x; }

Value bounded_broadcast(Builder& b, const Value& x, const Shape& dims) {
  constexpr int64_t kMinCheckedBytes = int64_t{1} << 20;
  // The check guards the size, which a mask over a changing length must not pay for.
  constexpr int64_t kMinCheckedChangingBytes = int64_t{1} << 32;
  Value result = ops::broadcast(b, x, dims);
  const Extent bytes = result.type().bytes();
  if (bytes >= (bytes.is_fixed() ? kMinCheckedBytes : kMinCheckedChangingBytes)) {
    ops::charge_memory(b, 1, bytes, cat(result.type()).c_str());
  }
  return result;
}

Shape to_shape(const Extents& extents, const char* name) {
  const Shape dims(extents);
  for (const Extent extent : dims) {
    if (extent < 0) invalid(name, " ", dims, " has a negative extent");
  }
  return dims;
}

}  // namespace weft::onnx
