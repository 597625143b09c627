// What a Plan makes: launches that only lack their buffers.
#pragma once

#include <algorithm>
#include <optional>

#include "opencl/plan.h"

namespace weft::opencl {

// Launches of many jobs come in two sizes, because each is a program of its own.
inline constexpr size_t kFewSlots = 16;
inline constexpr size_t kMaxSlots = 62;

struct PlannedLaunch {
  Program* program = nullptr;
  size_t groups = 0;
  size_t group_size = 1;
  std::string job;  // the first argument, unless there is a table
  BufferPtr table;
  std::vector<Operand> buffers;
};

class PlannedKernel final : public Kernel {
 public:
  void run(const Launch& launch) const override;
  bool overwrites() const override { return undoing.has_value(); }
  void undo(const Launch& launch) const override;
  size_t launches() const override { return steps.size(); }
  int64_t scratch_bytes() const override { return scratch_size; }
  std::string variant() const override { return variant_name; }

  void reach(int64_t elements) { largest_span = std::max(largest_span, elements); }

  std::vector<PlannedLaunch> steps;
  std::optional<PlannedLaunch> undoing;
  std::vector<BufferPtr> owned;
  int64_t scratch_size = 0;
  std::string variant_name;
  size_t offset_size = 8;
  bool uses_status = false;
  std::string subject;
  int64_t largest_span = 0;  // of any buffer, in elements

  // For joins.
  size_t inputs = 0;
  size_t outputs = 0;
  std::optional<Job> lone_job;
  RowRecipe given_row;
  int64_t taken_row = 0;

 private:
  Binding resolve(const Operand& operand, const Launch& launch, const Buffer* status) const;
  void enqueue(const PlannedLaunch& step, const Launch& launch, const Buffer* status) const;
};

}  // namespace weft::opencl
