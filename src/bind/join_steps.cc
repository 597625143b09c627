#include "src/bind/join_steps.h"

#include <algorithm>

namespace weft {
namespace {

constexpr size_t kMaxJoinedSteps = 4;

// How many of the reader's operands lie in a block that the writer writes to.
int overlaps(const Step& writer, const Step& reader) {
  int count = 0;
  for (const Location& written : std::span(writer.operands).subspan(writer.input_count)) {
    if (written.space == Location::Space::kNowhere) continue;
    for (const Location& used : reader.operands) {
      count += used.space != Location::Space::kNowhere && used.index == written.index ? 1 : 0;
    }
  }
  return count;
}

bool follows(const Step& first, const Step& step) {
  const Location& result = first.operands[first.input_count];
  const Location& input = step.operands[0];
  return input.space == result.space && input.index == result.index && input.offset_bytes == 0 &&
         result.offset_bytes == 0;
}

// The longest row that JoinedStep allows, from step `start` on.
std::vector<JoinedStep> row_from(std::span<const Step> steps, size_t start,
                                 std::span<const Temporary> lifetimes) {
  const Step& first = steps[start];
  const Temporary& result = lifetimes[first.operands[first.input_count].index];
  std::vector<JoinedStep> row;
  size_t independent = 0;
  for (size_t next = start; next < std::min(steps.size(), start + kMaxJoinedSteps); ++next) {
    const Step& step = steps[next];
    const bool is_follower = next > start && follows(first, step);
    int conflicts = is_follower ? -1 : 0;
    for (const Step& earlier : steps.subspan(start, next - start)) {
      conflicts += overlaps(earlier, step) + overlaps(step, earlier);
    }
    if (conflicts > 0 || step.prepared->kernel->is_fallback()) break;
    if (!is_follower && independent == row.size()) ++independent;
    row.push_back({step.prepared->kernel.get(), is_follower});
  }
  const bool ends_in_row =
      result.bytes > 0 && result.last_step < static_cast<int>(start + row.size());
  if (!ends_in_row) row.resize(independent);
  return row;
}

}  // namespace

void join_steps(Executable& executable, std::span<Temporary> lifetimes, Device& device) {
  const std::span<Step> steps = executable.steps;
  for (size_t start = 0; start < steps.size();) {
    const std::vector<JoinedStep> row = row_from(steps, start, lifetimes);
    Joint& joint = steps[start].joint;
    if (row.size() > 1) joint = device.join(row);
    size_t operands = 0;
    for (const Step& step : steps.subspan(start, joint.steps)) {
      operands += step.operands.size();
      for (const Location& location : step.operands) {
        if (location.space == Location::Space::kNowhere) continue;
        Temporary& lifetime = lifetimes[location.index];
        lifetime.first_step = std::min(lifetime.first_step, static_cast<int>(start));
        lifetime.last_step =
            std::max(lifetime.last_step, static_cast<int>(start + joint.steps - 1));
      }
    }
    executable.max_operands = std::max(executable.max_operands, operands);
    start += std::max<size_t>(joint.steps, 1);
  }
}

}  // namespace weft
