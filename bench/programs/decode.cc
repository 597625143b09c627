// weft's side of decoding.h. Its own arguments are device and cache_folder, and the model options
// precision, half_cache and last_logits_only, as numbers.
#include <atomic>
#include <filesystem>
#include <string_view>
#include <weft/weft.hpp>

#include "decoding.h"

namespace {

using weft_bench::DecodingJob;
using weft_bench::Tokens;

void count_compilation(void* count, const char* message) {
  if (std::string_view(message).starts_with("compiled")) ++*static_cast<std::atomic<int>*>(count);
}

std::vector<float> read_floats(const std::string& path) {
  std::vector<float> values(std::filesystem::file_size(path) / sizeof(float));
  std::ifstream(path, std::ios::binary)
      .read(reinterpret_cast<char*>(values.data()),
            static_cast<std::streamsize>(values.size() * sizeof(float)));
  return values;
}

class Decoder {
 public:
  explicit Decoder(const DecodingJob& job)
      : length_(job.length()), is_last_only_(job.integer("last_logits_only") != 0) {
    weft_context_options context_options = weft::context_options();
    context_options.threads = job.integer("threads");
    const std::string device = job.text("device");
    const std::string cache_folder = job.text("cache_folder");
    if (!device.empty()) context_options.device = device.c_str();
    if (!cache_folder.empty()) context_options.cache_folder = cache_folder.c_str();
    context_options.log = count_compilation;
    context_options.log_data = &compilations_;
    context_ = weft::Context::create(context_options);

    weft_model_options options = weft::model_options();
    options.precision = job.integer("precision");
    options.half_cache = job.integer("half_cache");
    options.last_logits_only = job.integer("last_logits_only");
    model_ = weft::Model::load(context_, job.text("model"), options);
    session_ = weft::Session(model_);
    session_.tie_cache();

    inputs_.resize(model_.input_count());
    outputs_.resize(model_.output_count());
    tokens_input_ = model_.find_input("input_ids");
    logits_output_ = model_.find_output("logits");
    vocabulary_ = model_.output_info(logits_output_).shape[2];
    if (!job.text("encoded").empty()) attend_to(read_floats(job.text("encoded")));
  }

  std::span<const float> feed(Tokens tokens) {
    place(tokens);
    weft::check(weft_session_run_into(session_, inputs_.data(), inputs_.size(), outputs_.data(),
                                      outputs_.size()));
    return std::span(logits_).first(logits_count_).last(static_cast<size_t>(vocabulary_));
  }

  void reserve() {
    const int64_t token = 0;
    place({&token, 1});
    weft::check(weft_session_reserve(session_, inputs_.data(), inputs_.size(), length_));
  }

  void restart() { session_.reset_state(); }
  size_t buffer_bytes() const { return logits_.size() * sizeof(float); }
  std::string describe() const {
    return R"("version": ")" + std::string(weft_version()) + R"(", "compilations": )" +
           std::to_string(compilations_.load()) + R"(, "launches": )" +
           std::to_string(session_.info().launch_count);
  }

 private:
  template <class T>
  weft::Tensor wrap(std::vector<T>& values, const weft::Shape& shape) const {
    return weft::Tensor::wrap(context_, weft::dtype_of<T>(), shape, values.data(),
                              values.size() * sizeof(T));
  }

  void attend_to(std::vector<float> encoded) {
    const size_t states = model_.find_input("encoder_hidden_states");
    const int64_t width = model_.input_info(states).shape[2];
    const int64_t length = std::ssize(encoded) / width;
    encoded_ = std::move(encoded);
    inputs_[states] = encoded_tensor_ = wrap(encoded_, {1, length, width});
    mask_.assign(static_cast<size_t>(length), 1);
    for (size_t input = 0; input < inputs_.size(); ++input) {
      if (std::string_view(model_.input_info(input).name) != "encoder_attention_mask") continue;
      inputs_[input] = mask_tensor_ = wrap(mask_, {1, length});
    }
  }

  // The tensors change only when the count of tokens does.
  void place(Tokens tokens) {
    const bool is_new_count = tokens.size() != tokens_.size();
    tokens_.assign(tokens.begin(), tokens.end());
    if (!is_new_count) return;
    const int64_t rows = is_last_only_ ? 1 : std::ssize(tokens);
    logits_count_ = static_cast<size_t>(rows * vocabulary_);
    logits_.resize(std::max(logits_.size(), logits_count_));
    inputs_[tokens_input_] = tokens_tensor_ = wrap(tokens_, {1, std::ssize(tokens)});
    outputs_[logits_output_] = logits_tensor_ = wrap(logits_, {1, rows, vocabulary_});
  }

  int64_t length_;
  bool is_last_only_;
  std::atomic<int> compilations_ = 0;
  weft::Context context_;
  weft::Model model_;
  weft::Session session_;
  size_t tokens_input_ = 0;
  size_t logits_output_ = 0;
  int64_t vocabulary_ = 0;
  size_t logits_count_ = 0;
  std::vector<int64_t> tokens_;
  std::vector<int64_t> mask_;
  std::vector<float> encoded_;
  std::vector<float> logits_;
  weft::Tensor tokens_tensor_;
  weft::Tensor mask_tensor_;
  weft::Tensor encoded_tensor_;
  weft::Tensor logits_tensor_;
  std::vector<weft_tensor*> inputs_;  // null where weft supplies the value
  std::vector<weft_tensor*> outputs_;
};

}  // namespace

int main(int argc, char** argv) {
  return weft_bench::exit_status(
      "decode", [&] { weft_bench::time_decoding<Decoder>(DecodingJob({argv + 1, argv + argc})); });
}
