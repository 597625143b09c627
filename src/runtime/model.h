// A model: a program with its compiled forms. Thread-safe.
#pragma once

#include <list>
#include <memory>
#include <vector>

#include "src/runtime/segment_cache.h"
#include "src/runtime/variables.h"

namespace weft {

class Session;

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
  SegmentCache& segments() { return segments_; }

  // Runs on a session from the model's pool.
  std::vector<Tensor> run(std::span<const Tensor* const> inputs);

 private:
  ContextPtr context_;
  const Program program_;
  const VariableUses variables_;
  SegmentCache segments_;
  Mutex idle_mutex_;
  std::list<Session> idle_sessions_;
};

using ModelPtr = std::shared_ptr<Model>;

// The model as one call of another program.
ReplayFn as_call(const ModelPtr& model);

// The position of a name among `ports`, which are the model's "input"s or "output"s.
size_t find_port(std::span<const Port> ports, const char* kind, std::string_view name);

}  // namespace weft
