// The C++ wrapper's models and sessions.
#ifndef WEFT_CPP_MODEL_HPP_
#define WEFT_CPP_MODEL_HPP_

#include "tensor.hpp"

namespace weft {
inline namespace v1 {
namespace detail {

// Calls weft_model_run or weft_session_run, and takes over the outputs.
template <class Function, class Runner>
std::vector<Tensor> run(Function function, Runner* runner, const std::vector<Tensor>& inputs,
                        size_t output_count) {
  std::vector<weft_tensor*> owned(output_count);
  std::vector<Tensor> outputs(output_count);
  check(function(runner, pointers(inputs).data(), inputs.size(), owned.data(), owned.size()));
  for (size_t i = 0; i < output_count; ++i) outputs[i] = Tensor::adopt(owned[i]);
  return outputs;
}

}  // namespace detail

class Model : public Handle<Model, weft_model, weft_model_retain, weft_model_release> {
 public:
  static Model load(const Context& context, const std::string& path,
                    const weft_model_options& options = model_options()) {
    Model model;
    check(weft_model_load(context, path.c_str(), &options, model.put()));
    return model;
  }
  static Model load_memory(const Context& context, const void* data, size_t bytes,
                           const weft_model_options& options = model_options()) {
    Model model;
    check(weft_model_load_memory(context, data, bytes, &options, model.put()));
    return model;
  }
  // Without a copy. `owner` is kept for as long as the bytes are needed.
  static Model load_borrowed(const Context& context, const void* data, size_t bytes,
                             std::shared_ptr<const void> owner = nullptr,
                             const weft_model_options& options = model_options()) {
    using Owner = std::shared_ptr<const void>;
    auto kept = std::make_unique<Owner>(std::move(owner));
    const auto release = [](void* held) {
      std::default_delete<Owner>()(static_cast<Owner*>(held));
    };
    Model model;
    check(
        weft_model_load_borrowed(context, data, bytes, release, kept.get(), &options, model.put()));
    static_cast<void>(kept.release());  // NOLINT(bugprone-unused-return-value)
    return model;
  }
  // `names` is empty, or has one entry for each output.
  static Model compile(const Scope& scope, const std::vector<Tensor>& outputs,
                       const std::vector<const char*>& names = {},
                       const weft_model_options& options = model_options()) {
    if (!names.empty() && names.size() != outputs.size()) {
      detail::invalid("model_compile: " + std::to_string(names.size()) + " names for " +
                      std::to_string(outputs.size()) + " outputs");
    }
    Model model;
    check(weft_model_compile(scope, detail::pointers(outputs).data(),
                             names.empty() ? nullptr : names.data(), outputs.size(), &options,
                             model.put()));
    return model;
  }

  size_t input_count() const { return weft_model_input_count(get()); }
  size_t output_count() const { return weft_model_output_count(get()); }
  weft_value_info input_info(size_t index) const {
    return detail::query<weft_value_info>(weft_model_input_info, get(), index);
  }
  weft_value_info output_info(size_t index) const {
    return detail::query<weft_value_info>(weft_model_output_info, get(), index);
  }
  // The weights and other values inside a loaded model.
  std::vector<weft_value_info> values() const {
    std::vector<weft_value_info> infos(weft_model_value_count(get()));
    for (size_t i = 0; i < infos.size(); ++i) {
      infos[i] = detail::query<weft_value_info>(weft_model_value_info, get(), i);
    }
    return infos;
  }
  size_t find_input(const std::string& name) const {
    size_t index = 0;
    check(weft_model_find_input(get(), name.c_str(), &index));
    return index;
  }
  size_t find_output(const std::string& name) const {
    size_t index = 0;
    check(weft_model_find_output(get(), name.c_str(), &index));
    return index;
  }

  std::vector<Tensor> run(const std::vector<Tensor>& inputs) const {
    return detail::run(weft_model_run, get(), inputs, output_count());
  }
  // The model as one op of the scope.
  std::vector<Tensor> apply(Scope& scope, const std::vector<Tensor>& inputs) const {
    std::vector<weft_tensor*> borrowed(output_count());
    weft_model_apply(scope, get(), detail::pointers(inputs).data(), inputs.size(), borrowed.data(),
                     borrowed.size());
    check(weft_scope_error(scope));
    std::vector<Tensor> outputs(borrowed.size());
    for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = scope.keep(borrowed[i]);
    return outputs;
  }
};

class Session : public Handle<Session, weft_session, weft_session_retain, weft_session_release> {
 public:
  Session() = default;
  explicit Session(const Model& model) : output_count_(model.output_count()) {
    check(weft_session_create(model, put()));
  }
  // Take over or share a C session of `model`.
  static Session adopt(weft_session* pointer, const Model& model) noexcept {
    Session session = Handle::adopt(pointer);
    session.output_count_ = model.output_count();
    return session;
  }
  static Session retain(weft_session* pointer, const Model& model) noexcept {
    return adopt(weft_session_retain(pointer), model);
  }

  // In each of these, a tied input is an empty Tensor.
  void prepare(const std::vector<Tensor>& inputs) {
    check(weft_session_prepare(get(), detail::pointers(inputs).data(), inputs.size()));
  }
  std::vector<Tensor> run(const std::vector<Tensor>& inputs) {
    return detail::run(weft_session_run, get(), inputs, output_count_);
  }
  std::vector<Tensor> run_selected(const std::vector<Tensor>& inputs,
                                   const std::vector<size_t>& output_indices) {
    const auto selected = [&](weft_session* session, weft_tensor* const* given, size_t input_count,
                              weft_tensor** outputs, size_t count) {
      return weft_session_run_selected(session, given, input_count, output_indices.data(), outputs,
                                       count);
    };
    return detail::run(selected, get(), inputs, output_indices.size());
  }
  // Takes braces, so that the call itself allocates nothing: run_into({x, nullptr}, {y, nullptr}).
  void run_into(std::initializer_list<weft_tensor*> inputs,
                std::initializer_list<weft_tensor*> outputs) {
    check(weft_session_run_into(get(), inputs.begin(), inputs.size(), outputs.begin(),
                                outputs.size()));
  }
  // The same for lists that the caller keeps.
  void run_into(const std::vector<weft_tensor*>& inputs, const std::vector<weft_tensor*>& outputs) {
    check(
        weft_session_run_into(get(), inputs.data(), inputs.size(), outputs.data(), outputs.size()));
  }

  void set_cancelled(bool cancelled) { weft_session_set_cancelled(get(), cancelled ? 1 : 0); }
  void tie(size_t output_index, size_t input_index, const Tensor& initial) {
    check(weft_session_tie(get(), output_index, input_index, initial));
  }
  void reset_state() { check(weft_session_reset_state(get())); }

  // For a language model's decoder.
  void tie_cache() { check(weft_session_tie_cache(get())); }
  void reserve(const std::vector<Tensor>& inputs, int64_t length) {
    check(weft_session_reserve(get(), detail::pointers(inputs).data(), inputs.size(), length));
  }
  int64_t cache_length() const {
    int64_t length = 0;
    check(weft_session_cache_length(get(), &length));
    return length;
  }
  void truncate_cache(int64_t length) { check(weft_session_truncate_cache(get(), length)); }
  void copy_state_from(const Session& source) { check(weft_session_copy_state(get(), source)); }

  weft_session_info info() const {
    return detail::query<weft_session_info>(weft_session_get_info, get());
  }
  weft_value_info output_info(size_t index) const {
    return detail::query<weft_value_info>(weft_session_output_info, get(), index);
  }
  weft_step_info step_info(size_t index) const {
    return detail::query<weft_step_info>(weft_session_step_info, get(), index);
  }
  std::string describe(weft_describe_format format = WEFT_DESCRIBE_TEXT) const {
    weft_string* text = nullptr;
    check(weft_session_describe(get(), format, &text));
    return take_string(text);
  }
  void set_profiling(bool enabled) { weft_session_set_profiling(get(), enabled ? 1 : 0); }

 private:
  size_t output_count_ = 0;
};

}  // namespace v1
}  // namespace weft

#endif  // WEFT_CPP_MODEL_HPP_
