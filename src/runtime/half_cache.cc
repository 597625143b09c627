#include "src/runtime/half_cache.h"

#include <map>
#include <set>

#include "src/ops/elementwise.h"
#include "src/passes/narrow_caches.h"
#include "src/runtime/decoder_ports.h"

namespace weft {
namespace {

// The casts are part of the call, so that no split of the model comes between them and their use.
void widen_past_inputs(Call& call, const std::set<Slot>& pasts) {
  std::vector<size_t> places;
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    if (pasts.contains(call.inputs[i])) places.push_back(i);
  }
  if (places.empty()) return;
  call.origin = nullptr;
  call.replay = [places, replay = std::move(call.replay)](Builder& b, std::span<const Value> inputs,
                                                          std::span<Value> outputs) {
    std::vector widened(inputs.begin(), inputs.end());
    for (const size_t i : places) widened[i] = ops::widen(b, inputs[i]);
    replay(b, widened, outputs);
  };
}

void store_present(Builder& b, std::span<const Value> inputs, std::span<Value> outputs) {
  require_tensor_output({.name = "present"}, inputs[0]);
  outputs[0] = store_in_half_cache(b, ops::cast(b, inputs[0], DType::kF32));
}

}  // namespace

Program with_half_cache(Program program) {
  const auto pairs = find_cache_pairs(program.inputs, program.outputs);
  if (pairs.empty()) {
    invalid("half_cache: the model has no output 'present...' with an input 'past...' to match");
  }
  std::set<Slot> pasts;
  std::multimap<Slot, Call> stores;  // by the slot that each reads
  for (const auto& [output, input] : pairs) {
    Port& past = program.inputs[input];
    Port& present = program.outputs[output];
    if (past.dtype != DType::kF32) continue;
    past.dtype = present.dtype = DType::kF16;
    pasts.insert(past.slot);
    const Slot stored = program.new_slot();
    stores.emplace(present.slot, Call{"half_cache", store_present, {present.slot}, {stored}});
    present.slot = stored;
  }
  for (const Port& port : program.outputs) {
    if (pasts.contains(port.slot))
      invalid("half_cache: the output ", Quoted{port.name}, " is a past input");
  }
  // Each store follows the call that makes its operand, for the same reason as above.
  std::vector<Call> calls;
  for (Call& call : program.calls) {
    widen_past_inputs(call, pasts);
    const std::vector<Slot> results = call.outputs;
    calls.push_back(std::move(call));
    for (const Slot slot : results) {
      while (auto store = stores.extract(slot)) calls.push_back(std::move(store.mapped()));
    }
  }
  for (auto& [slot, store] : stores) calls.push_back(std::move(store));
  program.calls = std::move(calls);
  return program;
}

}  // namespace weft
