// Most guards are checks, on whose other side the model fails, or shortcuts, whose other side does
// the same work with fewer steps. To show that, each comparison among the formulas is solved for
// extents at which it comes out otherwise, and the program is traced there too. If the two traces
// disagree, the first may itself have been the special case, and the other one takes its place.
// That one must then hold at every point that has been traced, not only at its own neighbours.
#include "src/onnx/export/guards.h"

#include <numeric>

#include "src/core/error.h"
#include "src/onnx/export/agreement.h"

namespace weft::onnx::exporting {
namespace {

// Dimensions that take a new extent together.
using Group = std::vector<size_t>;
// How each comparison comes out: -1, 0 or 1. Empty if a formula has no value.
using Outcomes = std::vector<int>;

Point moved(Point point, const Group& group, int64_t extent) {
  for (const size_t dimension : group) point[dimension] = extent;
  return point;
}

// Each dimension alone; then those of one extent, which the model may tie, in pairs and as a whole.
std::vector<Group> groups_of(const Point& point) {
  std::vector<Group> groups;
  std::map<int64_t, Group> by_extent;
  for (size_t i = 0; i < point.size(); ++i) {
    groups.push_back({i});
    by_extent[point[i]].push_back(i);
  }
  for (const auto& [extent, equals] : by_extent) {
    if (equals.size() > 2) groups.push_back(equals);
    for (size_t i = 0; i < equals.size(); ++i) {
      for (size_t j = 0; j < i; ++j) groups.push_back({equals[j], equals[i]});
    }
  }
  return groups;
}

// Leaves the examples for extents that are far from 1 and unlike any other, where no op takes a
// shortcut. They are multiples of the examples, since a model may take only those.
TracePtr trace_unremarkable(Subject& subject) {
  TracePtr trace = trace_examples(subject);
  const Point examples = trace->point;
  int64_t factor = 37;
  for (const Group& group : groups_of(examples)) {
    const auto has_moved = [&](size_t i) { return trace->point[i] != examples[i]; };
    if (std::ranges::any_of(group, has_moved)) continue;
    const int64_t extent = std::max<int64_t>(examples[group[0]], 1) * factor;
    if (TracePtr other = try_trace(subject, moved(trace->point, group, extent))) {
      trace = std::move(other);
      factor += 6;
    }
  }
  return trace;
}

class GuardSolver {
 public:
  explicit GuardSolver(Trace& trace) : trace_(trace) {
    using enum Formula::Kind;
    for (const Formula& formula : trace.formulas.all()) {
      const Formula::Kind kind = formula.kind;
      const bool is_truth = kind == kEqual || kind == kLess;
      if (is_truth || kind == kSmaller || kind == kLarger) {
        const auto side = [&](size_t i) {
          return Side{formula.operands[i].formula, formula.operands[i].factor};
        };
        comparisons_.emplace_back(side(0), side(1));
      }
      if (formula.is_guarded && !is_truth) {
        comparisons_.emplace_back(Side{&formula}, Side{nullptr, formula.value});
      }
    }
    trace.formulas.drop_guards();
  }

  Outcomes outcomes_at(const Point& point) const {
    const std::optional<std::vector<int64_t>> values = trace_.formulas.evaluate(point);
    if (!values) return {};
    const auto value_of = [&](const Side& side) {
      return side.formula != nullptr ? (*values)[side.formula->index] : side.number;
    };
    Outcomes outcomes;
    for (const auto& [left, right] : comparisons_) {
      const int64_t a = value_of(left);
      const int64_t b = value_of(right);
      outcomes.push_back(a < b ? -1 : (a > b ? 1 : 0));
    }
    return outcomes;
  }

  // Extents for the group, the largest first: those around each place where a comparison turns,
  // and runs of consecutive ones for the comparisons of remainders.
  std::set<int64_t, std::greater<>> extents_for(const Group& group) const {
    constexpr int64_t kRunLength = 64;
    constexpr int64_t kFarthest = int64_t{1} << 32;
    const int64_t traced = trace_.point[group[0]];
    std::set<int64_t, std::greater<>> extents = {2 * traced, 3 * traced};
    for (int64_t i = 0; i <= kRunLength; ++i) extents.insert({i, traced + i});
    Outcomes below = outcomes_for(group, kRunLength);
    for (int64_t low = kRunLength; low < kFarthest; low *= 2) {
      Outcomes above = outcomes_for(group, 2 * low);
      for (size_t i = 0; i < std::min(below.size(), above.size()); ++i) {
        if (below[i] == above[i]) continue;
        const int64_t turn = find_turn(group, i, below[i], low, 2 * low);
        extents.insert({turn - 1, turn, turn + 1, 2 * turn});
      }
      below = std::move(above);
    }
    return extents;
  }

 private:
  struct Side {
    const Formula* formula = nullptr;
    int64_t number = 0;  // where there is no formula
  };

  Outcomes outcomes_for(const Group& group, int64_t extent) const {
    return outcomes_at(moved(trace_.point, group, extent));
  }

  // The first extent in (low, high] at which the comparison has another outcome than at `low`.
  int64_t find_turn(const Group& group, size_t comparison, int outcome, int64_t low,
                    int64_t high) const {
    while (high - low > 1) {
      const int64_t middle = std::midpoint(low, high);
      const Outcomes outcomes = outcomes_for(group, middle);
      (!outcomes.empty() && outcomes[comparison] == outcome ? low : high) = middle;
    }
    return high;
  }

  const Trace& trace_;
  std::vector<std::pair<Side, Side>> comparisons_;
};

// As in "'batch' is 8 or 1".
std::string describe_change(const Trace& from, const Trace& to) {
  const auto index =
      static_cast<size_t>(std::ranges::mismatch(from.point, to.point).in1 - from.point.begin());
  const Dimension& dimension = from.dimensions[index];
  return cat(dimension.name.empty() ? cat("on axis ", dimension.axis) : cat(Quoted{dimension.name}),
             " is ", from.point[index], " or ", to.point[index]);
}

class Search {
 public:
  explicit Search(Subject& subject) : subject_(subject), agreement_(subject.engine) {}

  TracePtr run() {
    constexpr size_t kMaxCandidates = 16;
    TracePtr trace = trace_unremarkable(subject_);
    std::set<Point> tried;
    while (trace && tried.size() < kMaxCandidates) {
      tried.insert(trace->point);
      if (holds_everywhere(*trace)) return trace;
      std::erase_if(candidates_, [&](const Point& point) { return tried.contains(point); });
      trace = candidates_.empty() ? nullptr : try_trace(subject_, candidates_.front());
    }
    fail(Code::kUnsupported, reason_, "; save it for inputs of a fixed shape");
  }

 private:
  // It goes on after a disagreement, since the next candidate must hold at the other points too.
  bool holds_everywhere(Trace& trace) {
    // Beyond a guard there may be checks that the trace never met.
    constexpr int kMaxAttempts = 8;
    const GuardSolver solver(trace);
    std::set<Outcomes> reached = {solver.outcomes_at(trace.point)};
    std::map<Outcomes, int> attempts;
    std::vector<Group> groups = groups_of(trace.point);
    if (trace.point.size() > 1) {
      groups.emplace_back(trace.point.size());
      std::iota(groups.back().begin(), groups.back().end(), 0);
    }
    std::set<Point> earlier = traced_;
    traced_.insert(trace.point);
    std::vector<Point> successors;
    bool holds = true;
    for (const Group& group : groups) {
      for (const int64_t extent : solver.extents_for(group)) {
        const Point point = moved(trace.point, group, extent);
        const Outcomes outcomes = solver.outcomes_at(point);
        if (reached.contains(outcomes)) continue;
        // A broadcast takes 1 where it takes no other extent.
        if (++attempts[outcomes] > kMaxAttempts && extent != 1) continue;
        const TracePtr other = try_trace(subject_, point);
        if (!other) continue;
        reached.insert(outcomes);
        traced_.insert(point);
        earlier.erase(point);
        if (agrees(trace, *other)) continue;
        holds = false;
        if (may_replace(*other, trace)) successors.push_back(point);
      }
    }
    candidates_.insert(candidates_.begin(), successors.begin(), successors.end());
    return holds && std::ranges::all_of(earlier, [&](const Point& point) {
             const TracePtr other = point != trace.point ? try_trace(subject_, point) : nullptr;
             return !other || agrees(trace, *other);
           });
  }

  bool agrees(const Trace& trace, const Trace& other) {
    const std::optional<std::string_view> label = agreement_.first_difference(trace, other);
    if (label && reason_.empty()) {
      reason_ = cat(*label, ": no one graph does what it does whether the dynamic dimension ",
                    describe_change(trace, other));
    }
    return !label;
  }

  // Only one that covers the old candidate's point, or cuts out another resize, is a step forward.
  // This ends the search at once where each extent has a graph of its own.
  bool may_replace(Trace& next, const Trace& old) {
    next.formulas.drop_guards();
    return next.cuts.size() != old.cuts.size() || !agreement_.first_difference(next, old);
  }

  Subject& subject_;
  Agreement agreement_;
  std::set<Point> traced_;
  std::vector<Point> candidates_;
  std::string reason_;  // the first disagreement
};

}  // namespace

TracePtr general_trace(Subject& subject) { return Search(subject).run(); }

}  // namespace weft::onnx::exporting
