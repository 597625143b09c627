// A model may take only some extents: multiples of 32, or those below a limit. So each dimension
// first finds a run of extents that trace. The probes then cover consecutive places in the runs,
// which shows each remainder of a stride, and a ladder of doubling extents, which shows the deep
// layers' remainders and any bound that small extents stay under.
//
// The runs start well above 1, where ops skip work and broadcasting hides which axes are meant.
// A last ladder goes down from there, and shows any bound that the runs are already past.
#include "src/onnx/export/probes.h"

#include <algorithm>
#include <map>
#include <set>

#include "src/core/error.h"
#include "src/onnx/export/decompose.h"
#include "src/ops/decompose.h"
#include "src/passes/passes.h"
#include "src/passes/rebuild.h"

namespace weft::onnx::exporting {
namespace {

constexpr int64_t kRunLength = 16;
constexpr int64_t kFewestProbes = 6;
constexpr int64_t kRunDistance = 128;  // from the example
constexpr int64_t kLowestRung = 32;
constexpr int64_t kHighestRung = 4096;

// A kind of primitive, the rank of its result, and the axes of that with an extent of 0 or 1.
using Outline = std::tuple<size_t, int, AxisMask>;

class Tracer final : public GraphBuilder {
 public:
  using GraphBuilder::emit;
  using GraphBuilder::GraphBuilder;

  // The base folds constants only up to some size, which would make the probes differ.
  void emit(const Primitive& op, Operands inputs, std::span<Value> outputs) override {
    constexpr int64_t kLargeBytes = int64_t{1} << 20;
    constexpr int kMaxDepth = 32;
    AxisMask short_axes = 0;
    for (int axis = 0; axis < outputs[0].rank(); ++axis) {
      if (outputs[0].dim(axis) <= 1) short_axes |= axis_bit(axis);
    }
    const bool is_idle =
        std::holds_alternative<Reshape>(op) && inputs[0]->dims() == outputs[0].dims();
    if (short_axes != 0 && !is_idle) outlines.emplace(op.index(), outputs[0].rank(), short_axes);
    const bool folds = std::ranges::all_of(inputs, [](const Value* input) {
      return input->constant && input->constant->depth < kMaxDepth;
    });
    if (!folds || outputs.size() != 1 || outputs[0].type().bytes() <= kLargeBytes) {
      return GraphBuilder::emit(op, inputs, outputs);
    }
    Constant::Expression expression{op, {}};
    for (const Value* input : inputs) expression.inputs.push_back(input->constant);
    outputs[0] = Value::of(make_constant(outputs[0].type().row_major(), std::move(expression)));
  }

  std::vector<Value> call(const Program& program, std::span<const Value> inputs) override {
    branches.push_back(&program);
    return GraphBuilder::call(program, inputs);
  }

  std::vector<const Program*> branches;  // the subgraphs that were taken
  std::set<Outline> outlines;
};

struct Trace {
  Graph graph;
  std::vector<const Program*> branches;
  std::set<Outline> outlines;
  bool is_top_rung = false;
  int lowered = -1;  // the dimension that is below its run, if one is
};

// Axes of the inputs that always have one extent.
struct Dimension {
  std::string name;
  std::vector<std::pair<size_t, int>> axes;
  int64_t example = 0;
  // Its run is origin + step, origin + 2 * step, and so on. The step is 0 until one is found.
  int64_t origin = 0;
  int64_t step = 0;

  bool is_like(const Dimension& other) const {
    return name == other.name && (!name.empty() || axes[0].second == other.axes[0].second);
  }
};

using Extents = std::vector<int64_t>;  // one for each dimension

// The first node at which the graphs' kinds of nodes differ, or null.
const Node* first_difference(const Graph& a, const Graph& b) {
  const auto same_kind = [](const Node& x, const Node& y) { return x.op.index() == y.op.index(); };
  const auto [in_a, in_b] = std::ranges::mismatch(a.nodes, b.nodes, same_kind);
  if (a.nodes.size() > b.nodes.size()) return &*in_a;
  return in_b != b.nodes.end() ? &*in_b : nullptr;
}

class Prober {
 public:
  Prober(const Program& program, const std::vector<Value>& variables, const Engine& engine)
      : program_(program),
        inputs_(program.inputs.data(), program.inputs.size() - variables.size()),
        variables_(variables),
        engine_(engine) {}

  std::vector<Graph> run() {
    list_dimensions();
    find_examples();
    std::vector<Trace> traces;
    if (dimensions_.empty()) {
      traces.push_back(trace({}));
    } else {
      find_runs();
      traces = trace_runs();
      trace_between_steps(traces);
      trace_ladders(traces);
      trace_below_runs(traces);
      check_branches(traces);
    }
    WeightCache weights;
    for (Trace& probe : traces) {
      remove_dead_nodes(probe.graph);
      probe.graph = replace_nodes(probe.graph, engine_,
                                  [](Builder& b, const Node& node, std::span<const Value> in) {
                                    return ops::decompose(b, node.op, in);
                                  });
      probe.graph = simplify(probe.graph, engine_, weights);
      fuse_epilogues(probe.graph, engine_, weights);
      probe.graph = decompose(probe.graph, engine_);
    }
    return without_coincidences(traces);
  }

 private:
  void list_dimensions() {
    for (size_t index = 0; index < inputs_.size(); ++index) {
      const Port& port = inputs_[index];
      if (!port.dtype || !port.dims) {
        fail(Code::kUnsupported, "input ", Quoted{port.name}, " declares no dtype or no rank");
      }
      for (int axis = 0; axis < port.dims->size(); ++axis) {
        if ((*port.dims)[axis] >= 0) continue;
        dimensions_.push_back({port.dim_names.empty() ? "" : port.dim_names[axis],
                               {{index, axis}},
                               port.example.empty() ? 0 : port.example[axis]});
      }
    }
    if (program_.dim_names_bind) join_dimensions_without_runs();
  }

  void join_dimensions_without_runs() {
    std::vector<Dimension> joined;
    for (Dimension& dimension : dimensions_) {
      const auto first = std::ranges::find_if(joined, [&](const Dimension& earlier) {
        return earlier.step == 0 && dimension.step == 0 && earlier.is_like(dimension);
      });
      if (first == joined.end()) {
        joined.push_back(std::move(dimension));
      } else {
        first->axes.push_back(dimension.axes[0]);
      }
    }
    dimensions_ = std::move(joined);
  }

  Trace trace(const Extents& extents) const {
    std::vector<Dims> shapes;
    for (const Port& port : inputs_) shapes.push_back(*port.dims);
    for (size_t i = 0; i < extents.size(); ++i) {
      for (const auto& [input, axis] : dimensions_[i].axes) shapes[input][axis] = extents[i];
    }
    Trace result;
    Tracer b(result.graph, engine_);
    std::vector<Value> inputs;
    for (size_t i = 0; i < shapes.size(); ++i) {
      inputs.push_back(b.add_input({*inputs_[i].dtype, shapes[i]}));
    }
    inputs.insert(inputs.end(), variables_.begin(), variables_.end());
    std::vector<Value> slots = bind_slots(program_, inputs);
    for (const Call& call : program_.calls) {
      b.set_label(call.label);
      try {
        replay_call(b, call, slots);
      } catch (const NeedsRunTime&) {
        fail(Code::kUnsupported, call.label,
             ": its shapes or its control flow depend on the data, so it cannot be saved");
      }
    }
    for (const Port& port : program_.outputs) {
      require_tensor_output(port, slots[port.slot]);
      b.add_output(slots[port.slot]);
    }
    result.branches = std::move(b.branches);
    result.outlines = std::move(b.outlines);
    return result;
  }

  std::optional<Trace> try_trace(const Extents& extents) {
    try {
      return trace(extents);
    } catch (const Error& error) {
      if (error.code() == Code::kOutOfMemory) throw;
      last_error_ = error.what();
      return std::nullopt;
    }
  }

  Extents examples() const {
    Extents extents;
    for (const Dimension& dimension : dimensions_) extents.push_back(dimension.example);
    return extents;
  }

  // A loaded model comes without examples.
  void find_examples() {
    if (dimensions_.empty() || dimensions_[0].example > 0) return;
    for (const int64_t extent : {64, 224, 256, 512, 32, 2, 1}) {
      for (Dimension& dimension : dimensions_) dimension.example = extent;
      if (try_trace(examples())) return;
    }
  }

  // A whole run is best: with gaps in the runs of several dimensions, few places are left.
  void find_run(size_t index) {
    find_run(index, kRunLength);
    if (dimensions_[index].step == 0) find_run(index, kFewestProbes);
  }

  void find_run(size_t index, int64_t length) {
    Dimension& dimension = dimensions_[index];
    Extents extents = examples();
    const auto traces_at = [&](int64_t extent) {
      extents[index] = extent;
      return try_trace(extents).has_value();
    };
    const int64_t example = std::max<int64_t>(dimension.example, 1);
    const int64_t steps[] = {1, 2, 3, 4, 8, 16, 32, 64, example};
    // Far above the example; just above it; and below it, where it may be the most that works.
    for (const int64_t distance : {kRunDistance, int64_t{0}, 1 - example}) {
      for (const int64_t step : steps) {
        const int64_t origin = example + distance / step * step;
        int64_t traced = 0;
        while (traced < length && traces_at(origin + (traced + 1) * step)) ++traced;
        if (traced < length) continue;
        dimension.origin = origin;
        dimension.step = step;
        return;
      }
    }
  }

  // An exporter may give one name to unrelated axes, so those of a loaded model count as one
  // dimension only if they cannot change alone.
  void find_runs() {
    trace(examples());
    for (size_t i = 0; i < dimensions_.size(); ++i) find_run(i);
    join_dimensions_without_runs();
    for (size_t i = 0; i < dimensions_.size(); ++i) {
      if (dimensions_[i].step == 0) find_run(i);
      if (dimensions_[i].step > 0) continue;
      const auto [input, axis] = dimensions_[i].axes[0];
      fail(Code::kUnsupported, "axis ", axis, " of input ", Quoted{inputs_[input].name},
           " is dynamic, but works only with the extent ", dimensions_[i].example, ": ",
           last_error_);
    }
  }

  // Each dimension walks its run in another order, so that none looks like a function of another.
  Extents place_in_runs(int64_t place) const {
    Extents extents;
    for (const Dimension& dimension : dimensions_) {
      const int64_t turn = std::ssize(extents);
      const int64_t offset = (place * (2 * turn + 1) + 5 * turn) % kRunLength;
      extents.push_back(dimension.origin + (offset + 1) * dimension.step);
    }
    return extents;
  }

  std::vector<Trace> trace_runs() {
    std::vector<Trace> traces;
    for (int64_t place = 0; place < kRunLength; ++place) {
      std::optional<Trace> probe = try_trace(place_in_runs(place));
      if (!probe) continue;
      traces.push_back(std::move(*probe));
      places_.push_back(place);
    }
    if (std::ssize(traces) >= kFewestProbes) return traces;
    fail(Code::kUnsupported, "the model works with too few extents of its dynamic dimensions to ",
         "show how it depends on them: ", last_error_);
  }

  // A model that needs multiples of 32 may take some odd extents too, and pad differently at those.
  void trace_between_steps(std::vector<Trace>& traces) {
    for (size_t i = 0; i < dimensions_.size(); ++i) {
      for (int64_t offset = 1; offset < std::min(dimensions_[i].step, kLowestRung); ++offset) {
        Extents extents = place_in_runs(places_[traces.size() % places_.size()]);
        extents[i] += offset;
        if (std::optional<Trace> probe = try_trace(extents)) traces.push_back(std::move(*probe));
      }
    }
  }

  void trace_ladders(std::vector<Trace>& traces) {
    uint64_t noise = 1;
    for (size_t i = 0; i < dimensions_.size(); ++i) {
      const Dimension& dimension = dimensions_[i];
      const size_t first_rung = traces.size();
      for (int64_t rung = kLowestRung; rung <= kHighestRung; rung *= 2) {
        noise = noise * 6364136223846793005U + 1442695040888963407U;
        const auto draw = static_cast<int64_t>(noise >> 40);
        Extents extents = place_in_runs(places_[traces.size() % places_.size()]);
        extents[i] = dimension.origin + round_up(rung + draw % rung, dimension.step);
        if (std::optional<Trace> probe = try_trace(extents)) traces.push_back(std::move(*probe));
      }
      if (traces.size() > first_rung) traces.back().is_top_rung = true;
    }
  }

  // A probe in which some axis has shrunk to 1 is left out, since ops skip their work there.
  void trace_below_runs(std::vector<Trace>& traces) {
    for (size_t i = 0; i < dimensions_.size(); ++i) {
      const Dimension& dimension = dimensions_[i];
      std::set<int64_t> rungs = {dimension.example};
      for (const int64_t rung : {2, 3, 5, 8, 13, 21, 34, 55, 89})
        rungs.insert(round_up(rung, dimension.step));
      for (const int64_t rung : rungs) {
        if (rung < 2 || rung > dimension.origin) continue;
        Extents extents = place_in_runs(places_[traces.size() % places_.size()]);
        extents[i] = rung;
        std::optional<Trace> probe = try_trace(extents);
        if (!probe || !std::ranges::includes(traces[0].outlines, probe->outlines)) continue;
        probe->lowered = static_cast<int>(i);
        traces.push_back(std::move(*probe));
      }
    }
  }

  // Models often treat an extent of 1 specially, which no probe has.
  void check_branches(const std::vector<Trace>& traces) {
    const auto check = [&](const Trace& probe) {
      if (probe.branches == traces[0].branches) return;
      fail(Code::kUnsupported, "an If or a Loop of the model depends on a dynamic dimension; ",
           "apply the model to inputs of a fixed shape, and save that");
    };
    for (const Trace& probe : traces) check(probe);
    for (size_t i = 0; i < dimensions_.size(); ++i) {
      Extents extents = place_in_runs(places_[0]);
      for (const int64_t extent : {int64_t{1}, dimensions_[i].example}) {
        extents[i] = extent;
        if (const std::optional<Trace> probe = try_trace(extents)) check(*probe);
      }
    }
  }

  // At a lone extent an op may have nothing to do, like a resize to that very size. Such probes are
  // dropped. If many differ, or the largest does, or two small ones, the graph itself depends on
  // the extents.
  static std::vector<Graph> without_coincidences(std::vector<Trace>& traces) {
    const Node* difference = nullptr;
    for (const size_t reference : {size_t{0}, traces.size() / 2}) {
      std::vector<Graph*> alike;
      bool has_both_ends = true;
      std::map<int, int> small_differences;  // by dimension
      for (Trace& probe : traces) {
        const Node* node = first_difference(traces[reference].graph, probe.graph);
        if (node == nullptr) {
          alike.push_back(&probe.graph);
        } else {
          difference = node;
          const bool is_second_small = probe.lowered >= 0 && ++small_differences[probe.lowered] > 1;
          has_both_ends = has_both_ends && !probe.is_top_rung && !is_second_small;
        }
      }
      if (!has_both_ends || 8 * alike.size() < 7 * traces.size()) continue;
      std::vector<Graph> graphs;
      for (Graph* graph : alike) graphs.push_back(std::move(*graph));
      return graphs;
    }
    fail(Code::kUnsupported, difference->label,
         ": what it does changes with the extent of a dynamic dimension");
  }

  const Program& program_;
  std::span<const Port> inputs_;
  const std::vector<Value>& variables_;
  const Engine& engine_;
  std::vector<Dimension> dimensions_;
  std::vector<int64_t> places_;  // in the runs, that traced
  std::string last_error_;
};

}  // namespace

std::vector<Graph> trace_probes(const Program& program, const std::vector<Value>& variables,
                                const Engine& engine) {
  return Prober(program, variables, engine).run();
}

}  // namespace weft::onnx::exporting
