// What weft bench repeats, as a careful caller would: a model's run, or a decoder's generation.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>
#include <weft/weft.hpp>

namespace weft::cli {

struct RunTime {
  double first_ms = 0;  // the run, or the prompt
  double steps_ms = 0;  // all new tokens
};

class Workload {
 public:
  virtual ~Workload() = default;
  // Calls `observe`, if it is set, after each of the session's runs that a profile should show.
  virtual RunTime run(const std::function<void()>& observe) = 0;
};

struct Decoding {
  size_t token_input = 0;
  int new_tokens = 0;
};

// With `decoding`, the session's cache is tied. A run then empties that, takes the inputs as the
// prompt, and goes on one token at a time.
std::unique_ptr<Workload> make_workload(const Context& context, const Model& model,
                                        Session& session, const std::vector<Tensor>& inputs,
                                        const std::optional<Decoding>& decoding);

}  // namespace weft::cli
