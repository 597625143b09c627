#include "workload.h"

#include "host_array.h"
#include "progress.h"

namespace weft::cli {
namespace {

// Repeats one call of a session. The first gives new outputs, and the others write over them.
class RepeatedRun {
 public:
  RepeatedRun(Context context, Session& session, std::vector<Tensor> inputs,
              std::vector<size_t> wanted, size_t output_count, bool keeps_shapes)
      : context_(std::move(context)),
        session_(session),
        inputs_(std::move(inputs)),
        wanted_(std::move(wanted)),
        keeps_shapes_(keeps_shapes),
        input_list_(inputs_.begin(), inputs_.end()),
        output_list_(output_count) {}

  const std::vector<Tensor>& inputs() const { return inputs_; }

  double run_ms() {
    const Stopwatch stopwatch;
    if (reuses_outputs_) {
      session_.run_into(input_list_, output_list_);
      return stopwatch.elapsed_ms();
    }
    outputs_ = session_.run_selected(inputs_, wanted_);
    const double elapsed_ms = stopwatch.elapsed_ms();
    reuses_outputs_ = keeps_shapes_ && session_.info().allocates == 0;
    for (size_t i = 0; reuses_outputs_ && i < wanted_.size(); ++i) {
      outputs_[i] = to_tensor(context_, to_array(outputs_[i]));
      output_list_[wanted_[i]] = outputs_[i];
    }
    return elapsed_ms;
  }

 private:
  Context context_;
  Session& session_;
  std::vector<Tensor> inputs_;
  std::vector<size_t> wanted_;
  bool keeps_shapes_;
  bool reuses_outputs_ = false;
  std::vector<Tensor> outputs_;
  std::vector<weft_tensor*> input_list_;
  std::vector<weft_tensor*> output_list_;
};

class PlainRuns : public Workload {
 public:
  explicit PlainRuns(RepeatedRun call) : call_(std::move(call)) {}

  RunTime run(const std::function<void()>& observe) override {
    const RunTime time{call_.run_ms()};
    if (observe) observe();
    return time;
  }

 private:
  RepeatedRun call_;
};

class Generations : public Workload {
 public:
  Generations(Session& session, RepeatedRun prompt, RepeatedRun step, int new_tokens)
      : session_(session),
        prompt_(std::move(prompt)),
        step_(std::move(step)),
        new_tokens_(new_tokens) {}

  RunTime run(const std::function<void()>& observe) override {
    session_.reset_state();
    RunTime time{prompt_.run_ms()};
    if (new_tokens_ == 0 && observe) observe();
    if (new_tokens_ > 0 && !is_reserved_) {
      session_.reserve(step_.inputs(), session_.cache_length() + new_tokens_);
      is_reserved_ = true;
    }
    for (int token = 0; token < new_tokens_; ++token) {
      time.steps_ms += step_.run_ms();
      if (observe) observe();
    }
    return time;
  }

 private:
  Session& session_;
  RepeatedRun prompt_;
  RepeatedRun step_;
  int new_tokens_;
  bool is_reserved_ = false;
};

// Which token a step takes does not change its time, so each takes the prompt's first.
Tensor first_token(const Context& context, const Tensor& tokens) {
  HostOps ops;
  const int32_t axis = 1;
  const int64_t start = 0;
  const int64_t stop = 1;
  weft_tensor* const all = ops.constant(to_array(tokens));
  return to_tensor(context,
                   ops.read(weft_slice(ops.scope(), all, &axis, &start, &stop, nullptr, 1)));
}

}  // namespace

std::unique_ptr<Workload> make_workload(const Context& context, const Model& model,
                                        Session& session, const std::vector<Tensor>& inputs,
                                        const std::optional<Decoding>& decoding) {
  std::vector<size_t> wanted;
  for (size_t i = 0; i < model.output_count(); ++i) {
    if (!decoding || model.output_info(i).role != WEFT_ROLE_CACHE) wanted.push_back(i);
  }
  RepeatedRun first(context, session, inputs, wanted, model.output_count(), true);
  if (!decoding) return std::make_unique<PlainRuns>(std::move(first));

  std::vector<Tensor> step_inputs = inputs;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (model.input_info(i).role == WEFT_ROLE_SUPPLIED) step_inputs[i] = {};
  }
  step_inputs[decoding->token_input] = first_token(context, inputs[decoding->token_input]);
  // An output beside the logits, such as attention's weights, may grow with each step.
  RepeatedRun step(context, session, step_inputs, wanted, model.output_count(), wanted.size() == 1);
  return std::make_unique<Generations>(session, std::move(first), std::move(step),
                                       decoding->new_tokens);
}

}  // namespace weft::cli
