// Greedy decoding of a language model as Optimum exports it, with its key-value cache tied.
//
//   decode MODEL THREADS COUNT LOGITS_FILE PROMPT_TOKEN...
//
// Runs the prompt, then COUNT tokens one at a time, and prints JSON as bench/peers/decode.py does.
// The file gets the last position's logits after the prompt and after the last token, as raw f32.
#include <algorithm>
#include <atomic>
#include <cstdio>
#include <fstream>
#include <numeric>
#include <span>
#include <string>
#include <string_view>
#include <vector>
#include <weft/weft.hpp>

#include "measure.h"

namespace {

class Decoder {
 public:
  Decoder(const weft::Context& context, const std::string& path)
      : context_(context), model_(weft::Model::load(context, path)), session_(model_) {
    constexpr std::string_view kPast = "past_key_values";
    for (size_t input = 0; input < model_.input_count(); ++input) {
      const weft_value_info past = model_.input_info(input);
      const std::string name = past.name;
      if (!name.starts_with(kPast)) continue;
      session_.tie(model_.find_output("present" + name.substr(kPast.size())), input,
                   weft::Tensor::create(context_, WEFT_F32, {1, past.shape[1], 0, past.shape[3]}));
    }
  }

  void restart() {
    session_.reset_state();
    length_ = 0;
  }

  // Appends the tokens, and gives the likeliest next one.
  int64_t feed(std::vector<int64_t> tokens) {
    const auto count = static_cast<int64_t>(tokens.size());
    std::vector<int64_t> positions(tokens.size());
    std::iota(positions.begin(), positions.end(), length_);
    length_ += count;
    std::vector<int64_t> mask(static_cast<size_t>(length_), 1);
    logits_.resize(tokens.size() * static_cast<size_t>(vocabulary_));

    const weft::Tensor input_ids = wrap(tokens, {1, count});
    const weft::Tensor position_ids = wrap(positions, {1, count});
    const weft::Tensor attention_mask = wrap(mask, {1, length_});
    const weft::Tensor logits = wrap(logits_, {1, count, vocabulary_});
    std::vector<weft_tensor*> inputs(model_.input_count());
    inputs[model_.find_input("input_ids")] = input_ids;
    inputs[model_.find_input("position_ids")] = position_ids;
    inputs[model_.find_input("attention_mask")] = attention_mask;
    std::vector<weft_tensor*> outputs(model_.output_count());
    outputs[model_.find_output("logits")] = logits;
    weft::check(weft_session_run_into(session_, inputs.data(), inputs.size(), outputs.data(),
                                      outputs.size()));
    const std::span<const float> last = last_logits();
    return std::ranges::max_element(last) - last.begin();
  }

  std::span<const float> last_logits() const {
    return std::span(logits_).last(static_cast<size_t>(vocabulary_));
  }

 private:
  template <class T>
  weft::Tensor wrap(std::vector<T>& values, const weft::Shape& shape) const {
    return weft::Tensor::wrap(context_, weft::dtype_of<T>(), shape, values.data(),
                              values.size() * sizeof(T));
  }

  weft::Context context_;
  weft::Model model_;
  weft::Session session_;
  int64_t vocabulary_ = model_.output_info(model_.find_output("logits")).shape[2];
  int64_t length_ = 0;
  std::vector<float> logits_;
};

void count_compilation(void* count, const char* message) {
  if (std::string_view(message).starts_with("compiled")) ++*static_cast<std::atomic<int>*>(count);
}

void append(std::ofstream& file, std::span<const float> values) {
  file.write(reinterpret_cast<const char*>(values.data()),
             static_cast<std::streamsize>(values.size_bytes()));
}

}  // namespace

int main(int argc, char** argv) {
  return weft_bench::exit_status("decode", [&] {
    if (argc < 6) {
      throw std::runtime_error("usage: decode MODEL THREADS COUNT LOGITS_FILE PROMPT_TOKEN...");
    }
    const int count = std::stoi(argv[3]);
    std::ofstream logits_file(argv[4], std::ios::binary);
    std::vector<int64_t> prompt;
    for (int i = 5; i < argc; ++i) prompt.push_back(std::stoll(argv[i]));

    std::atomic<int> compilations = 0;
    weft_context_options options = weft::context_options();
    options.threads = std::stoi(argv[2]);
    options.log = count_compilation;
    options.log_data = &compilations;
    Decoder decoder(weft::Context::create(options), argv[1]);
    const double warmup_ms = weft_bench::time_ms([&] { decoder.feed({decoder.feed(prompt)}); });
    decoder.restart();

    std::vector<int64_t> tokens;
    const double prompt_ms = weft_bench::time_ms([&] { tokens.push_back(decoder.feed(prompt)); });
    append(logits_file, decoder.last_logits());
    const double decode_ms = weft_bench::time_ms([&] {
      for (int i = 0; i < count; ++i) tokens.push_back(decoder.feed({tokens.back()}));
    });
    append(logits_file, decoder.last_logits());

    std::string listed;
    for (const int64_t token : tokens) listed += std::to_string(token) + ",";
    listed.pop_back();
    std::printf(R"({"version": "%s", "warmup_ms": %.3f, "prompt_ms": %.3f, "decode_ms": %.3f, )"
                R"("compilations": %d, "tokens": [%s]})"
                "\n",
                weft_version(), warmup_ms, prompt_ms, decode_ms, compilations.load(),
                listed.c_str());
  });
}
