// One caller's use of a model: its working memory, queue, state and cancel flag.
//
// A session remembers the last model that it ran as a single segment. While the inputs keep their
// shapes, a run goes straight to that executable, with no lock and no allocation. So does a
// decoder's step that has been reserved.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "src/runtime/model.h"
#include "src/runtime/overlap.h"
#include "src/runtime/prologues.h"
#include "src/runtime/runner.h"
#include "src/runtime/session_state.h"

namespace weft {

// A tensor for each of the model's inputs or outputs, no more or fewer; null where a tie stands in.
using Arguments = std::span<const Tensor* const>;

class Session {
 public:
  // The model must outlive the session.
  explicit Session(Model& model);

  void prepare(Arguments inputs);
  // Gives the outputs with these indices, or all of them.
  std::vector<Tensor> run(Arguments inputs, std::span<const size_t> wanted);
  std::vector<Tensor> run(Arguments inputs) { return run(inputs, all_outputs_); }
  void run_into(Arguments inputs, Arguments outputs);
  // Thread-safe.
  void set_cancelled(bool cancelled) { cancelled_.store(cancelled, std::memory_order_relaxed); }

  void tie(size_t output, size_t input, const Tensor& initial);
  void reset_state() { state_.reset(); }
  void copy_state_from(const Session& source) { state_.copy_from(source.state_); }
  // Ties a decoder's cache, which starts empty. From then on a null input may also stand for its
  // mask, positions or branch flag. The functions below need this.
  void tie_cache();
  // Afterwards steps with inputs of these shapes allocate nothing, until the cache has this length.
  void reserve(Arguments inputs, int64_t length);
  int64_t cache_length() const;
  void truncate_cache(int64_t length) { state_.truncate_cache(length); }

  void set_profiling(bool enabled) { runner_.set_profiling(enabled); }
  // The rest describe the last preparation or run; this fails if there has been none.
  const std::vector<TensorDesc>& output_descs() const;
  bool allocates() const { return allocates_; }
  const Runner& runner() const { return runner_; }

 private:
  // Holds the variables' values during a run, and lets go of them afterwards so that a training
  // step can reuse their memory. Likewise for the views of the caller's scalars.
  class Lease {
   public:
    explicit Lease(Session& session);
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease();

    VariableSet::Time read_at() const { return read_at_; }

   private:
    Session& session_;
    VariableSet::Time read_at_ = 0;
  };

  void gather_inputs(Arguments inputs);
  void target_variables();
  void run_and_commit(Arguments inputs, FunctionRef<void()> work);
  void trim_now_and_then();
  bool select_segment();
  bool adopt_held_segment();
  bool ask_model();
  size_t input_at(Slot slot) const;
  bool try_adopt(const SegmentPtr& whole);
  void adopt(const SegmentPtr& whole);
  void prepare_whole();
  std::vector<Tensor> run_split();
  void launch_whole();
  Binding stage(const Tensor& tensor, WorkingBuffer& staging, bool pins = false);
  void target_ties();
  void check_outputs(Arguments outputs);
  void finish_after(FunctionRef<void()> work);

  Model& model_;
  const Program& program_;
  std::unique_ptr<Queue> queue_;
  std::atomic<bool> cancelled_ = false;
  Runner runner_;
  std::vector<std::pair<Slot, size_t>> input_slots_;  // sorted, with the index of each input
  std::vector<size_t> all_outputs_;
  SessionState state_;
  std::vector<std::pair<size_t, Tensor>> scalar_views_;  // by input, for each that is a scalar
  std::vector<Tensor> variable_values_;
  // Where a run writes the assigned variables. Committing swaps these with the set's tensors.
  std::vector<Tensor> variable_updates_;

  std::vector<const Tensor*> inputs_;   // of the run in progress
  std::vector<const Tensor*> targets_;  // where it writes its outputs
  std::vector<TensorDesc> input_descs_;
  std::vector<TensorDesc> output_descs_;
  bool has_outputs_ = false;
  OverlapFinder overlaps_;

  int runs_since_trim_ = 0;
  // The most that the inputs and new outputs of a run took: since the last trim, and before it.
  int64_t recent_tensor_bytes_ = 0;
  int64_t earlier_tensor_bytes_ = 0;

  // Set while the model is a single segment.
  SegmentPtr whole_;
  bool is_static_ = false;  // and that holds for as long as the inputs keep their shapes
  bool allocates_ = true;
  std::vector<int64_t> formula_values_;  // if it steps
  Prologues prologues_;
  std::vector<SegmentPtr> reserved_;  // by the cache's length before the step
  std::vector<size_t> input_order_;
  std::vector<Binding> bindings_;
  std::vector<WorkingBuffer> staging_;  // device copies of host inputs, then of host outputs

  // Otherwise, between select_segment and run_split.
  std::vector<Value> slots_;
  Stage first_stage_;
};

}  // namespace weft
