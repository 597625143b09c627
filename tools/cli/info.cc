// weft info: what a model declares and, for given input shapes, what it compiles to.
#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <set>
#include <utility>

#include "inputs.h"
#include "json.h"
#include "runtime.h"
#include "value_info.h"

namespace weft::cli {
namespace {

constexpr size_t kMetadataBytesShown = 200;

struct Facts {
  std::vector<std::pair<std::string, std::string>> metadata;
  std::vector<weft_value_info> inputs;
  std::vector<weft_value_info> outputs;
  std::optional<weft_session_info> compiled;
  // With --values.
  std::vector<weft_value_info> weights;
  std::vector<weft_value_info> values;
};

Facts declared_facts(const Model& model) {
  Facts facts{.inputs = input_infos(model), .outputs = output_infos(model)};
  const char* key = nullptr;
  const char* value = nullptr;
  while (weft_model_metadata(model, facts.metadata.size(), &key, &value)) {
    facts.metadata.emplace_back(key, value);
  }
  return facts;
}

// Puts the shapes of one compiled form in place of the declared ones.
void add_compiled_facts(const Session& session, const std::vector<Tensor>& inputs, Facts& facts) {
  facts.compiled = session.info();
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i]) continue;
    const Shape shape = inputs[i].shape();
    facts.inputs[i].rank = static_cast<int32_t>(shape.size());
    std::copy(shape.begin(), shape.end(), facts.inputs[i].shape);
  }
  for (size_t i = 0; i < facts.outputs.size(); ++i) {
    facts.outputs[i] = session.output_info(i);
  }
}

std::string model_as_text(const Facts& facts) {
  std::string text;
  const auto add_line = [&text](const std::string& key, const std::string& value) {
    text += format("%-12s %s\n", key.c_str(), value.c_str());
  };
  for (const auto& [key, value] : facts.metadata) {
    if (key == "onnx.graph_name" || key == "onnx.producer_version") continue;  // they tell little
    const char* ellipsis = value.size() > kMetadataBytesShown ? "..." : "";
    add_line(printable(key), printable(value.substr(0, kMetadataBytesShown)) + ellipsis);
  }
  // A cache has dozens of tensors, which would bury the rest.
  const auto add_values = [&](const char* kind, const std::vector<weft_value_info>& infos) {
    const auto cached = std::ranges::count(infos, WEFT_ROLE_CACHE, &weft_value_info::role);
    bool shows_cache = false;
    for (const weft_value_info& info : infos) {
      std::string line = quote(info.name) + ' ' + declared_type(info);
      if (info.role == WEFT_ROLE_SUPPLIED) line += ", optional";
      if (info.role == WEFT_ROLE_CACHE) {
        if (std::exchange(shows_cache, true)) continue;
        line += ", the first of the cache's " + counted(cached, "tensor");
      }
      add_line(kind, line);
    }
  };
  add_values("input", facts.inputs);
  add_values("output", facts.outputs);
  add_values("weight", facts.weights);
  add_values("value", facts.values);
  if (facts.compiled) {
    add_line("steps", format("%" PRIu64, facts.compiled->step_count));
    if (facts.compiled->launch_count > 0)
      add_line("launches", format("%" PRIu64, facts.compiled->launch_count));
    add_line("arena", byte_count(facts.compiled->arena_bytes));
    add_line("weights", byte_count(facts.compiled->weight_bytes));
    add_line("allocates", facts.compiled->allocates ? "on each run" : "nothing in a warm run");
  }
  return text;
}

// An extent is a number, a name, or null.
Json values_json(const std::vector<weft_value_info>& infos) {
  std::vector<Json> values;
  for (const weft_value_info& info : infos) {
    std::vector<Json> shape;
    for (int axis = 0; axis < info.rank; ++axis) {
      shape.push_back(info.shape[axis] >= 0 ? Json(info.shape[axis]) : Json(info.dim_names[axis]));
    }
    std::vector<Json::Member> members = {
        {"name", info.name},
        {"dtype", weft_dtype_name(info.dtype)},
        {"shape", info.rank < 0 ? Json(nullptr) : Json(shape)},
    };
    constexpr const char* kRoles[] = {"plain", "tokens", "cache", "supplied"};
    if (info.role != WEFT_ROLE_PLAIN && info.role != WEFT_ROLE_WEIGHT) {
      members.emplace_back("role", kRoles[info.role]);
    }
    values.push_back(Json::object(members));
  }
  return values;
}

std::string model_as_json(const Facts& facts, bool with_values) {
  std::vector<Json::Member> members = {
      {"metadata", Json::object({facts.metadata.begin(), facts.metadata.end()})},
      {"inputs", values_json(facts.inputs)},
      {"outputs", values_json(facts.outputs)},
  };
  if (with_values) {
    members.emplace_back("weights", values_json(facts.weights));
    members.emplace_back("values", values_json(facts.values));
  }
  if (facts.compiled) {
    members.emplace_back("steps", facts.compiled->step_count);
    members.emplace_back("launches", facts.compiled->launch_count);
    members.emplace_back("arena_bytes", facts.compiled->arena_bytes);
    members.emplace_back("weight_bytes", facts.compiled->weight_bytes);
    members.emplace_back("allocates", facts.compiled->allocates != 0);
  }
  return Json::object(members).text();
}

class InfoCommand : public Command {
 public:
  const char* name() const override { return "info"; }

  void declare(Options& options) override {
    options.describe("Show a model's inputs and outputs, or its compiled form",
                     "With --steps, --dot, --shape or -i, the model is compiled as well.\n\n"
                     "Examples:\n"
                     "  weft info model.onnx\n"
                     "  weft info model.onnx --values\n"
                     "  weft info model.onnx --shape 1x3x224x224 --dot | dot -Tsvg > graph.svg");
    options.argument("MODEL", model_path_, "An .onnx file");
    inputs_.declare_files(options);
    inputs_.declare_shapes(options);
    options.flag("--values", values_, "List its weights and inner values too, with their shapes");
    options.flag("--needs", needs_, "List its ops and dtypes, for the build option -Dmodels");
    options.flag("--steps", steps_, "List the compiled model's kernels");
    options.flag("--dot", dot_, "Print the compiled graph for Graphviz");
    options.flag("--json", json_, "Print one JSON object");
    inputs_.image.declare(options);
    runtime_.declare(options);
  }

  void run() override {
    if (steps_ + dot_ + json_ + needs_ > 1) {
      throw UsageError("choose one of --steps, --dot, --json and --needs");
    }
    if (values_ && (dot_ || needs_))
      throw UsageError("--values goes with neither --dot nor --needs");
    const Context context = runtime_.create_context();
    const Model model = inputs_.load_model(runtime_, context, model_path_);
    if (needs_) {
      std::fputs(weft_model_needs(model), stdout);
      return;
    }
    Session session(model);
    Facts facts = declared_facts(model);
    if (steps_ || dot_ || !inputs_.files.empty() || !inputs_.shapes.empty()) {
      const std::vector<Tensor> inputs = inputs_.read_or_make_up(context, model, session);
      session.prepare(inputs);
      add_compiled_facts(session, inputs, facts);
    }
    if (values_) add_inner_values(context, model, facts);
    std::string report = dot_    ? printable_lines(session.describe(WEFT_DESCRIBE_DOT))
                         : json_ ? model_as_json(facts, values_)
                                 : model_as_text(facts);
    if (steps_) report += '\n' + printable_lines(session.describe());
    std::fputs(report.c_str(), stdout);
  }

 private:
  void add_inner_values(const Context& context, const Model& model, Facts& facts) const {
    std::set<std::string> outputs;
    std::vector<std::string> names;
    for (const weft_value_info& output : facts.outputs)
      outputs.insert(names.emplace_back(output.name));
    for (const weft_value_info& info : model.values()) {
      if (info.role == WEFT_ROLE_WEIGHT) {
        facts.weights.push_back(info);
      } else if (!outputs.contains(info.name)) {
        facts.values.push_back(info);
        if (info.rank < 0) names.emplace_back(info.name);
      }
    }
    // The shapes are those of a second model, which has each computed value as an output.
    try {
      RuntimeSettings plain = runtime_;
      plain.no_optimize = true;
      const Model opened = inputs_.load_model(plain, context, model_path_, names);
      Session session(opened);
      session.prepare(inputs_.read_or_make_up(context, opened, session));
      size_t next = facts.outputs.size();
      for (weft_value_info& info : facts.values) {
        if (info.rank >= 0) continue;
        const weft_value_info found = session.output_info(next++);
        info.dtype = found.dtype;
        info.rank = found.rank;
        std::ranges::copy(found.shape, info.shape);
      }
    } catch (const std::runtime_error& failure) {
      std::fprintf(stderr, "weft: the values' shapes are not known: %s\n",
                   printable_lines(failure.what()).c_str());
    }
  }

  std::string model_path_;
  InputSettings inputs_;
  bool values_ = false;
  bool needs_ = false;
  bool steps_ = false;
  bool dot_ = false;
  bool json_ = false;
  RuntimeSettings runtime_;
};

}  // namespace

std::unique_ptr<Command> make_info_command() { return std::make_unique<InfoCommand>(); }

}  // namespace weft::cli
