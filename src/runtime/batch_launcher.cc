#include "src/runtime/batch_launcher.h"

#include <utility>

namespace weft {
namespace {

// Beyond these the samples so far are run, so that a large batch does not hold every sample's
// intermediate tensors at once.
constexpr int64_t kMaxHeldBytes = 16 << 20;
constexpr int64_t kMaxHeldCalls = 256;

}  // namespace

void BatchLauncher::start_sample() {
  if (held_bytes_ >= kMaxHeldBytes || held_calls_ >= kMaxHeldCalls) flush();
  next_stage_ = 0;
}

void BatchLauncher::flush() {
  for (Stage& stage : stages_) {
    if (!stage.calls.empty()) run(stage);
    stage.calls.clear();
    stage.descs.clear();
    stage.bindings.clear();
    stage.buffers.clear();
  }
  next_stage_ = 0;
  held_bytes_ = 0;
  held_calls_ = 0;
}

void BatchLauncher::run(const Stage& stage) const {
  std::vector<BatchItem> items;
  items.reserve(stage.calls.size());
  std::span<const TensorDesc> descs = stage.descs;
  std::span<const Binding> bindings = stage.bindings;
  for (const auto& [op, inputs, outputs] : stage.calls) {
    items.push_back({{op, descs.first(inputs), descs.subspan(inputs, outputs)},
                     bindings.first(inputs),
                     bindings.subspan(inputs, outputs)});
    descs = descs.subspan(inputs + outputs);
    bindings = bindings.subspan(inputs + outputs);
  }
  engine().device.run_batch(items, engine().queue);
}

void BatchLauncher::copy_into(const Tensor& source, const Tensor& target) {
  if (target.count() == 0) return;
  const Tensor near = to_device(engine(), source);
  launch(relayout_copy(near.desc, target.desc), {&near, 1}, {&target, 1});
}

Tensor BatchLauncher::host(const Value& value) {
  flush();
  return EagerBuilder::host(value);
}

void BatchLauncher::launch(const Primitive& op, std::span<const Tensor> inputs,
                           std::span<const Tensor> outputs) {
  if (next_stage_ == stages_.size()) stages_.emplace_back();
  Stage& stage = stages_[next_stage_++];
  stage.calls.push_back({op, inputs.size(), outputs.size()});
  for (const std::span<const Tensor> operands : {inputs, outputs}) {
    for (const Tensor& operand : operands) {
      stage.descs.push_back(operand.desc);
      stage.bindings.push_back(binding_of(operand));
      stage.buffers.push_back(operand.buffer);
    }
  }
  held_bytes_ += outputs[0].desc.bytes();
  ++held_calls_;
}

}  // namespace weft
