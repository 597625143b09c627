// Eight threads share one model, run it at more shapes than it stays ready for, and cancel one
// another's sessions. Each result must have the bits that an unshared model gave for that input.
#pragma once

#include <atomic>
#include <cstdint>
#include <random>
#include <vector>
#include <weft/weft.hpp>

namespace weft_bench {

class Soak {
 public:
  struct Counts {
    int64_t runs = 0;           // that gave a result, which was checked
    int64_t cancellations = 0;  // runs that ended as cancelled
    int64_t compilations = 0;
  };

  // It takes the options' log callback for itself. `shapes` must be above 16.
  Soak(weft_context_options options, int shapes);

  // Goes on for that many more attempts. Throws at a wrong result or an unexpected error.
  void run(int64_t attempts);

  Counts counts() const { return {runs_, cancellations_, compilations_}; }
  const weft::Context& context() const { return context_; }

 private:
  struct Example {
    weft::Tensor input;
    weft::Shape output_shape;
    std::vector<float> output;
  };

  void serve(size_t thread);
  void attempt(size_t thread);
  weft::Tensor run_example(size_t thread, const Example& example);

  std::atomic<int64_t> runs_ = 0;
  std::atomic<int64_t> cancellations_ = 0;
  std::atomic<int64_t> compilations_ = 0;
  std::atomic<int64_t> attempts_left_ = 0;
  weft::Context context_;
  weft::Model model_;
  std::vector<Example> examples_;
  std::vector<weft::Session> sessions_;  // by thread
  std::vector<std::mt19937> randoms_;    // by thread
};

}  // namespace weft_bench
