// The program that a scope records. Each call is also replayed at once on the example shapes, so
// that a mistake is reported by the call that makes it.
#pragma once

#include <string>
#include <vector>

#include "src/compiler/graph.h"
#include "src/ir/program.h"

namespace weft {

class Recording {
 public:
  explicit Recording(const Engine& engine);

  // Differs from that of every other recording.
  uint64_t id() const { return id_; }
  const TensorDesc& desc(Slot slot) const { return examples_[slot].desc(); }

  // An axis whose name is not empty is dynamic.
  Slot add_input(const std::string& name, const TensorDesc& example,
                 std::vector<std::string> dim_names);
  // Takes a snapshot.
  Slot add_constant(const Tensor& tensor);
  std::vector<Slot> add_call(const char* label, ReplayFn replay, std::vector<Slot> inputs,
                             size_t output_count);

  // The calls that the outputs need; only the ports' names and slots are read.
  Program program(std::vector<Port> outputs) const;

 private:
  Slot add_slot(Value example);
  void replay_on_zeros(const Call& call);

  uint64_t id_;
  Engine engine_;
  Program program_;
  Graph graph_;
  GraphBuilder builder_;
  std::vector<Value> examples_;  // by slot
  bool has_fixed_shapes_ = true;
};

}  // namespace weft
