// A language model whose choices can be worked out by hand.
#pragma once

#include <numeric>

#include "tests/onnx/onnx_writer.h"

namespace weft_test {

inline constexpr int64_t kTinyVocabulary = 16;

// The token that it puts after these.
inline int64_t tiny_choice(const Ints& tokens, int64_t encoded = 0) {
  const int64_t last_position = std::ssize(tokens) - 1;
  return std::accumulate(tokens.begin(), tokens.end(), last_position + encoded) % kTinyVocabulary;
}

// (input_ids, position_ids, the cache, perhaps encoder_hidden_states) -> (logits, the cache), for a
// batch of 1. The cache holds the tokens, and the encoder's states are one i64.
inline std::string tiny_decoder(bool has_encoder = false) {
  Data table(WEFT_F32, {kTinyVocabulary, kTinyVocabulary});
  for (int64_t id = 0; id < kTinyVocabulary; ++id) table.set(id * (kTinyVocabulary + 1), 1);
  Graph graph;
  graph.input("input_ids", WEFT_I64, Shape{1, -1})
      .input("position_ids", WEFT_I64, Shape{1, -1})
      .input("past_key_values.0.key", WEFT_F32, Shape{1, 1, -1, 1});
  if (has_encoder) {
    graph.input("encoder_hidden_states", WEFT_I64, Shape{1});
  } else {
    graph.constant("encoder_hidden_states", i64({0}));
  }
  return graph.constant("table", table)
      .constant("one", scalar(WEFT_I64, 1))
      .constant("size", scalar(WEFT_I64, kTinyVocabulary))
      .constant("new_axes", i64({1, 3}))
      .node("Cast", {"input_ids"}, {"reals"}, {{"to", element_type_of(WEFT_F32)}})
      .node("Unsqueeze", {"reals", "new_axes"}, {"rows"})
      .node("Concat", {"past_key_values.0.key", "rows"}, {"present.0.key"}, {{"axis", 2}})
      .node("ReduceSum", {"past_key_values.0.key"}, {"cached"}, {{"keepdims", 0}})
      .node("Cast", {"cached"}, {"earlier"}, {{"to", element_type_of(WEFT_I64)}})
      .node("CumSum", {"input_ids", "one"}, {"running"})
      .node("Add", {"running", "earlier"}, {"sums"})
      .node("Add", {"position_ids", "encoder_hidden_states"}, {"shifts"})
      .node("Add", {"sums", "shifts"}, {"total"})
      .node("Mod", {"total", "size"}, {"choice"})
      .node("Gather", {"table", "choice"}, {"logits"})
      .output("logits", WEFT_F32, Shape{1, -1, kTinyVocabulary})
      .output("present.0.key", WEFT_F32, Shape{1, 1, -1, 1})
      .model();
}

}  // namespace weft_test
