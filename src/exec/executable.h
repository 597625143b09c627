// A compiled graph: a flat list of prepared kernels over planned memory.
#pragma once

#include <string>
#include <vector>

#include "src/exec/engine.h"
#include "src/exec/prepared_kernel.h"
#include "src/exec/working_buffer.h"
#include "src/plan/memory_plan.h"

namespace weft {

// Where an operand's index 0 lies, in terms that hold for every run.
struct Location {
  enum class Space : uint8_t { kNowhere, kInput, kOutput, kArena, kConstant };
  Space space = Space::kNowhere;
  int32_t index = 0;
  int64_t offset_bytes = 0;
};

struct Step {
  std::shared_ptr<const PreparedKernel> prepared;
  std::vector<Location> operands;  // the inputs, the outputs, and last the scratch
  size_t input_count = 0;
  // For descriptions and profiles.
  std::string_view label;  // of the program's call; a NUL follows it
  bool is_conversion = false;
  std::vector<int> sources;  // the steps whose results it reads; input i is -1 - i
  bool overwrites = false;   // as its kernel says
  // Except in a profile, it runs in place of this step and the next few.
  Joint joint;
  // Under AddressSanitizer: the parts of the host's arenas that the step may touch.
  std::vector<Temporary> temporaries;
};

// Immutable, and shared between threads.
struct Executable {
  std::vector<Step> steps;
  std::vector<TensorDesc> outputs;  // row-major
  std::vector<int64_t> arena_bytes;
  std::vector<BufferPtr> constants;  // those that no kernel has packed
  size_t max_operands = 0;
  size_t overwriting_steps = 0;

  int64_t total_arena_bytes() const;
  size_t launches() const;
};

struct StepTime {
  int64_t start_ns = 0;
  int64_t duration_ns = 0;
};

// One caller's working memory.
class Workspace {
 public:
  explicit Workspace(const Engine& engine) : engine_(engine) {}

  // These two do as WorkingBuffer's, for every arena.
  void reserve(const Executable& executable, bool pins = false);
  bool trim();
  // Launches every step, without waiting for the queue. Allocates nothing after `reserve`. If
  // `times` has an entry per step, it waits after each step and adds up its duration there.
  void run(const Executable& executable, std::span<const Binding> inputs,
           std::span<const Binding> outputs, std::span<StepTime> times = {});
  // One of these follows a run whose steps may have overwritten parts of its inputs.
  void undo_overwrites();
  void keep_overwrites() { overwritten_.clear(); }

 private:
  struct Overwrite {
    const Step* step;
    Binding output;
    Binding scratch;
  };

  Engine engine_;
  std::vector<WorkingBuffer> arenas_;
  std::vector<Binding> bindings_;
  std::vector<Overwrite> overwritten_;
};

}  // namespace weft
