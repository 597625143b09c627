// A set of named tensors that models read and assign.
//
// A value is never changed in place: an update swaps in another tensor. So a reader needs the lock
// only to copy references, and a failed run has nothing to undo. Runs are optimistic: one whose
// variables have changed under it commits nothing, and starts again.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "src/os/fork_safe.h"
#include "src/runtime/context.h"

namespace weft {

// The library's own state has names with this prefix.
inline constexpr std::string_view kStatePrefix = "weft.";
// u64 [2]: the seed, and the number of draws so far.
inline constexpr std::string_view kGeneratorName = "weft.random";

// kState is for what no optimiser may ever touch: statistics, and the library's own state.
// kFixed is frozen, and thaws only for its exact name.
enum class Role : uint8_t { kTrainable, kFrozen, kFixed, kState };

struct Variable {
  std::string name;
  Tensor value;  // row-major, on the context's device; its dtype and shape never change
  Role role = Role::kState;
  uint64_t changed_at = 0;  // by the clock of its set
};

// '*' stands for any text.
bool matches_pattern(std::string_view pattern, std::string_view name);
inline bool has_wildcard(std::string_view pattern) {
  return pattern.find('*') != std::string_view::npos;
}

// Thread-safe. Variables are only ever added, so an index stays valid.
class VariableSet {
 public:
  VariableSet(ContextPtr context, uint64_t seed);
  ~VariableSet();

  const ContextPtr& context() const { return context_; }

  size_t size() const;
  std::optional<size_t> find(std::string_view name) const;
  size_t index_of(const char* op, std::string_view name) const;
  Variable at(size_t index) const;
  // Lives as long as the set.
  const char* name_at(size_t index) const;
  // All variables at one instant.
  std::vector<Variable> snapshot() const;

  // What `store` does with a name that the set has already.
  enum class IfPresent : uint8_t { kFail, kKeep, kReplace };
  // Adds or updates all of the variables, or else none. Their values are copied to the device. One
  // that is present must agree in dtype and shape, and keeps its role.
  void store(const char* op, std::vector<Variable> variables, IfPresent if_present);
  void set_trainable(const char* op, std::string_view pattern, bool trainable);

  // For a run that keeps losing to quicker ones. While it lives, every other change waits.
  class Turn {
   public:
    explicit Turn(VariableSet& set)
        : lock_(set.turn_mutex_), pause_(set.context_->machine().pool) {}

   private:
    std::lock_guard<Mutex> lock_;
    cpu::ThreadPool::HookPause pause_;
  };

  // Counts the set's changes.
  using Time = uint64_t;
  // For runs; neither allocates. `commit` leaves the old values in `values`; or, if one of these
  // variables has changed since `read_at`, does nothing and gives false.
  Time read(std::span<const size_t> indices, std::span<Tensor> values) const;
  bool commit(std::span<const size_t> indices, std::span<Tensor> values, Time read_at,
              const std::optional<Turn>& turn);

 private:
  ContextPtr context_;
  Mutex turn_mutex_;  // taken before mutex_ by whoever replaces a value
  mutable Mutex mutex_;
  Time now_ = 0;
  std::vector<Variable> variables_;
  std::map<std::string, size_t, std::less<>> indices_;
};

using VariableSetPtr = std::shared_ptr<VariableSet>;

// The variables of a model. Its program has an input for each that it reads, after the caller's
// inputs, and an output for each that it assigns, after the caller's outputs.
struct VariableUses {
  VariableSetPtr set;
  std::vector<size_t> read;
  std::vector<size_t> assigned;
};

}  // namespace weft
