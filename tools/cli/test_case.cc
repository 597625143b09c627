#include "test_case.h"

#include <algorithm>
#include <map>
#include <set>

#include "files.h"
#include "host_array.h"
#include "value_info.h"

namespace weft::cli {
namespace {

constexpr const char* kModelName = "model.onnx";
constexpr int kDeepestSearch = 4;  // which also ends a loop of symbolic links

std::vector<std::string> data_sets(const std::string& folder) {
  std::vector<std::string> names = list_folder(folder);
  std::erase_if(names, [](const std::string& name) { return !name.starts_with("test_data_set_"); });
  return names;
}

struct StoredTensor {
  std::string name;
  HostArray array;
};

std::string tensor_path(const std::string& folder, const char* prefix, size_t index) {
  return join_path(folder, format("%s_%zu.pb", prefix, index));
}

// PREFIX_0.pb and so on: `count` of them, and any that follow.
std::vector<StoredTensor> read_tensors(const std::string& folder, const char* prefix,
                                       size_t count) {
  const HostOps ops;
  std::vector<StoredTensor> tensors;
  for (size_t i = 0; i < count || exists(tensor_path(folder, prefix, i)); ++i) {
    StoredTensor& tensor = tensors.emplace_back();
    tensor.array = ops.parse_onnx(read_file(tensor_path(folder, prefix, i)), &tensor.name);
  }
  return tensors;
}

// By the names stored in them if those are the model's, or else by number.
std::vector<HostArray> in_model_order(std::vector<StoredTensor> tensors,
                                      const std::vector<weft_value_info>& infos) {
  std::multimap<std::string_view, size_t> places;
  for (size_t i = 0; i < tensors.size(); ++i) places.emplace(tensors[i].name, i);
  std::vector<size_t> order;
  for (const weft_value_info& info : infos) {
    const auto place = places.lower_bound(info.name);
    if (place == places.end() || place->first != info.name) break;
    order.push_back(place->second);
    places.erase(place);
  }
  std::vector<HostArray> arrays;
  for (size_t i = 0; i < infos.size(); ++i) {
    HostArray& array = arrays.emplace_back(std::move(tensors[places.empty() ? order[i] : i].array));
    // Older ONNX releases store bf16 data as u16.
    if (infos[i].dtype == WEFT_BF16 && array.dtype == WEFT_U16) array.dtype = WEFT_BF16;
  }
  return arrays;
}

// The names of the initializers that a data set feeds beside the model's own inputs.
std::vector<std::string> further_names(const std::vector<StoredTensor>& inputs,
                                       const Model& model) {
  std::set<std::string_view> own;
  for (const weft_value_info& info : input_infos(model)) own.insert(info.name);
  std::vector<std::string> names;
  for (const StoredTensor& input : inputs) {
    if (!own.contains(input.name)) names.push_back(input.name);
  }
  return names;
}

class CaseRunner {
 public:
  CaseRunner(std::string model_path, const Context& context, const RuntimeSettings& runtime)
      : path_(std::move(model_path)),
        context_(context),
        runtime_(runtime),
        model_(runtime.load_model(context, path_)) {}

  // Empty if every output agrees.
  std::string run_data_set(const std::string& folder, const Tolerance& tolerance) const {
    std::vector<StoredTensor> stored = read_tensors(folder, "input", model_.input_count());
    const Model model = model_for(stored, folder);
    std::vector<Tensor> inputs;
    for (const HostArray& array : in_model_order(std::move(stored), input_infos(model))) {
      inputs.push_back(to_tensor(context_, array));
    }
    const std::vector<weft_value_info> infos = output_infos(model);
    if (infos.empty()) throw Failure("the model has no output to compare");
    if (exists(tensor_path(folder, "output", infos.size())))
      fail_surplus(folder, "output", infos.size());
    const std::vector<HostArray> expected =
        in_model_order(read_tensors(folder, "output", infos.size()), infos);
    const Comparison comparison(
        tolerance, model,
        runtime_.precision == "fast" || (runtime_.half_storage && runtime_.device != "cpu"));
    Session session(model);
    const std::vector<Tensor> outputs = session.run(inputs);
    for (size_t i = 0; i < outputs.size(); ++i) {
      const std::string how = comparison.difference(to_array(outputs[i]), expected[i]);
      if (!how.empty()) return "output " + quote(infos[i].name) + " " + how;
    }
    return "";
  }

 private:
  [[noreturn]] static void fail_surplus(const std::string& folder, const char* prefix,
                                        size_t count) {
    throw Failure("the model has " + counted(count, prefix) + ", so " +
                  quote(tensor_path(folder, prefix, count)) + " is one too many");
  }

  Model model_for(const std::vector<StoredTensor>& inputs, const std::string& folder) const {
    const size_t own_count = model_.input_count();
    if (inputs.size() == own_count) return model_;
    const PortChoice ports{.fed_initializers = further_names(inputs, model_)};
    try {
      if (own_count + ports.fed_initializers.size() == inputs.size()) {
        return runtime_.load_model(context_, path_, ports);
      }
    } catch (const Error& error) {
      if (error.code() != WEFT_ERROR_INVALID_ARGUMENT) throw;
    }
    fail_surplus(folder, "input", own_count);
  }

  std::string path_;
  const Context& context_;
  const RuntimeSettings& runtime_;
  Model model_;
};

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
    const CaseRunner runner(join_path(folder, kModelName), context, runtime);
    for (const std::string& set : sets) {
      const std::string how = runner.run_data_set(join_path(folder, set), tolerance);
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
