// Steps share a launch if each is one job of the same program, such as a layer's three projections.
// Products by one row also take over the norm or the gate that makes the row.
#include "opencl/planned_kernel.h"
#include "opencl/stored_matrix.h"

namespace weft::opencl {
namespace {

const PlannedKernel& planned(const JoinedStep& step) {
  return static_cast<const PlannedKernel&>(*step.kernel);
}

// A program with an activation also serves a product without one.
bool share_source(Source& common, Source other) {
  Source merged = common;
  if (merged.activation == ElementOp::kNone) merged.activation = other.activation;
  if (other.activation == ElementOp::kNone) other.activation = merged.activation;
  if (other.ends_in_image || other.key() != merged.key()) return false;
  common = std::move(other);
  return true;
}

// The end of the steps from `first` on that fit one launch, and the source for that.
size_t end_of_alike(std::span<const JoinedStep> steps, size_t first, Source& source) {
  const PlannedKernel& leader = planned(steps[0]);
  size_t end = first;
  for (; end < steps.size(); ++end) {
    const PlannedKernel& part = planned(steps[end]);
    const bool takes_row = part.taken_row > 0 && part.taken_row == leader.given_row.length;
    if (!part.lone_job || (steps[end].follows && (first == 0 || !takes_row))) break;
    if (end == first) source = part.lone_job->source;
    if (part.subject != planned(steps[first]).subject) break;
    if (!share_source(source, part.lone_job->source)) break;
  }
  return end;
}

}  // namespace

Job Plan::job_within_joint(const PlannedKernel& part, size_t first_operand) {
  kernel_->reach(part.largest_span);
  Job job = part.lone_job.value_or(Job());
  for (Operand& operand : job.operands) {
    const int64_t offset = operand.offset_bytes;
    const size_t outputs = first_operand + part.inputs;
    switch (operand.kind) {
      case Operand::Kind::kInput: operand = input(first_operand + operand.index); break;
      case Operand::Kind::kOutput: operand = input(outputs + operand.index); break;
      case Operand::Kind::kScratch: operand = input(outputs + part.outputs); break;
      case Operand::Kind::kOwned: operand = own(part.owned[operand.index]); break;
      case Operand::Kind::kStatus: operand = status(part.subject); break;
      case Operand::Kind::kNone: break;
    }
    operand.offset_bytes = offset;
  }
  return job;
}

size_t Plan::join(std::span<const JoinedStep> steps) {
  Source source;
  size_t first = 1;
  size_t end = end_of_alike(steps, first, source);
  const auto has_follower = [](std::span<const JoinedStep> some) {
    return std::ranges::any_of(some, &JoinedStep::follows);
  };
  if (!has_follower(steps.first(end)) || has_follower(steps.subspan(end))) {
    first = 0;
    end = end_of_alike(steps, first, source);
  }
  if (end < 2) return 0;

  std::vector<Job> jobs;
  for (size_t i = 0, first_operand = 0; i < end; ++i) {
    const PlannedKernel& part = planned(steps[i]);
    if (i >= first) {
      Job& job = jobs.emplace_back(job_within_joint(part, first_operand));
      job.source = source;
      if (steps[i].follows) give_recipe(job, planned(steps[0]).given_row, input(0), input(1));
    }
    first_operand += part.inputs + part.outputs + 1;
  }
  add_together(jobs);
  return end;
}

}  // namespace weft::opencl
