#include "precision_cost.h"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "comparison.h"
#include "json.h"
#include "median.h"
#include "text.h"
#include "value_info.h"

namespace weft::cli {
namespace {

struct Trial {
  std::vector<std::string> names;
  std::vector<HostArray> outputs;
  double median_ms = 0;
};

// The cache of a decoder is no result of its own, and its dtype depends on the settings.
Trial try_settings(const std::string& model_path, const InputSettings& inputs,
                   const RuntimeSettings& runtime) {
  constexpr int kTimedRuns = 5;
  const Context context = runtime.create_context();
  const Model model = inputs.load_model(runtime, context, model_path);
  Session session(model);
  const std::vector<Tensor> tensors = inputs.read(context, model, session);
  const std::vector<weft_value_info> infos = output_infos(model);
  const bool ties_cache = inputs.needs_cache(model);
  Trial trial;
  std::vector<size_t> wanted;
  for (size_t i = 0; i < infos.size(); ++i) {
    if (ties_cache && infos[i].role == WEFT_ROLE_CACHE) continue;
    wanted.push_back(i);
    trial.names.emplace_back(infos[i].name);
  }
  std::vector<double> times;
  for (int run = 0; run <= kTimedRuns; ++run) {
    session.reset_state();
    trial.outputs.clear();
    const auto start = std::chrono::steady_clock::now();
    for (const Tensor& output : session.run_selected(tensors, wanted)) {
      trial.outputs.push_back(to_array(output));
    }
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    if (run > 0) times.push_back(time.count());
  }
  trial.median_ms = median(times);
  return trial;
}

}  // namespace

std::string precision_cost(const std::string& model_path, const InputSettings& inputs,
                           const RuntimeSettings& runtime, bool as_json) {
  RuntimeSettings exact_runtime = runtime;
  exact_runtime.precision = "exact";
  exact_runtime.half_storage = exact_runtime.half_cache = false;
  const Trial exact = try_settings(model_path, inputs, exact_runtime);
  const Trial chosen = try_settings(model_path, inputs, runtime);

  std::string text;
  std::vector<Json> outputs;
  for (size_t i = 0; i < exact.outputs.size(); ++i) {
    const HostArray& actual = chosen.outputs[i];
    const HostArray& expected = exact.outputs[i];
    const RelativeError error = relative_error(actual, expected);
    text += format("output %s %s: ", quote(exact.names[i]).c_str(), actual.type().c_str());
    text += actual.shape != expected.shape
                ? "with exact arithmetic it is " + expected.type() + '\n'
                : format("error %.1e rms, %.1e at most\n", error.root_mean_square, error.largest);
    outputs.push_back(Json::object({{"name", exact.names[i]},
                                    {"rms_error", error.root_mean_square},
                                    {"largest_error", error.largest}}));
  }
  if (as_json) {
    return Json::object({{"outputs", outputs},
                         {"median_ms", chosen.median_ms},
                         {"exact_median_ms", exact.median_ms}})
        .text();
  }
  return text + format("a run takes %.3f ms, and %.3f ms with exact arithmetic\n", chosen.median_ms,
                       exact.median_ms);
}

}  // namespace weft::cli
