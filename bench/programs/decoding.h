// Greedy decoding, timed in the same way for weft and for llama.cpp. bench/peers/decode.py does it
// for ONNX Runtime. The arguments are NAME=VALUE:
//
//   model, threads   the file, and the thread count
//   prompt           tokens, with commas between them
//   count            how many steps of one token follow the prompt
//   seconds          repeat the prompt and the steps for this long; by default they run once
//   forced           tokens to feed in place of those that the model chooses
//   logits           a file for the last position's logits of the prompt and each step, as raw f32
//   encoded          a file with the output of the model's encoder, as raw f32
//
// Each program adds its own. The result is one line of JSON.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <fstream>
#include <map>
#include <optional>
#include <span>
#include <sstream>
#include <string>
#include <vector>

#include "measure.h"
#include "resident_memory.h"

namespace weft_bench {

using Tokens = std::span<const int64_t>;

class DecodingJob {
 public:
  explicit DecodingJob(std::span<char* const> arguments) {
    for (const std::string argument : arguments) {
      const size_t split = argument.find('=');
      if (split == std::string::npos) throw std::runtime_error(argument + " is not NAME=VALUE");
      values_[argument.substr(0, split)] = argument.substr(split + 1);
    }
    for (const std::string name : {"model", "threads", "prompt", "count"}) {
      if (text(name).empty()) throw std::runtime_error("there is no " + name + "=VALUE");
    }
  }

  std::string text(const std::string& name) const {
    return values_.contains(name) ? values_.at(name) : "";
  }
  double real(const std::string& name) const { return std::stod("0" + text(name)); }
  int integer(const std::string& name) const { return std::stoi("0" + text(name)); }
  std::vector<int64_t> tokens(const std::string& name) const {
    std::vector<int64_t> list;
    std::istringstream items(text(name));
    for (std::string item; std::getline(items, item, ',');) list.push_back(std::stoll(item));
    return list;
  }
  // Of the cache, after the last step.
  int length() const { return static_cast<int>(tokens("prompt").size()) + integer("count"); }

 private:
  std::map<std::string, std::string> values_;
};

inline int64_t likeliest(std::span<const float> logits) {
  return std::ranges::max_element(logits) - logits.begin();
}

// The prompt and the steps, once.
struct DecodingPass {
  template <class Decoder>
  DecodingPass(Decoder& decoder, const DecodingJob& job) {
    std::ofstream file(job.text("logits"), std::ios::binary);
    const auto step_ms = [&](Tokens fed) {
      std::span<const float> logits;
      const double ms = time_ms([&] {
        logits = decoder.feed(fed);
        chosen.push_back(likeliest(logits));
      });
      file.write(reinterpret_cast<const char*>(logits.data()),
                 static_cast<std::streamsize>(logits.size_bytes()));
      return ms;
    };
    const std::vector<int64_t> forced = job.tokens("forced");
    const auto count = static_cast<size_t>(job.integer("count"));
    decoder.restart();
    prompt_ms = step_ms(job.tokens("prompt"));
    for (size_t i = 0; i < count; ++i) {
      const int64_t token = forced.empty() ? chosen.back() : forced.at(i);
      decode_ms += step_ms({&token, 1});
    }
  }

  double prompt_ms = 0;
  double decode_ms = 0;
  std::vector<int64_t> chosen;
};

// A Decoder is made of the job. feed(tokens) appends them and gives the last one's logits;
// reserve() readies it for the steps; restart() empties its cache; buffer_bytes() is the memory
// that it holds as the runtime's caller; and describe() gives its own fields of the JSON.
template <class Decoder>
void time_decoding(const DecodingJob& job) {
  constexpr size_t kMostWarmupTokens = 128;
  const std::vector<int64_t> prompt = job.tokens("prompt");
  const long long bytes_before = resident_bytes();
  std::optional<Decoder> loaded;
  int64_t token = 0;
  const double first_token_ms = time_ms([&] {
    const Tokens start = Tokens(prompt).first(std::min(prompt.size(), kMostWarmupTokens));
    token = likeliest(loaded.emplace(job).feed(start));
  });
  Decoder& decoder = loaded.value();
  decoder.reserve();
  decoder.feed({&token, 1});

  std::vector<double> prompt_ms;
  std::vector<double> decode_ms;
  std::string listed;
  for (double spent_ms = 0; spent_ms <= 1000 * job.real("seconds");) {
    const DecodingPass pass(decoder, job);
    prompt_ms.push_back(pass.prompt_ms);
    decode_ms.push_back(pass.decode_ms);
    spent_ms += pass.prompt_ms + pass.decode_ms;
    listed.clear();
    for (const int64_t chosen : pass.chosen) listed += std::to_string(chosen) + ",";
  }
  listed.pop_back();
  std::printf(R"({%s, "first_token_ms": %.3f, "prompt_ms": %.3f, "decode_ms": %.3f, )"
              R"("added_rss_bytes": %lld, "tokens": [%s]})"
              "\n",
              decoder.describe().c_str(), first_token_ms, median(prompt_ms), median(decode_ms),
              peak_resident_bytes() - bytes_before - static_cast<long long>(decoder.buffer_bytes()),
              listed.c_str());
}

}  // namespace weft_bench
