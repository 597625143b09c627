// All of a session's tied state, and what a decoder's caller can do with its cache.
#pragma once

#include "src/core/parts.h"
#include "src/runtime/model.h"
#include "src/runtime/supplied_inputs.h"
#include "src/runtime/tied_state.h"

namespace weft {

class SessionState {
 public:
  explicit SessionState(const Model& model)
      : model_(model),
        is_input_tied_(model.inputs().size()),
        tie_of_output_(model.outputs().size(), -1) {}

  void tie(size_t output, size_t input, const Tensor& initial);
  // Ties the pairs that are not tied yet.
  void tie_cache();
  void reset();
  // Fails, naming `op`, unless the cache is tied.
  const SuppliedInputs& require_cache(const char* op) const;
  // 0 without a cache.
  int64_t cache_length() const;
  void truncate_cache(int64_t length);
  void copy_from(const SessionState& source);

  std::span<TiedState> ties() { return builds("state") ? ties_ : std::span<TiedState>(); }
  bool is_tied(size_t input) const {
    return input < is_input_tied_.size() && is_input_tied_[input];
  }
  // Null unless the output is tied.
  TiedState* tie_of(size_t output) {
    const bool is_tied =
        builds("state") && output < tie_of_output_.size() && tie_of_output_[output] >= 0;
    return is_tied ? &ties_[tie_of_output_[output]] : nullptr;
  }
  // Fills in the inputs that are tied or supplied.
  void complete(const Engine& engine, std::span<const Tensor*> inputs);
  // As MakeRoom.
  std::optional<int64_t> make_room(const Engine& engine, const Growth& growth, int64_t rows);

 private:
  void add(TiedState tie);

  const Model& model_;
  std::vector<TiedState> ties_;
  std::vector<bool> is_input_tied_;
  std::vector<int> tie_of_output_;          // -1 where there is none
  std::optional<SuppliedInputs> supplied_;  // once the cache is tied
};

}  // namespace weft
