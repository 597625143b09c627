// The value that a session carries from an output of one run to an input of the next.
//
// A run never writes the elements of `current`, so one that fails changes nothing. Its result goes
// to a spare tensor or, if it only adds rows, behind those of `current`.
#pragma once

#include <array>

#include "src/runtime/segment.h"

namespace weft {

class TiedState {
 public:
  TiedState(size_t output, size_t input, const Tensor& initial)
      : output_(output), input_(input), initial_(initial), current_(initial) {}

  size_t output() const { return output_; }
  size_t input() const { return input_; }
  const Tensor& current() const { return current_; }

  // Moves a state that grows to a buffer with free rows, unless it has some. True if it did.
  bool make_room(const Engine& engine);
  bool has_room(const Growth& growth) const {
    return growth.axis == axis_ && capacity_ > 0 && growth.extent <= capacity_;
  }

  // Where a run puts the next state. `growth` is null unless that extends the current one.
  const Tensor& aim(Device& device, const TensorDesc& desc, const Growth* growth);
  // For a run that has made it elsewhere.
  void aim_at(const Tensor& result);
  void commit();
  void reset();

 private:
  size_t output_;
  size_t input_;
  Tensor initial_;
  Tensor current_;
  int axis_ = -1;         // along which the last run extended it
  int64_t capacity_ = 0;  // rows of its buffer; 0 unless make_room gave it that
  std::array<Tensor, 2> spares_;
  Tensor next_;
  int next_axis_ = -1;
};

}  // namespace weft
