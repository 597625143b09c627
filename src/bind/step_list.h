// Collects an executable's steps, and the blocks of storage that they use. A block lives from the
// step that writes it to the last one that reads any view of it.
#pragma once

#include <map>
#include <vector>

#include "src/exec/executable.h"
#include "src/exec/weight_cache.h"

namespace weft {

// Either a strided view of a block, or a constant that is not stored yet and so can still take any
// dense layout.
struct Operand {
  TensorDesc desc;
  int block = -1;
  int64_t offset_bytes = 0;
  const Constant* constant = nullptr;
  int writer = -1;  // the step that wrote it, if it is one part of a concatenation
};

class StepList {
 public:
  StepList(const Engine& engine, WeightCache& weights) : engine_(engine), weights_(weights) {}

  int next_step() const { return static_cast<int>(result_.steps.size()); }

  void reserve(size_t steps, size_t blocks);
  Operand add_input(size_t index, const TensorDesc& desc);
  // For the next step to write.
  Operand add_temporary(const TensorDesc& desc);
  // Puts a constant on the device, in the layout that it has by now.
  void store(Operand& operand);

  // `role` is as for prepare_kernel.
  Step& add_step(const Primitive& op, std::string_view role, std::string_view label,
                 std::span<Operand> inputs, std::span<const Operand> outputs);

  // True if the operand is the whole of a temporary, in row-major order.
  bool fills_temporary(const Operand& operand) const;
  // Has the steps write such a temporary straight to the caller's tensor.
  void move_to_output(const Operand& operand, size_t index);

  // Places the temporaries.
  Executable finish(std::vector<TensorDesc> outputs);

 private:
  int add_block(Location home, int64_t bytes = 0);
  Location use(int block, int64_t offset_bytes);
  void note_sources(Step& step, const Operand& input) const;

  const Engine& engine_;
  WeightCache& weights_;
  Executable result_;
  std::vector<Location> homes_;            // by block
  std::vector<Temporary> lifetimes_;       // by block; 0 bytes outside the arena
  std::vector<std::vector<int>> writers_;  // by block: the steps that wrote to it
  std::map<const Buffer*, int> constant_blocks_;
  std::vector<int> saved_blocks_;  // scratch from which a run can be undone, even once it is over
  // Of the step that is being added.
  std::vector<TensorDesc> descs_;
  std::vector<const Constant*> constants_;
};

}  // namespace weft
