#include "capi/roles.h"

#include "src/core/parts.h"
#include "src/runtime/decoder_ports.h"

namespace weft::capi {

Roles::Roles(const Model& model) : inputs(model.inputs().size()), outputs(model.outputs().size()) {
  if (!builds("attention")) return;
  const DecoderInputs named = find_decoder_inputs(model.inputs());
  if (!named.tokens) return;
  const auto pairs = find_cache_pairs(model.inputs(), model.outputs());
  bool grows = false;
  for (const auto& [output, input] : pairs) {
    const std::optional<CacheForm> form = cache_form_of(model.inputs()[input]);
    if (!form) return;
    grows |= !form->is_cross;
  }
  if (!grows) return;
  inputs[*named.tokens] = WEFT_ROLE_TOKENS;
  for (const auto& [output, input] : pairs) inputs[input] = outputs[output] = WEFT_ROLE_CACHE;
  for (const auto& input :
       {named.mask, named.position_ids, named.cache_position, named.use_cache_branch}) {
    if (input) inputs[*input] = WEFT_ROLE_SUPPLIED;
  }
}

}  // namespace weft::capi
