// Runs folders of golden cases through the C API. README.md has their format and tolerances.
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "tests/api/fixture.h"
#include "tests/onnx/onnx_writer.h"

namespace weft_test {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

template <class T>
T look_up(const std::map<std::string, T>& table, const std::string& key, const std::string& what) {
  const auto found = table.find(key);
  if (found == table.end()) throw std::runtime_error("unknown " + what + " '" + key + "'");
  return found->second;
}

double parse_number(const Json& value) {
  if (value.is_boolean()) return value.get<bool>() ? 1 : 0;
  if (!value.is_string()) return value.get<double>();
  return look_up<double>({{"nan", kNan}, {"inf", kInf}, {"-inf", -kInf}, {"-0", -0.0}}, value,
                         "number");
}

// Nested lists are flattened.
std::vector<int64_t> parse_integers(const Json& value) {
  if (!value.is_array()) return {value.get<int64_t>()};
  std::vector<int64_t> all;
  for (const Json& item : value) {
    for (const int64_t integer : parse_integers(item)) all.push_back(integer);
  }
  return all;
}

std::vector<int64_t> parse_list(const Json& attrs, const std::string& name, size_t count) {
  std::vector<int64_t> list = parse_integers(attrs.at(name));
  if (list.size() != count) throw std::runtime_error("wrong length of " + name);
  return list;
}

template <size_t N>
void parse_array(const Json& attrs, const std::string& name, int64_t (&array)[N]) {
  std::copy_n(parse_list(attrs, name, N).begin(), N, array);
}

Data parse_tensor(const Json& tensor) {
  const auto dtype =
      look_up<weft_dtype>({{"float32", WEFT_F32}, {"int32", WEFT_I32}, {"bool", WEFT_BOOL}},
                          tensor.at("dtype"), "dtype");
  std::vector<double> values;
  for (const Json& value : tensor.at("data")) values.push_back(parse_number(value));
  return {dtype, parse_integers(tensor.at("shape")), values};
}

// What convolution and pooling share.
template <class Options>
void parse_window(const Json& attrs, Options& options) {
  options.padding = look_up<weft_padding>({{"valid", WEFT_PADDING_VALID},
                                           {"same", WEFT_PADDING_SAME},
                                           {"explicit", WEFT_PADDING_EXPLICIT}},
                                          attrs.at("padding"), "padding");
  if (options.padding == WEFT_PADDING_EXPLICIT) parse_array(attrs, "pads", options.pads);
  parse_array(attrs, "strides", options.strides);
  if (attrs.contains("dilations")) parse_array(attrs, "dilations", options.dilations);
}

struct Call {
  size_t input_count;
  Tolerance tolerance;
  Op op;
};

Call conv_call(const std::string& name, const Json& attrs) {
  weft_conv_options options = weft::conv_options();
  parse_window(attrs, options);
  options.groups = attrs.value("groups", 1);
  if (name.starts_with("depthwise")) options.filter_format = WEFT_HWCM;
  if (name.ends_with("conv2d")) {
    return {2, kConvTolerance,
            [=](Scope s, In in) { return weft_conv2d(s, in[0], in[1], nullptr, &options); }};
  }
  const bool for_input = name.ends_with("input");
  const Shape shape = parse_list(attrs, for_input ? "input_shape" : "filter_shape", 4);
  const auto backprop = for_input ? weft_conv2d_backprop_input : weft_conv2d_backprop_filter;
  return {2, kConvTolerance,
          [=](Scope s, In in) { return backprop(s, in[0], in[1], shape.data(), &options); }};
}

Call pool_call(const std::string& name, const Json& attrs) {
  weft_pool_options options = weft::pool_options();
  parse_window(attrs, options);
  parse_array(attrs, "window", options.window);
  if (name == "max_pool") {
    return {1, kExact, [=](Scope s, In in) { return weft_max_pool(s, in[0], &options); }};
  }
  if (name == "avg_pool") {
    return {1, kSumTolerance, [=](Scope s, In in) { return weft_avg_pool(s, in[0], &options); }};
  }
  if (name == "max_pool_grad") {
    return {2, kSumTolerance,
            [=](Scope s, In in) { return weft_max_pool_grad(s, in[0], in[1], &options); }};
  }
  const Shape shape = parse_list(attrs, "input_shape", 4);
  return {1, kSumTolerance,
          [=](Scope s, In in) { return weft_avg_pool_grad(s, in[0], shape.data(), &options); }};
}

Call lrn_call(const std::string& name, const Json& attrs) {
  weft_lrn_options options = weft::lrn_options();
  options.below = attrs.at("depth_radius");
  options.above = options.below;
  options.bias = attrs.at("bias");
  options.scale = attrs.at("alpha");
  options.beta = attrs.at("beta");
  if (name == "lrn") {
    return {1, kSumTolerance, [=](Scope s, In in) { return weft_lrn(s, in[0], &options); }};
  }
  return {3, kSumTolerance,
          [=](Scope s, In in) { return weft_lrn_grad(s, in[0], in[1], in[2], &options); }};
}

Call pad_call(const std::string& name, const Json& attrs) {
  const size_t rank = attrs.at("paddings").size();
  const std::vector<int64_t> paddings = parse_list(attrs, "paddings", 2 * rank);
  if (name == "pad") {
    const double value = parse_number(attrs.value("constant_value", Json(0)));
    return {1, kExact, [=](Scope s, In in) {
              const weft_tensor* fill = weft_scalar(s, weft_tensor_dtype(in[0]), value);
              return weft_pad(s, in[0], paddings.data(), rank, WEFT_PAD_CONSTANT, fill);
            }};
  }
  const auto mode = look_up<weft_pad_mode>(
      {{"reflect", WEFT_PAD_REFLECT}, {"symmetric", WEFT_PAD_SYMMETRIC}}, attrs.at("mode"), "mode");
  return {1, kExact,
          [=](Scope s, In in) { return weft_pad(s, in[0], paddings.data(), rank, mode, nullptr); }};
}

Call block_call(const std::string& name, const Json& attrs) {
  const bool to_batch = name == "space_to_batch_nd";
  const std::vector<int64_t> block = parse_integers(attrs.at("block_shape"));
  const auto borders = parse_list(attrs, to_batch ? "paddings" : "crops", 2 * block.size());
  const auto move = to_batch ? weft_space_to_batch_nd : weft_batch_to_space_nd;
  return {1, kExact, [=](Scope s, In in) {
            return move(s, in[0], block.data(), borders.data(), block.size());
          }};
}

Call flip_call(const std::string&, const Json& attrs) {
  const std::vector<int64_t> listed = parse_integers(attrs.at("axes"));
  const std::vector<int32_t> axes(listed.begin(), listed.end());
  return {1, kExact, [=](Scope s, In in) { return weft_flip(s, in[0], axes.data(), axes.size()); }};
}

Call make_call(const std::string& name, const Json& attrs) {
  static const std::map<std::string, weft_binary_op> kBinaryOps = {
      {"add", WEFT_ADD},
      {"sub", WEFT_SUB},
      {"mul", WEFT_MUL},
      {"div", WEFT_DIV},
      {"floor_div", WEFT_FLOOR_DIV},
      {"mod", WEFT_MOD},
      {"fmod", WEFT_FMOD},
      {"pow", WEFT_POW},
      {"atan2", WEFT_ATAN2},
      {"maximum", WEFT_MAXIMUM},
      {"minimum", WEFT_MINIMUM},
      {"squared_difference", WEFT_SQUARED_DIFFERENCE},
      {"prelu", WEFT_PRELU},
      {"equal", WEFT_EQUAL},
      {"not_equal", WEFT_NOT_EQUAL},
      {"less", WEFT_LESS},
      {"less_equal", WEFT_LESS_EQUAL},
      {"greater", WEFT_GREATER},
      {"greater_equal", WEFT_GREATER_EQUAL}};
  static const std::map<std::string, Call (*)(const std::string&, const Json&)> kOtherOps = {
      {"conv2d", conv_call},
      {"conv2d_backprop_input", conv_call},
      {"conv2d_backprop_filter", conv_call},
      {"depthwise_conv2d", conv_call},
      {"depthwise_conv2d_backprop_input", conv_call},
      {"depthwise_conv2d_backprop_filter", conv_call},
      {"max_pool", pool_call},
      {"avg_pool", pool_call},
      {"max_pool_grad", pool_call},
      {"avg_pool_grad", pool_call},
      {"lrn", lrn_call},
      {"lrn_grad", lrn_call},
      {"pad", pad_call},
      {"mirror_pad", pad_call},
      {"space_to_batch_nd", block_call},
      {"batch_to_space_nd", block_call},
      {"flip", flip_call}};
  if (kOtherOps.contains(name)) return kOtherOps.at(name)(name, attrs);
  const weft_binary_op op = look_up(kBinaryOps, name, "op");
  const bool rounds = op == WEFT_POW || op == WEFT_ATAN2 || op == WEFT_SQUARED_DIFFERENCE;
  return {2, rounds ? Tolerance{0, 2e-6} : kExact,
          [=](Scope s, In in) { return weft_binary(s, op, in[0], in[1]); }};
}

// What is wrong, or "".
std::string run_case(const Json& test) {
  Json attrs = test.value("attrs", Json::object());
  const Call call = make_call(test.at("op"), attrs);
  std::vector<Data> inputs;
  for (const Json& input : test.at("inputs")) inputs.push_back(parse_tensor(input));
  if (inputs.size() != call.input_count || test.at("outputs").size() != 1) {
    return "wrong number of inputs or outputs";
  }
  const Data want = parse_tensor(test.at("outputs").at(0));
  std::string failure = first_failure(inputs, call.op, want, call.tolerance);
  if (!failure.empty() || attrs.value("padding", "explicit") == "explicit") return failure;

  // Pads are resolved before a back end is involved, so one run shows whether they agree.
  attrs["padding"] = "explicit";
  const Op with_pads = make_call(test.at("op"), attrs).op;
  const Data got = run(backends()[0].context, Mode::kEager, inputs, with_pads);
  failure = mismatch(got, want, call.tolerance);
  return failure.empty() ? "" : "with explicit pads: " + failure;
}

struct Report {
  int case_count = 0;
  std::vector<std::string> failures;
};

void run_file(const fs::path& path, Report& report) {
  std::ifstream file(path);
  if (!file) report.failures.push_back("cannot open " + path.string());
  std::string line;
  for (int number = 1; std::getline(file, line); ++number) {
    if (line.find_first_not_of(" \t\r") == std::string::npos) continue;
    ++report.case_count;
    std::string place = path.filename().string() + ":" + std::to_string(number);
    std::string failure;
    try {
      const Json test = Json::parse(line);
      place += " " + test.value("name", "");
      failure = run_case(test);
    } catch (const std::exception& error) {
      failure = error.what();
    }
    if (!failure.empty()) report.failures.push_back(place + ": " + failure);
  }
}

Report run_folder(const fs::path& folder) {
  std::set<fs::path> files;
  std::error_code missing;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, missing)) {
    if (entry.path().extension() == ".jsonl") files.insert(entry.path());
  }
  Report report;
  for (const fs::path& file : files) run_file(file, report);
  if (report.case_count == 0) report.failures.push_back("no cases in " + folder.string());
  return report;
}

// The failures of a folder whose one file holds `lines`; without lines it has no file.
std::string failures_of(const std::string& lines) {
  const TemporaryFolder folder;
  if (!lines.empty()) folder.write("case.jsonl", lines);
  std::string all;
  for (const std::string& failure : run_folder(folder.path("")).failures) all += failure + "\n";
  return all;
}

std::string case_line(const std::string& op, const std::string& result) {
  const std::string tensor = R"({"dtype": "float32", "shape": [2], "data": )";
  return R"({"name": "example", "op": ")" + op + R"(", "attrs": {}, "inputs": [)" + tensor +
         R"([2, "-0"]}, )" + tensor + R"([3, 1]}], "outputs": [)" + tensor + result + "}]}\n";
}

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

TEST_CASE("golden cases") {
  const std::string chosen = environment("WEFT_GOLDEN_DIR");
  // Meson runs tests in the build folder; PWD still names the one that the user is in.
  const Report report = run_folder(chosen.empty() ? fs::path(environment("WEFT_GOLDEN_CASES"))
                                                  : fs::path(environment("PWD")) / chosen);
  for (const std::string& failure : report.failures) FAIL_CHECK(failure);
  if (chosen.empty()) CHECK(report.case_count == 800);
  MESSAGE(report.case_count, " cases on ", backends().size(), " back ends");
}

TEST_CASE("a folder fails on a wrong value, an unknown op, a damaged line or no cases") {
  const auto fails_with = [](const std::string& lines, const char* words) {
    const std::string failures = failures_of(lines);
    CHECK_MESSAGE(failures.find(words) != std::string::npos, failures);
  };
  const std::string right = case_line("mul", R"([6, "-0"])");
  CHECK(failures_of(right) == "");
  fails_with(right + case_line("mul", R"([6.000001, "-0"])"), "case.jsonl:2 example");
  fails_with(case_line("mul", "[6, 0]"), "at [1]");
  fails_with(case_line("mul", R"([6, "nan"])"), "want nan");
  fails_with(case_line("hypot", "[0, 0]"), "unknown op 'hypot'");
  fails_with(right.substr(0, 40), "parse error");
  fails_with("", "no cases");
  fails_with("\n", "no cases");
}

}  // namespace
}  // namespace weft_test
