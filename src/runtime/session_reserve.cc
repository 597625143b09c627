// Session::reserve. It rehearses every step up to the length, on a pretended cache and without
// running any, and keeps what each has bound.
#include <algorithm>

#include "src/core/error.h"
#include "src/runtime/session.h"

namespace weft {
namespace {

// Empties the cache while it lives. The rows stay where they are, as nothing runs.
class CacheSetAside {
 public:
  explicit CacheSetAside(std::span<TiedState> ties) {
    for (TiedState& tie : ties) {
      if (tie.cache()) held_.emplace_back(&tie, tie.current());
    }
    for (const auto& [tie, value] : held_) tie->reset();
  }
  CacheSetAside(const CacheSetAside&) = delete;
  CacheSetAside& operator=(const CacheSetAside&) = delete;
  ~CacheSetAside() {
    for (const auto& [tie, value] : held_) tie->assign(value);
  }

  void for_each(FunctionRef<void(TiedState&)> visit) const {
    for (const auto& [tie, value] : held_) visit(*tie);
  }

 private:
  std::vector<std::pair<TiedState*, Tensor>> held_;
};

}  // namespace

void Session::reserve(Arguments inputs, int64_t length) {
  const SuppliedInputs& supplied = state_.require_cache("reserve");
  const int64_t count = supplied.step_shape(inputs).second;
  if (count == 0 || length < count) {
    invalid("reserve: a length of ", length, " does not suit steps of ", count, " positions");
  }
  // These two change from step to step, and the supplied ones have the shapes of the caller's.
  std::vector<const Tensor*> step(inputs.begin(), inputs.end());
  for (const auto& input : {supplied.roles().mask, supplied.roles().use_cache_branch}) {
    if (input) step[*input] = nullptr;
  }
  Device& device = runner_.engine().device;
  const Lease lease(*this);
  const CacheSetAside cache(state_.ties());
  reserved_.clear();
  prologues_.forget();
  // The first step tells the extents that the model leaves open.
  gather_inputs(step);
  if (!select_segment()) slots_.clear();
  if (!whole_) return;
  const auto is_cache = [&](const TiedState& tie) {
    const TensorDesc& desc = output_descs_[tie.output()];
    return !tie.cache() || (desc.rank() == tie.current().rank() && desc.count() > 0);
  };
  if (!std::ranges::all_of(state_.ties(), is_cache)) {
    invalid("reserve: with these inputs, the model's first step does not fill its cache");
  }
  cache.for_each([&](TiedState& tie) {
    TensorDesc desc = output_descs_[tie.output()];
    if (!tie.cache()->is_cross) desc.dims[tie.cache()->axis] = length;
    tie.reserve(device, desc);
    tie.reset();
  });

  model_.context()->machine().pool.start();
  std::vector<SegmentPtr> segments(static_cast<size_t>(length - count + 1));
  const auto rehearse = [&](int64_t past) {
    runner_.engine().throw_if_cancelled();
    if (past > 0) cache.for_each([&](TiedState& tie) { tie.pretend(past); });
    gather_inputs(step);
    if (!select_segment()) return slots_.clear();
    prepare_whole();
    if (whole_->stepping) prologues_.keep();
    segments[past] = whole_;
  };
  rehearse(0);
  // Downwards, since what is traced for a long cache often serves a short one, and seldom the
  // other way round.
  for (int64_t past = length - count; past > 0; --past) rehearse(past);
  reserved_ = std::move(segments);
  allocates_ = std::ranges::find(reserved_, nullptr) != reserved_.end();
}

}  // namespace weft
