// A plan: a run of a program's calls, traced and optimised for all operands that pass its guards.
//
// Most models are one plan. Where a call needs a value that only running can give (a condition, a
// count of non-zeros), the plan ends before it, and the next one starts with that value in hand.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "src/bind/bind.h"
#include "src/core/function_ref.h"
#include "src/ir/program.h"
#include "src/shape/formula.h"

namespace weft {

// What is worked out once about a program's slots.
struct SlotUses {
  explicit SlotUses(const Program& program);

  // The last call that reads each slot; the number of calls for an output, and 0 if none does.
  std::vector<size_t> last_reader;
  std::vector<ConstantPtr> constants;  // null where the program has none
};

bool has_gradients(std::span<const Call> calls);

// What a slot holds at the first call. It is not asked for the program's constants.
using SlotValues = FunctionRef<const Value&(Slot)>;
// The same for slots that hold data.
using SlotTensors = FunctionRef<const Tensor&(Slot)>;

// Where a plan or a segment lies in its program, and what it assumes besides shapes.
struct Outline {
  struct ConstantInput {
    Slot slot;
    ConstantPtr constant;  // null for an absent value
  };
  struct KnownContent {
    Slot slot;
    std::string bytes;  // in row-major order
  };
  std::vector<Slot> inputs;  // in the graph's order
  std::vector<ConstantInput> constants;
  std::vector<KnownContent> contents;

  size_t end_call = 0;
  bool rounds_like_eager = false;  // its calls give the same bits when they run one by one
  // It is the entire model, and the graph's outputs are the model's.
  bool is_whole = false;
  // Otherwise: the slots that it sets, where a value's id is the index of a graph's output.
  std::vector<std::pair<Slot, Value>> results;

  bool constants_match(SlotValues slots) const;
  // For inputs of the right dtypes and shapes. For row-major ones on the host it allocates nothing.
  bool contents_match(const Engine& engine, SlotTensors slots) const;
};

struct Plan : Outline {
  struct Dimension {
    Slot slot;
    int axis;
  };
  std::vector<Dimension> dimensions;  // where each is read, in the order of the formulas' own
  Formulas formulas;
  FormulaTable formula_table;
  Graph graph;
  std::vector<Extension> extensions;
  // Further results, which are constants once the formulas have values.
  struct SizesResult {
    Slot slot;
    ValueType type;
    Sizes sizes;
  };
  std::vector<SizesResult> sizes_results;

  // Is the plan right for these dtypes and shapes? If so, the formulas have these values.
  bool admits_shapes(SlotTensors slots, std::vector<int64_t>& formula_values) const;
};

struct PlanRequest {
  const Program& program;
  const SlotUses& uses;
  SlotValues slots;
  size_t first_call = 0;
  bool starts_model = false;  // only then do the program's dynamic axes get formulas
  bool may_read_contents = true;
};

// Takes as many calls as it can. Null if the first one has to run eagerly.
std::shared_ptr<Plan> make_plan(const PlanRequest& request, const Engine& engine,
                                const CompileOptions& options, WeightCache& weights);

}  // namespace weft
