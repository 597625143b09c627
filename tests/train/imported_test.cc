// Gradients through imported models, and fine-tuning them.
#include <algorithm>
#include <cmath>

#include "tests/train/support.h"

namespace weft_test {
namespace {

// sum(y * weights) over the f32 outputs y of a model, with fixed random weights.
class Objective {
 public:
  explicit Objective(const std::vector<Data>& outputs) {
    Random random(7);
    for (const Data& y : outputs) weights_.push_back(random.values(WEFT_F32, y.shape));
  }

  weft_tensor* record(Scope s, const std::vector<weft_tensor*>& outputs) const {
    weft_tensor* total = weft_scalar(s, WEFT_F32, 0);
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (weft_tensor_dtype(outputs[i]) != WEFT_F32) continue;
      weft_tensor* terms = weft_binary(s, WEFT_MUL, outputs[i], constant(s, weights_[i]));
      total =
          weft_binary(s, WEFT_ADD, total, weft_reduce(s, WEFT_REDUCE_SUM, terms, nullptr, 0, 0));
    }
    return total;
  }

  // How it changes from one set of outputs to another, and the size of the terms that do.
  struct Change {
    double sum = 0;
    double size = 0;
  };
  Change change(const std::vector<Data>& from, const std::vector<Data>& to) const {
    Change result;
    for (size_t i = 0; i < from.size(); ++i) {
      if (from[i].shape != to[i].shape) return {kNan, 0};
      for (int64_t k = 0, count = from[i].count(); from[i].dtype == WEFT_F32 && k < count; ++k) {
        if (to[i].bits(k) == from[i].bits(k)) continue;
        result.sum += (to[i].at(k) - from[i].at(k)) * weights_[i].at(k);
        result.size = std::hypot(result.size, from[i].at(k));
      }
    }
    return result;
  }

 private:
  std::vector<Data> weights_;
};

// The gradient for one input, with the others as constants.
Data input_gradient(const OnnxCase& c, const Objective& objective, size_t which) {
  weft::Scope s(main_context());
  std::vector<weft_tensor*> inputs;
  for (const Data& value : c.inputs) {
    inputs.push_back(inputs.size() == which ? input(s, "x", value) : constant(s, value));
  }
  std::vector<weft_tensor*> outputs(c.model.output_count());
  weft_model_apply(s, c.model, inputs.data(), inputs.size(), outputs.data(), outputs.size());
  weft_tensor* gradient = nullptr;
  weft_gradients(s, objective.record(s, outputs), &inputs[which], 1, &gradient);
  const weft::Model model = weft::Model::compile(s, {s.keep(gradient)});
  return download(model.run({upload(main_context(), c.inputs[which])})[0].get());
}

// At a kink or a tie, a gradient may be anything between the slopes on the two sides.
void check_elements(OnnxCase c, const Objective& objective, size_t which, const Data& gradient) {
  const auto outputs = [&] {
    return download_all(c.model.run(upload_all(main_context(), c.inputs)));
  };
  const std::vector<Data> middle = outputs();
  const bool has_nan = std::isnan(dot(middle[0], middle[0]));
  Data& x = c.inputs[which];
  Random random(which);
  for (int64_t turn = 0; turn < std::min<int64_t>(x.count(), 4); ++turn) {
    const int64_t i = x.count() <= 4 ? turn : random.integer(0, x.count() - 1);
    const double value = x.at(i);
    double slopes[2];
    double rounding = 0;
    for (const int side : {0, 1}) {
      x.set(i, value + (side == 0 ? -1 : 1) * std::clamp(std::abs(value), 1.0, 16.0) / 512);
      const Objective::Change change = objective.change(middle, outputs());
      slopes[side] = change.sum / (x.at(i) - value);
      rounding += 4e-7 * change.size / std::abs(x.at(i) - value);
    }
    x.set(i, value);
    if (!std::isfinite(slopes[0] + slopes[1]) || (has_nan && std::isnan(gradient.at(i)))) continue;
    INFO("input ", which, ", element ", i, ": ", gradient.at(i), " against ", slopes[0], " and ",
         slopes[1]);
    const double middle_slope = (slopes[0] + slopes[1]) / 2;
    CHECK_LE(std::abs(gradient.at(i) - middle_slope),
             std::abs(slopes[1] - slopes[0]) / 2 +
                 1e-3 * (std::abs(slopes[0]) + std::abs(slopes[1]) + 1) + rounding);
  }
}

// Inputs that decide shapes. Recording runs them as zeros, which are no valid values for them.
bool decides_shapes(const std::string& name, size_t which) {
  const auto is = [&](const char* op) { return name.starts_with(std::string("test_") + op); };
  const bool scales = (is("resize") || is("upsample")) && name.find("crop") == std::string::npos;
  return is("range") || is("mel") ||
         ((scales || is("onehot") || is("training_dropout")) && which == 1);
}

// The name that the error must give, if the input has no gradient.
const char* op_without_gradient(const std::string& name, size_t which) {
  if (name.starts_with("test_onehot") && which == 0) return "OneHot";
  if (name.starts_with("test_gridsample_nearest") && which == 1) return "GridSample";
  if (name.starts_with("test_resize") && which == 1) return "Resize";
  if (name.starts_with("test_training_dropout") && name.find("zero") == std::string::npos)
    return "Dropout";
  const std::pair<const char*, const char*> refusals[] = {
      {"bernoulli_seed_expanded", "RandomUniformLike"},
      {"bernoulli_seed", "Bernoulli"},
      {"ceil", "Ceil"},
      {"det", "Det"},
      {"floor", "Floor"},
      {"hardmax", "Hardmax"},
      {"loop11", "Loop"},
      {"roialign", "RoiAlign"},
      {"round", "Round"},
      {"scan", "Scan"},
      {"sign", "Sign"},
      {"unique", "Unique"}};
  for (const auto& [prefix, op] : refusals) {
    if (name.starts_with(std::string("test_") + prefix)) return op;
  }
  return nullptr;
}

// Moves every weight a little along its gradient, in both directions.
void check_weight_gradients(OnnxCase c) {
  // On its real input a classifier is so sure that nothing but rounding moves its output.
  for (Data& x : c.inputs) {
    if (x.dtype != WEFT_F32) continue;
    const double size = std::sqrt(dot(x, x) / static_cast<double>(x.count()));
    x = Random(1).values(WEFT_F32, x.shape, -size, size);
  }
  const std::vector<Data> original =
      download_all(c.model.run(upload_all(main_context(), c.inputs)));
  const Objective objective(original);
  weft::Variables variables(main_context(), 0);
  variables.add_weights(c.model);
  weft::Scope s(main_context());
  std::vector<weft_tensor*> inputs;
  for (const Data& value : c.inputs) inputs.push_back(constant(s, value));
  std::vector<weft_tensor*> outputs(original.size());
  weft_model_apply_variables(s, c.model, variables, inputs.data(), inputs.size(), outputs.data(),
                             outputs.size());
  std::vector<weft::Tensor> kept;
  for (weft_tensor* output : outputs) kept.push_back(s.keep(output));
  const weft::Model forward = weft::Model::compile(s, kept);
  const std::vector<Data> middle = download_all(forward.run({}));
  for (size_t i = 0; i < middle.size(); ++i) {
    CHECK_EQ(mismatch(middle[i], original[i], {1e-4, 1e-3, false}), "");
  }

  std::vector<const char*> names;
  std::vector<weft_tensor*> symbols;
  for (size_t i = 0; i < variables.size(); ++i) {
    if (variables.info(i).trainable == 0) continue;
    symbols.push_back(weft_variable(s, variables, names.emplace_back(variables.info(i).name)));
  }
  weft_gradients(s, objective.record(s, outputs), symbols.data(), symbols.size(), symbols.data());
  kept.clear();
  for (weft_tensor* gradient : symbols) kept.push_back(s.keep(gradient));
  const std::vector<Data> gradients = download_all(weft::Model::compile(s, kept).run({}));

  // Each step is a share of the weight's own size, so that every layer counts and none is lost in
  // rounding. The expected change is that of the steps as they were stored.
  double expected = 0;
  std::vector<Data> starts;
  for (const char* name : names) starts.push_back(value_of(variables, name));
  const auto outputs_at = [&](double step) {
    for (size_t k = 0; k < names.size(); ++k) {
      const std::vector<double> start = starts[k].values();
      const std::vector<double> slope = gradients[k].values();
      const double size = std::sqrt(dot(starts[k], starts[k]) / dot(gradients[k], gradients[k]));
      Data moved = starts[k];
      for (size_t i = 0; i < start.size() && std::isfinite(size); ++i) {
        moved.set(i, start[i] + step * size * slope[i]);
        expected += std::copysign(1, step) * (moved.at(i) - start[i]) * slope[i];
      }
      variables.set(names[k], upload(main_context(), moved));
    }
    return download_all(forward.run({}));
  };
  // In f32 the step that is clear of both rounding and curvature differs from model to model.
  double least_error = 1;
  for (const double step : {1e-5, 2e-6, 1e-6}) {
    expected = 0;
    const std::vector<Data> below = outputs_at(-step);
    const double measured = objective.change(below, outputs_at(step)).sum;
    least_error = std::min(least_error, std::abs(measured / expected - 1));
  }
  CHECK_LT(least_error, 0.01);
}

}  // namespace

TEST_CASE("gradients through ONNX's test cases agree with finite differences") {
  const std::vector<std::filesystem::path> folders = conformance_folders();
  int checked = 0;
  for (const std::filesystem::path& folder : folders) {
    const std::string name = folder.filename().string();
    INFO(name);
    OnnxCase c;
    try {
      c = load_case(main_context(), folder);
    } catch (const weft::Error&) {
      continue;  // tests/onnx says which cases must run
    }
    const std::vector<Data> outputs =
        download_all(c.model.run(upload_all(main_context(), c.inputs)));
    if (std::ranges::count(outputs, WEFT_F32, &Data::dtype) == 0) continue;
    const Objective objective(outputs);
    for (size_t which = 0; which < c.inputs.size(); ++which) {
      if (c.inputs[which].dtype != WEFT_F32 || decides_shapes(name, which)) continue;
      try {
        check_elements(c, objective, which, input_gradient(c, objective, which));
        ++checked;
      } catch (const weft::Error& error) {
        const std::string message = error.what();
        const char* op = op_without_gradient(name, which);
        const bool is_expected = op != nullptr && message.find(op) != std::string::npos &&
                                 message.ends_with("no gradient");
        CHECK_MESSAGE(is_expected, "input ", which, ": ", message);
      }
    }
  }
  CHECK((folders.empty() || checked > 900));
}

TEST_CASE("gradients through scatters that reduce agree with finite differences") {
  const std::vector<fs::path> folders = conformance_folders();
  const auto folder = std::ranges::find(folders, "test_scatternd_multiply", &fs::path::filename);
  if (folder == folders.end()) return;
  OnnxCase c = load_case(main_context(), *folder);
  Random random(2);
  for (const char* reduction : {"mul", "max", "min"}) {
    INFO(std::string(reduction));
    // The opset is the file's last byte, and 18 is the first with all three.
    std::string bytes = read_file(folder->string() + "/model.onnx");
    bytes.replace(bytes.find("\3mul") + 1, 3, reduction).back() = 18;
    c.model = weft::Model::load_memory(main_context(), bytes.data(), bytes.size());
    for (int turn = 0; turn < 20; ++turn) {
      // Few distinct values make for zeros and ties.
      for (const size_t which : {0, 2}) {
        const Shape shape = {which == 0 ? 4 : 2, 4, 4};
        c.inputs[which] = f32(shape, random.values(WEFT_I32, shape, -1, 2).values());
      }
      const Objective objective(download_all(c.model.run(upload_all(main_context(), c.inputs))));
      for (const size_t which : {0, 2}) {
        check_elements(c, objective, which, input_gradient(c, objective, which));
      }
    }
  }
}

TEST_CASE("a head trains on a frozen body whose control flow depends on the data") {
  const std::vector<fs::path> folders = conformance_folders();
  const auto folder = std::ranges::find(folders, "test_scan9_sum", &fs::path::filename);
  if (folder == folders.end()) return;
  for (const Backend& backend : backends()) {
    const OnnxCase c = load_case(backend.context, *folder);
    weft::Variables variables(backend.context, 0);
    variables.add("w", upload(backend.context, f32({2}, {0, 0})));
    weft::Scope s(backend.context);
    weft_tensor* inputs[] = {input(s, "start", c.inputs[0]), input(s, "terms", c.inputs[1])};
    weft_tensor* outputs[2];
    weft_model_apply(s, c.model, inputs, 2, outputs, 2);
    weft_tensor* rows = input(s, "rows", Data(WEFT_F32, {3, 2}), "batch");
    weft_tensor* loss =
        weft_squared_error(s, weft_binary(s, WEFT_ADD, rows, weft_variable(s, variables, "w")),
                           weft_binary(s, WEFT_ADD, rows, outputs[0]));
    weft_optimizer_options plain = weft::optimizer_options();
    plain.momentum = 0;
    weft_minimize(s, variables, loss, weft_scalar(s, WEFT_F32, 0.125), &plain);
    const weft::Model step = weft::Model::compile(s, {});
    // With so many shapes, any other part of a split model would stop being compiled.
    for (int batch = 1; batch <= (backend.is_cpu ? 30 : 1); ++batch) {
      step.run(upload_all(backend.context, {c.inputs[0], c.inputs[1], Data(WEFT_F32, {batch, 2})}));
      const double share = 1 - std::pow(0.875, batch);
      CHECK_EQ(mismatch(value_of(variables, "w"), f32({2}, {9 * share, 12 * share}), kSumTolerance),
               "");
    }
  }
}

TEST_CASE("gradients for the weights of real models agree with finite differences") {
  for (const char* name : {"mnist_cntk", "mnist_external", "ppocr_cls", "gtcrn_stream"}) {
    INFO(std::string(name));
    const std::string folder = test_model_folder(name);
    if (!folder.empty()) check_weight_gradients(load_case(main_context(), folder));
  }
}

TEST_CASE("gradients for the weights of larger models agree with finite differences" *
          doctest::test_suite("slow")) {
  for (const char* name : {"ultraface_rfb_320", "yunet_n_dynamic", "ppocr_v3_det", "vittrack",
                           "silero_vad_16k_op15", "magika_v3_3"}) {
    INFO(std::string(name));
    const std::string folder = test_model_folder(name);
    if (!folder.empty()) check_weight_gradients(load_case(main_context(), folder));
  }
}

TEST_CASE("a model is cut at an inner value, fine-tuned under a new head, and saved") {
  const Data images = Random(1).values(WEFT_F32, {6, 1, 28, 28}, 0, 1);
  const Data labels(WEFT_I64, {6}, {0, 1, 2, 2, 1, 0});
  for (const Backend& backend : backends()) {
    INFO(backend.name);
    const auto run_on_images = [&](const weft::Model& model) {
      return download(model.run({upload(backend.context, images)})[0].get());
    };
    weft_model_options options = weft::model_options();
    const char* inner = "MaxPool_8";
    options.output_names = &inner;
    options.output_count = 1;
    const weft::Model body = weft::Model::load(backend.context, WEFT_EXAMPLE_MODEL, options);
    const Data original = run_on_images(body);

    weft::Variables variables(backend.context, 0);
    check_throws([&] { variables.add_weights(body, "dense*"); }, {"'dense*'"});
    variables.add_weights(body, "conv3*");
    const Data first_weights = value_of(variables, variables.info(1).name);
    const auto record = [&](weft::Scope& s) {
      weft_tensor* y = input(s, "images", images, "batch");
      weft_tensor* features = nullptr;
      weft_model_apply_variables(s, body, variables, &y, 1, &features, 1);
      const int64_t flat[] = {WEFT_DIM_KEEP, WEFT_DIM_INFER};
      const int64_t shape[] = {original.count() / 6, 3};
      weft_tensor* head = weft_parameter(s, variables, "head", shape, 2, WEFT_INIT_CONSTANT, 0);
      return s.keep(weft_matmul(s, weft_reshape(s, features, flat, 2), head));
    };
    weft::Scope s(backend.context);
    const weft::Tensor loss = s.keep(weft_cross_entropy(s, record(s).get(), constant(s, labels)));
    weft_optimizer_options adamw = weft::optimizer_options();
    adamw.optimizer = WEFT_ADAMW;
    weft_minimize(s, variables, loss, weft_scalar(s, WEFT_F32, 0.003), &adamw);
    const weft::Model step = weft::Model::compile(s, {loss});
    CHECK_EQ(run_on_images(step).at(0), doctest::Approx(std::log(3)));
    for (int i = 0; i < 30; ++i) run_on_images(step);
    CHECK_LT(run_on_images(step).at(0), 0.2);
    CHECK_NE(mismatch(value_of(variables, variables.info(1).name), first_weights), "");
    CHECK_EQ(mismatch(run_on_images(body), original), "");

    const TemporaryFolder folder;
    weft::Scope evaluation(backend.context);
    const weft::Model tuned = weft::Model::compile(evaluation, {record(evaluation)});
    weft::save(tuned, folder.path("tuned.onnx"));
    const Data reloaded =
        run_on_images(weft::Model::load(backend.context, folder.path("tuned.onnx")));
    CHECK_EQ(mismatch(reloaded, run_on_images(tuned), kConvTolerance), "");
  }
}

}  // namespace weft_test
