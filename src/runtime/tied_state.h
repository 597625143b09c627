// The value that a session carries from an output of one run to an input of the next.
//
// A run's result goes to a spare tensor or, if it only adds or replaces rows, into the room: a
// buffer of the state's own, whose first rows are `current`. So a run that fails changes nothing,
// once it has put back the rows that it replaced.
#pragma once

#include <array>

#include "src/exec/engine.h"
#include "src/runtime/decoder_ports.h"

namespace weft {

class TiedState {
 public:
  TiedState(size_t output, size_t input, const Tensor& initial, std::optional<CacheForm> cache = {})
      : output_(output), input_(input), cache_(cache), initial_(initial), current_(initial) {}

  size_t output() const { return output_; }
  size_t input() const { return input_; }
  // Set for a part of a decoder's cache.
  const std::optional<CacheForm>& cache() const { return cache_; }
  const Tensor& current() const { return current_; }

  // Moves the state into a room where it can grow to `rows`, unless it is in one, and gives the
  // capacity.
  int64_t make_room(const Engine& engine, int axis, int64_t rows);
  // Would `assign` copy the value? On an accelerator that could fail, so it is left to make_room.
  bool moves_to_room(const Tensor& value) const {
    return value.count() > 0 && value.buffer->on_host() && fits(value.desc);
  }

  // Where a run puts the next state.
  const Tensor& aim(Device& device, const TensorDesc& desc, bool is_in_place);
  // For a run that has made it elsewhere.
  void aim_at(const Tensor& result) { next_ = result; }
  void commit();
  // Copies a value into the room, or else keeps it. It cannot fail.
  void assign(const Tensor& value);
  void reset() { assign(initial_); }

  // ---- For a cache ----

  // An empty one takes the batch size of the run.
  void start(int64_t batch);
  void truncate(int64_t rows);
  // Gives it a room for this shape, which `current` may be left outside.
  void reserve(Device& device, const TensorDesc& desc);
  // Takes the room's first rows for the state, whatever they hold; all of them for a cross cache.
  void pretend(int64_t rows);

 private:
  // Does the room hold a state of this dtype and shape?
  bool fits(const TensorDesc& desc) const;
  void make_new_room(Device& device, const TensorDesc& desc, int axis, int64_t capacity);
  Tensor in_room(const Dims& dims) const;

  size_t output_;
  size_t input_;
  std::optional<CacheForm> cache_;
  Tensor initial_;
  Tensor current_;
  Tensor room_;   // row-major
  int axis_ = 0;  // along which the room may be longer than the state
  std::array<Tensor, 2> spares_;
  Tensor next_;
};

}  // namespace weft
