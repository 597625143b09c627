#include "src/runtime/session.h"

#include "src/core/parts.h"

#include <algorithm>
#include <numeric>

#include "src/core/error.h"

namespace weft {
namespace {

constexpr int kLossesBeforeTurn = 2;
constexpr int kRunsBetweenTrims = 32;

Engine session_engine(const Engine& shared, Queue& queue, const std::atomic<bool>& cancelled) {
  return {shared.device, queue, shared.host, shared.host_queue, nullptr, &cancelled};
}

// The host's tensors on which a device works in place during one run.
class SharedMemory {
 public:
  explicit SharedMemory(const Engine& engine) : device_(engine.device) {}

  // False if the tensor has to be copied. No two buffers may lie over the same bytes.
  bool bind(const Tensor& tensor, bool is_written, Binding& binding) {
    const ByteRange range = byte_range(tensor.desc);
    std::byte* const first = tensor.data() + range.first;
    for (const auto& [start, other] : buffers_) {
      if (first < start + other->bytes() && start < first + range.count) return false;
    }
    BufferPtr buffer = device_.share(first, range.count, is_written);
    if (!buffer) return false;
    binding = {buffers_.emplace_back(first, std::move(buffer)).second.get(), -range.first};
    return true;
  }

 private:
  Device& device_;
  std::vector<std::pair<std::byte*, BufferPtr>> buffers_;
};

}  // namespace

Session::Lease::Lease(Session& session) : session_(session) {
  const VariableUses& uses = session.model_.variables();
  if (builds("scopes") && !uses.read.empty())
    read_at_ = uses.set->read(uses.read, session.variable_values_);
}

Session::Lease::~Lease() {
  for (Tensor& value : session_.variable_values_) value.buffer = nullptr;
  for (auto& [input, view] : session_.scalar_views_) view.buffer = nullptr;
}

Session::Session(Model& model)
    : model_(model),
      program_(model.program()),
      queue_(model.context()->engine().device.create_queue()),
      runner_(session_engine(model.context()->engine(), *queue_, cancelled_), model.segments()),
      all_outputs_(model.outputs().size()),
      state_(model),
      variable_values_(model.variables().read.size()),
      variable_updates_(model.variables().assigned.size()),
      inputs_(program_.inputs.size()),
      targets_(program_.outputs.size()),
      overlaps_(inputs_.size() + targets_.size()),
      prologues_(runner_, model.segments()),
      staging_(inputs_.size() + targets_.size()) {
  for (size_t i = 0; i < model.inputs().size(); ++i) {
    if (stands_for_scalar(program_.inputs[i], {1})) scalar_views_.emplace_back(i, Tensor());
  }
  for (const Port& port : program_.inputs)
    input_slots_.emplace_back(port.slot, input_slots_.size());
  std::ranges::sort(input_slots_);
  std::iota(all_outputs_.begin(), all_outputs_.end(), 0);
}

void Session::gather_inputs(Arguments inputs) {
  auto next = std::ranges::copy(inputs, inputs_.begin()).out;
  for (const Tensor& value : variable_values_) *next++ = &value;
  // Eager calls that make the inputs are on another queue.
  model_.context()->engine().queue.finish();
  state_.complete(runner_.engine(), inputs_);
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (inputs_[i] == nullptr) invalid("input ", Quoted{program_.inputs[i].name}, " is NULL");
  }
  for (auto& [input, view] : scalar_views_) {
    const Tensor& given = *inputs_[input];
    if (!stands_for_scalar(program_.inputs[input], given.dims())) continue;
    view = {TensorDesc::row_major(given.dtype(), {}), given.buffer, given.offset_bytes};
    inputs_[input] = &view;
  }
}

void Session::target_variables() {
  size_t output = model_.outputs().size();
  for (Tensor& update : variable_updates_) {
    // Someone may still hold the value that the last commit swapped out.
    if (update.buffer.use_count() != 1) {
      update = allocate_tensor(runner_.engine().device, output_descs_[output]);
    }
    // Dropping a reference synchronises with those who dropped theirs, so their reads come before
    // this run's writes. A fence would do, but ThreadSanitizer does not see fences.
    BufferPtr(update.buffer).reset();
    targets_[output++] = &update;
  }
}

// Does the work again whenever a variable that it assigns has changed meanwhile.
void Session::run_and_commit(Arguments inputs, FunctionRef<void()> work) {
  const VariableUses& uses = model_.variables();
  trim_now_and_then();
  std::optional<VariableSet::Turn> turn;
  for (int losses = 0;; ++losses) {
    if (builds("scopes") && losses == kLossesBeforeTurn) turn.emplace(*uses.set);
    const Lease lease(*this);
    gather_inputs(inputs);
    try {
      finish_after(work);
      if (!builds("scopes") || uses.assigned.empty()) break;
      if (uses.set->commit(uses.assigned, variable_updates_, lease.read_at(), turn)) break;
    } catch (...) {
      runner_.undo_overwrites();
      throw;
    }
    runner_.undo_overwrites();
  }
  runner_.keep_overwrites();
  for (TiedState& tie : state_.ties()) tie.commit();
}

// Gives back what larger runs have left behind, here and among the allocator's spare blocks.
void Session::trim_now_and_then() {
  if (++runs_since_trim_ < kRunsBetweenTrims) return;
  runs_since_trim_ = 0;
  const int64_t recent_bytes = std::exchange(recent_tensor_bytes_, 0);
  bool has_shrunk = is_far_too_much(earlier_tensor_bytes_, recent_bytes);
  has_shrunk |= runner_.trim();
  for (WorkingBuffer& staging : staging_) has_shrunk |= staging.trim();
  earlier_tensor_bytes_ = has_shrunk ? recent_bytes : std::max(earlier_tensor_bytes_, recent_bytes);
  if (has_shrunk) model_.context()->allocator()->trim();
}

std::vector<Tensor> Session::run_split() {
  const std::vector<Value> values =
      runner_.run(program_, std::move(slots_), std::move(first_stage_));
  std::vector<Tensor> outputs;
  output_descs_.clear();
  for (size_t i = 0; i < values.size(); ++i) {
    require_tensor_output(program_.outputs[i], values[i]);
    output_descs_.push_back(outputs.emplace_back(runner_.detach(values[i], true)).desc);
  }
  has_outputs_ = true;
  const size_t visible = model_.outputs().size();
  std::ranges::move(std::span(outputs).subspan(visible), variable_updates_.begin());
  outputs.resize(visible);
  for (size_t i = 0; i < visible; ++i) targets_[i] = &outputs[i];
  for (TiedState& tie : state_.ties()) tie.aim_at(outputs[tie.output()]);
  return outputs;
}

// Where the device's kernels find a tensor: in place, or in a staging buffer that is not filled
// yet.
Binding Session::stage(const Tensor& tensor, WorkingBuffer& staging, bool pins) {
  if (runner_.engine().reaches(tensor)) return binding_of(tensor);
  const ByteRange range = byte_range(tensor.desc);
  staging.reserve(runner_.engine().device, range.count, pins);
  return {staging.buffer().get(), -range.first};
}

void Session::launch_whole() {
  const Engine& engine = runner_.engine();
  const std::span<Binding> inputs = std::span(bindings_).first(bindings_.size() - targets_.size());
  const std::span<Binding> outputs = std::span(bindings_).last(targets_.size());
  SharedMemory shared(engine);
  for (size_t i = 0; i < input_order_.size(); ++i) {
    const Tensor& input = *inputs_[input_order_[i]];
    if (!engine.reaches(input) && shared.bind(input, false, inputs[i])) continue;
    WorkingBuffer& staging = staging_[input_order_[i]];
    inputs[i] = stage(input, staging);
    if (!engine.reaches(input)) {
      copy_bytes(engine, input, {input.desc, staging.buffer(), inputs[i].offset_bytes});
    }
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!engine.reaches(*targets_[i]) && shared.bind(*targets_[i], true, outputs[i])) continue;
    outputs[i] = stage(*targets_[i], staging_[inputs_.size() + i]);
  }
  if (builds("attention") && whole_->stepping) prologues_.launch(inputs);
  runner_.launch_segment(whole_, inputs, outputs);
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Tensor& target = *targets_[i];
    if (engine.reaches(target)) continue;
    const BufferPtr& staged = staging_[inputs_.size() + i].buffer();
    if (outputs[i].buffer == staged.get()) {
      copy_bytes(engine, {target.desc, staged, 0}, target);
    } else {
      engine.queue.reclaim(*outputs[i].buffer);
    }
  }
}

// Nothing may still be queued when a run returns, even with an error: the caller's tensors may go.
void Session::finish_after(FunctionRef<void()> work) {
  try {
    runner_.engine().throw_if_cancelled();
    work();
    runner_.end_run();
  } catch (...) {
    runner_.end_run();
    try {
      queue_->finish();
    } catch (const Error&) {
      // The first error is the one to report.
    }
    throw;
  }
  queue_->finish();
}

void Session::target_ties() {
  const std::vector<Growth>& growths = whole_->growths;
  for (TiedState& tie : state_.ties()) {
    const auto growth = std::ranges::lower_bound(growths, tie.output(), {}, &Growth::output);
    const bool is_in_place =
        growth != growths.end() && growth->output == tie.output() && growth->is_in_place;
    targets_[tie.output()] =
        &tie.aim(runner_.engine().device, output_descs_[tie.output()], is_in_place);
  }
}

void Session::prepare(Arguments inputs) {
  const Lease lease(*this);
  gather_inputs(inputs);
  model_.context()->machine().pool.start();
  if (!select_segment()) return finish_after([&] { run_split(); });
  prepare_whole();
}

void Session::prepare_whole() {
  if (builds("attention") && whole_->stepping) prologues_.prepare();
  runner_.prepare(whole_);
  target_ties();
  target_variables();
  for (const size_t input : input_order_) stage(*inputs_[input], staging_[input], true);
}

std::vector<Tensor> Session::run(Arguments inputs, std::span<const size_t> wanted) {
  const Engine& engine = runner_.engine();
  std::vector<Tensor> outputs;
  run_and_commit(inputs, [&] {
    outputs.clear();
    std::vector<Tensor> fresh;
    if (select_segment()) {
      fresh.resize(all_outputs_.size());
      for (size_t i = 0; i < fresh.size(); ++i) {
        if (!state_.tie_of(i)) fresh[i] = allocate_tensor(engine.device, output_descs_[i]);
        targets_[i] = &fresh[i];
      }
      target_ties();
      target_variables();
      launch_whole();
    } else {
      fresh = run_split();
    }
    for (const size_t i : wanted) {
      // A split model's output may be one of its constants or inputs.
      const bool is_shared = state_.tie_of(i) != nullptr || fresh[i].buffer.use_count() > 1;
      const Tensor& value = state_.tie_of(i) != nullptr ? *targets_[i] : fresh[i];
      outputs.push_back(is_shared ? copy_as(engine, value, output_descs_[i]) : value);
    }
  });
  int64_t bytes = 0;
  for (const Tensor* input : inputs) bytes += input != nullptr ? input->buffer->bytes() : 0;
  for (const Tensor& output : outputs) bytes += output.buffer->bytes();
  recent_tensor_bytes_ = std::max(recent_tensor_bytes_, bytes);
  return outputs;
}

void Session::check_outputs(Arguments outputs) {
  const std::vector<TensorDesc>& descs = output_descs_;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Quoted name{program_.outputs[i].name};
    const Tensor* output = outputs[i];
    if (output == nullptr) {
      if (state_.tie_of(i)) continue;
      invalid("output ", name, " is NULL");
    }
    if (output->dtype() != descs[i].dtype || output->dims() != descs[i].dims) {
      invalid("output ", name, " is ", descs[i], ", but the tensor given for it is ", output->desc);
    }
    if (!output->desc.is_row_major()) invalid("the tensor for output ", name, " is not row-major");
  }
  if (const std::optional<size_t> index = overlaps_.find(inputs_, outputs)) {
    invalid("the tensor for output ", Quoted{program_.outputs[*index].name},
            " overlaps an input or another output");
  }
}

void Session::run_into(Arguments inputs, Arguments outputs) {
  std::vector<Tensor> fresh;
  run_and_commit(inputs, [&] {
    if (select_segment()) {
      check_outputs(outputs);
      std::ranges::copy(outputs, targets_.begin());
      target_ties();
      target_variables();
      launch_whole();
    } else {
      fresh = run_split();
      check_outputs(outputs);
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (outputs[i] == nullptr || outputs[i] == targets_[i]) continue;
      copy_tensor(runner_.engine(), *targets_[i], *outputs[i]);
    }
  });
}

void Session::tie(size_t output, size_t input, const Tensor& initial) {
  state_.tie(output, input, initial);
  is_static_ = false;
}

void Session::tie_cache() {
  state_.tie_cache();
  is_static_ = false;
}

int64_t Session::cache_length() const {
  state_.require_cache("cache_length");
  return state_.cache_length();
}

const std::vector<TensorDesc>& Session::output_descs() const {
  if (!has_outputs_) invalid("the session has not been prepared or run yet");
  return output_descs_;
}

}  // namespace weft
