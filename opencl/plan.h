// How a primitive becomes a Kernel: its planner adds jobs to a Plan, which builds their programs
// and works out each launch, so that a run only binds buffers and enqueues.
#pragma once

#include <bit>
#include <memory>
#include <vector>

#include "opencl/memory.h"
#include "opencl/programs.h"
#include "opencl/queue.h"
#include "opencl/source.h"
#include "opencl/tuning.h"
#include "src/ir/device.h"

namespace weft::opencl {

// What kernels are prepared for. It outlives them.
struct Machine {
  const DeviceFacts& device;
  Memory& memory;
  Programs& programs;
  CommandQueue& queue;  // for packing weights
};

// A buffer argument; by default, null.
struct Operand {
  enum class Kind : uint8_t { kNone, kInput, kOutput, kScratch, kOwned, kStatus };
  Kind kind = Kind::kNone;
  size_t index = 0;
  int64_t offset_bytes = 0;

  Operand plus(int64_t elements, DType dtype) const {
    return {kind, index, offset_bytes + elements * size_of(dtype)};
  }
  friend bool operator==(const Operand&, const Operand&) = default;
};

// One field of a kernel's Shape.
struct Field {
  Field(std::integral auto number) : value(static_cast<int64_t>(number)) {}
  Field(float number) : value(std::bit_cast<int32_t>(number)), is_size(false) {}

  int64_t value;
  bool is_size = true;
};
using Fields = std::vector<Field>;

inline void append(Fields& fields, std::initializer_list<Field> more) {
  fields.insert(fields.end(), more);
}

// One call of a function in kernels/.
struct Job {
  Source source;
  int64_t tasks = 0;
  Fields shape;
  std::vector<Operand> operands;
};

// A result that is one row, and that kernels/product_row.cl can work out as it reads: input 0 times
// input 1, and if it `normalizes`, over the root of the first one's mean square plus epsilon.
struct RowRecipe {
  int64_t length = 0;
  bool normalizes = false;
  float epsilon = 0;
};

// Thrown when a built kernel allows fewer work-items than its job needs: plan again with that
// limit.
struct GroupTooLarge {
  int limit;
};

struct PlannedLaunch;
class PlannedKernel;

class Plan {
 public:
  Plan(const Machine& machine, const Tuning& tuning);
  ~Plan();

  const DeviceFacts& device() const { return machine_.device; }
  const Machine& machine() const { return machine_; }
  const Tuning& tuning() const { return tuning_; }

  // Starts on a primitive. In a batch, each one's operands are bound after those of the one before.
  void begin(const KernelSpec& spec);
  const KernelSpec& spec() const { return *spec_; }
  Operand input(size_t index) const { return {Operand::Kind::kInput, first_input_ + index}; }
  Operand output(size_t index = 0) const { return {Operand::Kind::kOutput, first_output_ + index}; }
  Operand scratch(int64_t elements, DType dtype);
  Operand table(const void* contents, size_t bytes);
  Operand own(BufferPtr buffer);
  // Where a kernel reports an index out of range, or else a value that `subject` describes.
  Operand status(std::string subject = {});

  // An input in a packed form, made now if it is a constant and otherwise in each run. `pack` adds
  // the jobs for that; `format` must name all that the result depends on, except the input's
  // strides.
  using Packer = FunctionRef<void(Plan&, const TensorDesc&, Operand source, Operand target)>;
  Operand packed(size_t index, std::string_view format, int64_t elements, DType dtype, Packer pack);

  // The same for a form that the host works out, from a constant's values.
  using HostPacker = FunctionRef<std::vector<uint32_t>(const Tensor&)>;
  Operand packed_on_host(size_t index, std::string_view format, HostPacker pack);
  // An image over the whole of such an operand; null if the device allows none.
  Operand image_over(Operand packed, DType dtype);

  // A source for independent work-items.
  Source source(const char* function) const {
    return {.function = function, .group = tuning_.group};
  }
  // For a work-group that shares each task, with kernels/team.cl.
  Source team_source(const char* function) const;
  // Lanes in a vector of this dtype.
  int width(DType dtype) const;
  // How many of `count` neighbouring elements one task should take: a long run, or a vector.
  int64_t block(int64_t count, int width) const;
  // The work-items that keep the device busy.
  int64_t saturating_items() const;

  // Jobs run in the order they are added.
  void add(const Job& job) { add_together({&job, 1}); }
  // Independent jobs, in as few launches as the device's limit on arguments allows.
  void add_together(std::span<const Job> jobs);
  // What Kernel::undo runs. It has the output and the scratch.
  void set_undoing(const Job& job);

  // These two let a join pass a row from one step to the next.
  void gives_row(const RowRecipe& recipe);
  void takes_row(int64_t length);
  // In place of all the above: does what Device::join asks, and gives the number of steps.
  size_t join(std::span<const JoinedStep> steps);

  // Ends the variant's name.
  void note_variant(const char* suffix);
  KernelPtr finish(std::string_view variant = {});

 private:
  bool may_join() const;
  EntryPoint entry_for(std::span<const Job* const> jobs) const;
  PlannedLaunch start_step(const Source& source, const EntryPoint& entry) const;
  int64_t groups_for(const Job& job) const;
  void add_single(const Job& job, const EntryPoint& entry);
  void add_shared(std::span<const Job* const> jobs, EntryPoint entry);
  Job job_within_joint(const PlannedKernel& part, size_t first_operand);

  const Machine& machine_;
  const Tuning& tuning_;
  const KernelSpec* spec_ = nullptr;
  size_t first_input_ = 0;
  size_t first_output_ = 0;
  std::unique_ptr<PlannedKernel> kernel_;
};

// The type that a kernel computes in: f16 operands are only storage for f32.
inline DType computed_as(DType dtype) { return dtype == DType::kF16 ? DType::kF32 : dtype; }

}  // namespace weft::opencl
