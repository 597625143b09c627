// A segment: a run of a program's calls, compiled for particular operands.
//
// Most models are one segment. Where a call needs a value that only running can give (a condition,
// a count of non-zeros), the segment ends before it, and the next one starts with that value in
// hand.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "src/compiler/compile.h"
#include "src/ir/program.h"

namespace weft {

// What is worked out once about a program's slots.
struct SlotUses {
  explicit SlotUses(const Program& program);

  // The last call that reads each slot; the number of calls for an output, and 0 if none does.
  std::vector<size_t> last_reader;
  std::vector<bool> is_constant;
};

bool has_gradients(std::span<const Call> calls);

struct Segment {
  // What the slots must hold for the segment to be right.
  struct DataInput {
    Slot slot;
    TensorDesc desc;
  };
  struct ConstantInput {
    Slot slot;
    ConstantPtr constant;  // null for an absent value
  };
  struct KnownContent {
    Slot slot;
    std::string bytes;  // in row-major order
  };
  std::vector<DataInput> inputs;  // in the executable's order
  std::vector<ConstantInput> constants;
  std::vector<KnownContent> contents;

  size_t end_call = 0;
  Executable executable;
  // The segment is the entire model, and the executable's outputs are the model's.
  bool is_whole = false;
  // Otherwise: the slots that it sets, where a value's id is the index of an executable's output.
  std::vector<std::pair<Slot, Value>> results;

  bool matches(const Engine& engine, const std::vector<Value>& slots) const;
};

using SegmentPtr = std::shared_ptr<const Segment>;

struct SegmentRequest {
  const Program& program;
  const SlotUses& uses;
  const std::vector<Value>& slots;  // the values at `first_call`
  size_t first_call = 0;
  bool is_top_level = false;
  bool may_read_contents = true;
};

// Compiles as many calls as it can. Null if the first one has to run eagerly.
SegmentPtr compile_segment(const SegmentRequest& request, const Engine& engine,
                           const CompileOptions& options, WeightCache& weights);

}  // namespace weft
