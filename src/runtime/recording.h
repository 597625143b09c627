// The program that a scope records. Each call is also replayed at once on the example shapes, so
// that a mistake is reported by the call that makes it.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "src/passes/graph.h"
#include "src/runtime/model.h"

namespace weft {

// The origin of a call that applies a model.
struct AppliedModel {
  ModelPtr model;
  std::vector<TensorDesc> example_outputs;
};

class Recording {
 public:
  explicit Recording(const Engine& engine);

  // Differs from that of every other recording.
  uint64_t id() const { return id_; }
  TensorDesc desc(Slot slot) const { return examples_[slot].type().row_major(); }

  // An axis whose name is not empty is dynamic.
  Slot add_input(const std::string& name, const TensorDesc& example,
                 std::vector<std::string> dim_names);
  // Takes a snapshot.
  Slot add_constant(const Tensor& tensor);
  // `label` must live for ever.
  std::vector<Slot> add_call(const char* label, ReplayFn replay, std::vector<Slot> inputs,
                             size_t output_count);
  // Sets the origin of the call that was added last.
  void describe_call(std::any origin);

  // Gives the slots of the model's outputs. Its variables become this recording's.
  std::vector<Slot> add_model(const char* op, const ModelPtr& model, std::vector<Slot> inputs);
  // Zeros where `y` does not depend on one of `xs`. With `widened`, those of 16-bit values are f32.
  std::vector<Slot> add_gradients(Slot y, const std::vector<Slot>& xs, bool widened = false);
  std::vector<bool> slots_feeding(Slot slot) const { return needed_slots(program_, {&slot, 1}); }

  // A recording uses one set of variables. A read sees the assignments recorded before it.
  Slot read_variable(const char* op, const VariableSetPtr& set, size_t index);
  void assign_variable(const char* op, const VariableSetPtr& set, size_t index, Slot value);
  std::vector<size_t> variables_in_use(const char* op, const VariableSetPtr& set);

  // A model of the calls that the outputs and the assignments need. Of the ports, only the names
  // and slots are read.
  ModelPtr make_model(ContextPtr context, std::vector<Port> outputs,
                      const ModelOptions& options) const;

 private:
  struct VariableSlots {
    Slot first;
    Slot current;
  };

  void adopt(const char* op, const VariableSetPtr& set);
  Slot add_slot(Value example);
  void replay_on_zeros(const Call& call);

  uint64_t id_;
  Engine engine_;
  Program program_;
  Graph graph_;
  GraphBuilder builder_;
  std::vector<Value> examples_;  // by slot
  std::set<std::string> input_names_;
  NamedExtents example_extents_;
  bool has_fixed_shapes_ = true;
  VariableSetPtr set_;
  std::map<size_t, VariableSlots> variables_;  // by index in the set
};

}  // namespace weft
