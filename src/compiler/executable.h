// A compiled graph: a flat list of prepared kernels over planned memory.
#pragma once

#include <string>
#include <vector>

#include "src/compiler/engine.h"
#include "src/compiler/memory_plan.h"
#include "src/compiler/working_buffer.h"

namespace weft {

// Where an operand's index 0 lies, in terms that hold for every run.
struct Location {
  enum class Space : uint8_t { kNowhere, kInput, kOutput, kArena, kConstant };
  Space space = Space::kNowhere;
  int32_t index = 0;
  int64_t offset_bytes = 0;
};

// What descriptions and profiles say of a step.
struct StepInfo {
  std::string kernel;
  std::string label;
  std::string types;
  double flops = 0;
  int64_t bytes = 0;
  bool is_conversion = false;
  bool is_fallback = false;
  std::vector<int> sources;  // the steps whose results it reads; input i is -1 - i
};

struct Step {
  KernelPtr kernel;
  std::vector<Location> operands;  // the inputs, the outputs, and last the scratch
  size_t input_count = 0;
  StepInfo info;
  // Under AddressSanitizer: the parts of the host's arenas that the step may touch.
  std::vector<Temporary> temporaries;
};

// Immutable, and shared between threads.
struct Executable {
  std::vector<Step> steps;
  std::vector<TensorDesc> outputs;  // row-major
  std::vector<int64_t> arena_bytes;
  std::vector<BufferPtr> constants;  // plain and packed
  size_t max_operands = 0;

  int64_t total_arena_bytes() const;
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

 private:
  Engine engine_;
  std::vector<WorkingBuffer> arenas_;
  std::vector<Binding> bindings_;
};

}  // namespace weft
