#include "test_case.h"

#include <algorithm>
#include <cmath>

#include "files.h"
#include "host_array.h"
#include "value_info.h"

namespace weft::cli {
namespace {

constexpr const char* kModelName = "model.onnx";
constexpr int kDeepestSearch = 4;  // which also ends a loop of symbolic links

// ---- Comparing ----

struct Limits {
  double absolute;
  double relative;
};

Limits limits_for(weft_dtype dtype, const Tolerance& given) {
  if (!is_float(dtype)) return {given.absolute.value_or(0), 0};
  const Limits usual = dtype == WEFT_F16    ? Limits{1e-3, 1e-2}
                       : dtype == WEFT_BF16 ? Limits{1e-2, 4e-2}
                                            : Limits{1e-4, 1e-3};
  return {given.absolute.value_or(usual.absolute), given.relative.value_or(usual.relative)};
}

template <class Integer>
double integer_distance(Integer a, Integer b) {
  return static_cast<double>(static_cast<uint64_t>(std::max(a, b)) -
                             static_cast<uint64_t>(std::min(a, b)));
}

// NaN matches only NaN, and an infinity only itself.
double distance(const HostArray& actual, const HostArray& expected, size_t i) {
  if (actual.dtype == WEFT_I64)
    return integer_distance(actual.get<int64_t>(i), expected.get<int64_t>(i));
  if (actual.dtype == WEFT_U64)
    return integer_distance(actual.get<uint64_t>(i), expected.get<uint64_t>(i));
  const double a = actual.number(i);
  const double b = expected.number(i);
  if (a == b || (std::isnan(a) && std::isnan(b))) return 0;
  return std::isfinite(a) && std::isfinite(b) ? std::abs(a - b) : INFINITY;
}

// Empty if the two agree.
std::string difference(const HostArray& actual, const HostArray& expected,
                       const Tolerance& tolerance) {
  if (actual.dtype != expected.dtype || actual.shape != expected.shape) {
    return "is " + actual.type() + ", expected " + expected.type();
  }
  const Limits limits = limits_for(actual.dtype, tolerance);
  const size_t count = actual.size();
  size_t wrong = 0;
  size_t worst = 0;
  double worst_error = 0;
  for (size_t i = 0; i < count; ++i) {
    const double error = distance(actual, expected, i);
    const double allowed = limits.absolute + limits.relative * std::abs(expected.number(i));
    if (error == 0 || (std::isfinite(error) && error <= allowed)) continue;
    ++wrong;
    if (error > worst_error) worst = i;
    worst_error = std::max(worst_error, error);
  }
  if (wrong == 0) return "";
  return format("differs in %zu of %zu values; most at %s: %s, expected %s", wrong, count,
                index_text(actual.shape, worst).c_str(), actual.text(worst).c_str(),
                expected.text(worst).c_str());
}

// ---- Reading ----

std::vector<std::string> data_sets(const std::string& folder) {
  std::vector<std::string> names = list_folder(folder);
  std::erase_if(names, [](const std::string& name) { return !name.starts_with("test_data_set_"); });
  return names;
}

// PREFIX_0.pb and so on, in the model's order: by the names stored in them if those are the
// model's, or else by number.
std::vector<HostArray> read_tensors(const std::string& folder, const char* prefix,
                                    const std::vector<weft_value_info>& infos) {
  const auto path = [&](size_t i) { return join_path(folder, format("%s_%zu.pb", prefix, i)); };
  if (exists(path(infos.size()))) {
    throw Failure("the model has " + counted(infos.size(), prefix) + ", so " +
                  quote(path(infos.size())) + " is one too many");
  }
  const HostOps ops;
  std::vector<HostArray> arrays;
  std::vector<std::string> names(infos.size());
  std::vector<std::string> model_names;
  for (size_t i = 0; i < infos.size(); ++i) {
    arrays.push_back(ops.parse_onnx(read_file(path(i)), &names[i]));
    model_names.emplace_back(infos[i].name);
  }
  const bool use_names = std::is_permutation(names.begin(), names.end(), model_names.begin());
  for (size_t i = 0; i < infos.size(); ++i) {
    if (use_names) {
      const size_t from = std::find(names.begin() + i, names.end(), model_names[i]) - names.begin();
      std::swap(names[i], names[from]);
      std::swap(arrays[i], arrays[from]);
    }
    // Older ONNX releases store bf16 data as u16.
    if (infos[i].dtype == WEFT_BF16 && arrays[i].dtype == WEFT_U16) arrays[i].dtype = WEFT_BF16;
  }
  return arrays;
}

// Empty if every output agrees.
std::string run_data_set(const std::string& folder, const Context& context, const Model& model,
                         const Tolerance& tolerance) {
  std::vector<Tensor> inputs;
  for (const HostArray& array : read_tensors(folder, "input", input_infos(model))) {
    inputs.push_back(to_tensor(context, array));
  }
  const std::vector<weft_value_info> infos = output_infos(model);
  if (infos.empty()) throw Failure("the model has no output to compare");
  const std::vector<HostArray> expected = read_tensors(folder, "output", infos);
  Session session(model);
  const std::vector<Tensor> outputs = session.run(inputs);
  for (size_t i = 0; i < outputs.size(); ++i) {
    const std::string how = difference(to_array(outputs[i]), expected[i], tolerance);
    if (!how.empty()) return "output " + quote(infos[i].name) + " " + how;
  }
  return "";
}

void collect_cases(const std::string& folder, int depth, std::vector<std::string>& cases) {
  if (exists(join_path(folder, kModelName)) || !data_sets(folder).empty()) {
    cases.push_back(folder);
    return;
  }
  if (depth == kDeepestSearch) return;
  for (const std::string& name : list_folder(folder)) {
    const std::string path = join_path(folder, name);
    if (is_folder(path)) collect_cases(path, depth + 1, cases);
  }
}

}  // namespace

std::vector<std::string> find_cases(const std::string& folder) {
  std::vector<std::string> cases;
  collect_cases(folder, 0, cases);
  return cases;
}

CaseResult run_case(const std::string& folder, const Context& context,
                    const RuntimeSettings& runtime, const Tolerance& tolerance) {
  try {
    const std::vector<std::string> sets = data_sets(folder);
    if (sets.empty()) throw Failure("it has no test_data_set_N folder");
    const Model model = runtime.load_model(context, join_path(folder, kModelName));
    for (const std::string& set : sets) {
      const std::string how = run_data_set(join_path(folder, set), context, model, tolerance);
      if (!how.empty()) return {Outcome::kWrong, printable(set) + ": " + how};
    }
    return {Outcome::kPassed, ""};
  } catch (const Error& error) {
    const bool is_fault = error.code() == WEFT_ERROR_IO || error.code() == WEFT_ERROR_INTERNAL ||
                          error.code() == WEFT_ERROR_DEVICE;
    return {is_fault ? Outcome::kBroken : Outcome::kRefused, error.what()};
  } catch (const std::runtime_error& failure) {
    return {Outcome::kBroken, failure.what()};
  }
}

}  // namespace weft::cli
