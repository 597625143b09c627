#include "src/runtime/decoder_ports.h"

#include <algorithm>
#include <map>

namespace weft {
namespace {

bool mentions(std::string_view name, std::string_view word) {
  return name.find(word) != std::string_view::npos;
}

std::optional<size_t> first_named(std::span<const Port> ports,
                                  std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    const auto found = std::ranges::find(ports, name, &Port::name);
    if (found != ports.end()) return static_cast<size_t>(found - ports.begin());
  }
  return std::nullopt;
}

// The dynamic axis whose name says so; or else the last but one; or else the last that is dynamic.
int axis_of_positions(const Port& past) {
  const Dims& dims = *past.dims;
  int found = -1;
  for (int axis = 1; axis < dims.size(); ++axis) {
    if (dims[axis] >= 0) continue;
    if (!past.dim_names.empty() && mentions(past.dim_names[axis], "seq")) return axis;
    if (found < 0 || found != dims.size() - 2) found = axis;
  }
  return found;
}

}  // namespace

DecoderInputs find_decoder_inputs(std::span<const Port> inputs) {
  const bool holds_encoder = first_named(inputs, {"decoder_input_ids"}).has_value();
  return {first_named(inputs, {"decoder_input_ids", "input_ids", "inputs_embeds"}),
          holds_encoder ? first_named(inputs, {"decoder_attention_mask"})
                        : first_named(inputs, {"decoder_attention_mask", "attention_mask"}),
          first_named(inputs, {"position_ids"}), first_named(inputs, {"cache_position"}),
          first_named(inputs, {"use_cache_branch"})};
}

std::vector<std::pair<size_t, size_t>> find_cache_pairs(std::span<const Port> inputs,
                                                        std::span<const Port> outputs) {
  constexpr std::string_view kPresent = "present";
  std::map<std::string_view, size_t> indices;
  for (size_t input = 0; input < inputs.size(); ++input) indices[inputs[input].name] = input;
  std::vector<std::pair<size_t, size_t>> pairs;
  for (size_t output = 0; output < outputs.size(); ++output) {
    const std::string& name = outputs[output].name;
    if (!name.starts_with(kPresent)) continue;
    for (const char* past : {"past_key_values", "past"}) {
      const auto found = indices.find(past + name.substr(kPresent.size()));
      if (found == indices.end()) continue;
      pairs.emplace_back(output, found->second);
      indices.erase(found);
      break;
    }
  }
  return pairs;
}

std::optional<CacheForm> cache_form_of(const Port& past) {
  if (!past.dtype || !past.dims) return std::nullopt;
  CacheForm form{axis_of_positions(past)};
  if (form.axis < 0) return std::nullopt;
  // Keys and values may be stacked on an axis before the batch.
  const int batch_axis = past.dims->size() == 5 && (*past.dims)[0] == 2 ? 1 : 0;
  if (batch_axis != form.axis && (*past.dims)[batch_axis] < 0) form.batch_axis = batch_axis;
  form.is_cross = mentions(past.name, "encoder") || mentions(past.name, "cross");
  return form;
}

}  // namespace weft
