// An eager builder for the samples of a batch. It holds each sample's kernels back, and then gives
// the device the first kernel of every sample at once, then every second one, and so on. The device
// can so spread the work by size, or bind many samples to one launch.
#pragma once

#include <vector>

#include "src/exec/eager.h"

namespace weft {

// Its results hold their values only after `flush`.
class BatchLauncher final : public EagerBuilder {
 public:
  using EagerBuilder::EagerBuilder;

  // The calls that follow may run beside those made so far, and must not use their results.
  void start_sample();
  void flush();

  // Copies into a tensor on the device that no other sample writes to.
  void copy_into(const Tensor& source, const Tensor& target);
  Tensor host(const Value& value) override;

 protected:
  void launch(const Primitive& op, std::span<const Tensor> inputs,
              std::span<const Tensor> outputs) override;

 private:
  // One kernel for each of several samples. A kernel's inputs and then its outputs follow those of
  // the one before it in the three lists of operands.
  struct Stage {
    struct Call {
      Primitive op;
      size_t input_count;
      size_t output_count;
    };
    std::vector<Call> calls;
    std::vector<TensorDesc> descs;
    std::vector<Binding> bindings;
    std::vector<BufferPtr> buffers;
  };

  void run(const Stage& stage) const;

  std::vector<Stage> stages_;
  size_t next_stage_ = 0;
  int64_t held_bytes_ = 0;
  int64_t held_calls_ = 0;
};

}  // namespace weft
