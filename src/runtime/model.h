// A model: a program with its compiled forms. Thread-safe.
#pragma once

#include <list>
#include <map>
#include <memory>
#include <vector>

#include "src/runtime/segment_cache.h"
#include "src/runtime/variables.h"

namespace weft {

struct ModelOptions : CompileOptions {
  size_t max_cached_shapes = 16;
};

class Model {
 public:
  Model(ContextPtr context, Program program, const ModelOptions& options,
        VariableUses variables = {});
  ~Model();

  const ContextPtr& context() const { return context_; }
  const Program& program() const { return program_; }
  const VariableUses& variables() const { return variables_; }
  // The program's ports without those of the variables.
  std::span<const Port> inputs() const {
    return {program_.inputs.data(), program_.inputs.size() - variables_.read.size()};
  }
  std::span<const Port> outputs() const {
    return {program_.outputs.data(), program_.outputs.size() - variables_.assigned.size()};
  }
  // The position of a name among those.
  size_t find_input(std::string_view name) const;
  size_t find_output(std::string_view name) const;
  SegmentCache& segments() { return segments_; }

  // Runs on a session from the model's pool.
  std::vector<Tensor> run(std::span<const Tensor* const> inputs);

 private:
  struct PooledSession;

  ContextPtr context_;
  const Program program_;
  const VariableUses variables_;
  const std::map<std::string_view, size_t> input_indices_;
  const std::map<std::string_view, size_t> output_indices_;
  SegmentCache segments_;
  Mutex idle_mutex_;
  std::list<PooledSession> idle_sessions_;  // most recently used first
  uint64_t pooled_runs_ = 0;
};

using ModelPtr = std::shared_ptr<Model>;

// The model as one call of another program.
ReplayFn as_call(const ModelPtr& model);

}  // namespace weft
