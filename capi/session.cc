// Sessions.
#include <algorithm>

#include "capi/model.h"
#include "src/runtime/describe.h"

using namespace weft;
using namespace weft::capi;

namespace {

// A session that has been prepared or run.
const Session& described(const char* op, const weft_session* session) {
  const Session& target = require(op, "session", session).session;
  target.output_descs();
  return target;
}

}  // namespace

weft_error* weft_session_create(weft_model* model, weft_session** session) {
  return guard([&] {
    weft_session*& result = output("session_create", "session", session);
    result = make_handle<weft_session>(require("session_create", "model", model)).release();
  });
}

weft_session* weft_session_retain(weft_session* session) { return retain(session); }
void weft_session_release(weft_session* session) { release(session); }

weft_error* weft_session_prepare(weft_session* session, weft_tensor* const* inputs,
                                 size_t input_count) {
  return guard([&] {
    const char* op = "session_prepare";
    weft_session& target = require(op, "session", session);
    gather_inputs(op, *target.model, inputs, input_count, target.inputs);
    target.session.prepare(target.inputs);
  });
}

weft_error* weft_session_run(weft_session* session, weft_tensor* const* inputs, size_t input_count,
                             weft_tensor** outputs, size_t output_count) {
  return guard_outputs(outputs, output_count, [&] {
    const char* op = "session_run";
    weft_session& target = require(op, "session", session);
    check_output_count(op, *target.model, outputs, output_count);
    gather_inputs(op, *target.model, inputs, input_count, target.inputs);
    give_outputs(*target.model, {outputs, output_count},
                 [&] { return target.session.run(target.inputs); });
  });
}

weft_error* weft_session_run_selected(weft_session* session, weft_tensor* const* inputs,
                                      size_t input_count, const size_t* output_indices,
                                      weft_tensor** outputs, size_t output_count) {
  return guard_outputs(outputs, output_count, [&] {
    const char* op = "session_run_selected";
    weft_session& target = require(op, "session", session);
    const auto wanted = require_array(op, "output_indices", output_indices, output_count);
    require_array(op, "outputs", outputs, output_count);
    std::vector<bool> is_wanted(target.model->outputs().size());
    for (const size_t index : wanted) {
      port_at(op, target.model->outputs(), index);
      if (is_wanted[index]) invalid(op, ": output_indices holds ", index, " twice");
      is_wanted[index] = true;
    }
    gather_inputs(op, *target.model, inputs, input_count, target.inputs);
    give_outputs(*target.model, {outputs, output_count},
                 [&] { return target.session.run(target.inputs, wanted); });
  });
}

weft_error* weft_session_run_into(weft_session* session, weft_tensor* const* inputs,
                                  size_t input_count, weft_tensor* const* outputs,
                                  size_t output_count) {
  return guard([&] {
    const char* op = "session_run_into";
    weft_session& target = require(op, "session", session);
    check_output_count(op, *target.model, outputs, output_count);
    gather_inputs(op, *target.model, inputs, input_count, target.inputs);
    const Context* context = target.model->context().get();
    target.outputs.clear();
    for (const weft_tensor* tensor : std::span(outputs, output_count)) {
      target.outputs.push_back(tensor ? &writable_data_of(op, "an output", tensor, context)
                                      : nullptr);
    }
    target.session.run_into(target.inputs, target.outputs);
  });
}

void weft_session_set_cancelled(weft_session* session, int cancelled) {
  if (session != nullptr) session->session.set_cancelled(cancelled != 0);
}

weft_error* weft_session_tie(weft_session* session, size_t output_index, size_t input_index,
                             const weft_tensor* initial) {
  return guard([&] {
    require_part("state");
    const char* op = "session_tie";
    weft_session& target = require(op, "session", session);
    const Tensor& state = data_of(op, "initial", initial, target.model->context().get());
    target.session.tie(output_index, input_index, state);
  });
}

weft_error* weft_session_reset_state(weft_session* session) {
  return guard([&] { require("session_reset_state", "session", session).session.reset_state(); });
}

weft_error* weft_session_tie_cache(weft_session* session) {
  return guard([&] {
    require_part("attention");
    require("session_tie_cache", "session", session).session.tie_cache();
  });
}

weft_error* weft_session_reserve(weft_session* session, weft_tensor* const* inputs,
                                 size_t input_count, int64_t length) {
  return guard([&] {
    require_part("attention");
    const char* op = "session_reserve";
    weft_session& target = require(op, "session", session);
    gather_inputs(op, *target.model, inputs, input_count, target.inputs);
    target.session.reserve(target.inputs, length);
  });
}

weft_error* weft_session_cache_length(const weft_session* session, int64_t* length) {
  return guard([&] {
    const char* op = "session_cache_length";
    int64_t& result = require(op, "length", length);
    result = require(op, "session", session).session.cache_length();
  });
}

weft_error* weft_session_truncate_cache(weft_session* session, int64_t length) {
  return guard([&] {
    require_part("attention");
    require("session_truncate_cache", "session", session).session.truncate_cache(length);
  });
}

weft_error* weft_session_copy_state(weft_session* target, const weft_session* source) {
  return guard([&] {
    require_part("state");
    const char* op = "session_copy_state";
    Session& receiver = require(op, "target", target).session;
    receiver.copy_state_from(require(op, "source", source).session);
  });
}

weft_error* weft_session_get_info(const weft_session* session, weft_session_info* info) {
  return guard([&] {
    const char* op = "session_get_info";
    const Session& target = described(op, session);
    weft_session_info result{};
    result.allocates = target.allocates() ? 1 : 0;
    result.arena_bytes = static_cast<uint64_t>(arena_bytes(target.runner().segments()));
    result.weight_bytes = static_cast<uint64_t>(weight_bytes(target.runner().segments()));
    result.step_count = target.runner().step_count();
    result.launch_count = launch_count(target.runner().segments());
    write_info(op, info, result);
  });
}

weft_error* weft_session_output_info(const weft_session* session, size_t index,
                                     weft_value_info* info) {
  return guard([&] {
    const char* op = "session_output_info";
    const Session& target = described(op, session);
    const Port& port = port_at(op, session->model->outputs(), index);
    const TensorDesc& desc = target.output_descs()[index];
    weft_value_info result{};
    if (port.dims && port.dims->size() == desc.rank()) result = value_info(port);
    result.name = port.name.c_str();
    result.role = session->output_roles[index];
    result.dtype = static_cast<weft_dtype>(desc.dtype);
    result.rank = desc.rank();
    std::ranges::copy(desc.dims, result.shape);
    write_info(op, info, result);
  });
}

weft_error* weft_session_step_info(const weft_session* session, size_t index,
                                   weft_step_info* info) {
  return guard([&] {
    const char* op = "session_step_info";
    const Runner& runner = described(op, session).runner();
    if (index >= runner.step_count()) {
      invalid(op, ": index ", index, " is out of range for ", runner.step_count(), " steps");
    }
    const Step& step = runner.step_at(index);
    const PreparedKernel& prepared = *step.prepared;
    const StepTime time = runner.step_time(index);
    weft_step_info result{};
    result.is_conversion = step.is_conversion ? 1 : 0;
    result.flops = prepared.work->flops;
    result.bytes = static_cast<uint64_t>(prepared.work->bytes);
    result.start_ns = static_cast<uint64_t>(time.start_ns);
    result.duration_ns = static_cast<uint64_t>(time.duration_ns);
    result.kernel = prepared.name.c_str();
    result.label = step.label.data();
    result.device = prepared.kernel->is_fallback() ? "cpu" : session->device_id.c_str();
    result.description = prepared.work->types.c_str();
    write_info(op, info, result);
  });
}

weft_error* weft_session_describe(const weft_session* session, weft_describe_format format,
                                  weft_string** text) {
  return guard([&] {
    const char* op = "session_describe";
    weft_string*& result = output(op, "text", text);
    require_part("text");
    const std::vector<SegmentPtr>& segments = described(op, session).runner().segments();
    const bool as_dot = to_enum<weft_describe_format>(op, "format", format, WEFT_DESCRIBE_TEXT,
                                                      WEFT_DESCRIBE_DOT) == WEFT_DESCRIBE_DOT;
    result = make_handle<weft_string>(as_dot ? describe_as_dot(session->model->program(), segments)
                                             : describe_as_text(segments))
                 .release();
  });
}

void weft_session_set_profiling(weft_session* session, int enabled) {
  if (session != nullptr) session->session.set_profiling(enabled != 0);
}
