// weft run: runs a model once, and prints or saves its outputs.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <numeric>

#include "files.h"
#include "inputs.h"
#include "labels.h"
#include "npy.h"
#include "runtime.h"
#include "value_info.h"

namespace weft::cli {
namespace {

constexpr size_t kValuesShown = 10;
constexpr int kDefaultTop = 5;

// All the values if they are few, or else their range and mean.
std::string summary(const HostArray& array) {
  const size_t count = array.size();
  std::string text;
  if (count <= kValuesShown) {
    for (size_t i = 0; i < count; ++i) text += ' ' + array.text(i);
    return text;
  }
  double lowest = NAN;
  double highest = NAN;
  double sum = 0;
  size_t nans = 0;
  for (size_t i = 0; i < count; ++i) {
    const double value = array.number(i);
    lowest = std::fmin(lowest, value);
    highest = std::fmax(highest, value);
    sum += std::isnan(value) ? 0 : value;
    nans += std::isnan(value);
  }
  if (nans == count) return " all NaN";
  text =
      format(" min %g, max %g, mean %g", lowest, highest, sum / static_cast<double>(count - nans));
  return nans == 0 ? text : text + format(", %zu NaN", nans);
}

// The shape up to the axis of the classes, which is the last but for the 1s of [N,C,1,1].
Shape class_shape(const HostArray& scores) {
  Shape shape = scores.shape;
  while (shape.size() > 2 && shape.back() == 1) shape.pop_back();
  if (shape.empty() || scores.size() == 0) {
    throw Failure("--top needs scores, but the first output is " + scores.type());
  }
  return shape;
}

void apply_softmax(std::vector<double>& scores) {
  const double highest = *std::max_element(scores.begin(), scores.end());
  for (double& score : scores) score = std::exp(score - highest);
  const double sum = std::accumulate(scores.begin(), scores.end(), 0.0);
  for (double& score : scores) score /= sum;
}

// Best first; ties keep their order, and NaN comes last.
std::vector<size_t> ranking(const std::vector<double>& scores) {
  std::vector<size_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](size_t a, size_t b) {
    return !std::isnan(scores[a]) && !(scores[a] <= scores[b]);
  });
  return order;
}

class RunCommand : public Command {
 public:
  const char* name() const override { return "run"; }

  void declare(Options& options) override {
    options.describe("Run a model once",
                     "Examples:\n"
                     "  weft run resnet18.onnx -i cat.jpg --imagenet --top 5 --labels names.txt\n"
                     "  weft run model.onnx -i ids=ids.npy -i mask=mask.npy -o results");
    options.argument("MODEL", model_path_, "An .onnx file");
    inputs_.declare_files(options);
    options.text("-o,--output-dir", "DIR", output_folder_,
                 "Write DIR/output_K.npy, with K from 0, in each output's own dtype");
    options.repeated("--output", "NAME", output_names_,
                     "Give this value of the graph in place of the model's outputs; repeat it for "
                     "more");
    options.count("--top", "N", 1, top_, "Print the N best classes of the first output");
    options.text("--labels", "FILE", labels_path_, "Class names, one to a line; implies --top 5");
    options.flag("--softmax", softmax_, "Print those scores as probabilities; implies --top 5");
    inputs_.image.declare(options);
    runtime_.declare(options);
  }

  void run() override {
    if (top_ == 0 && (softmax_ || !labels_path_.empty())) top_ = kDefaultTop;
    if (!labels_path_.empty()) labels_ = parse_file(labels_path_, parse_labels);
    const Context context = runtime_.create_context();
    const Model model = inputs_.load_model(runtime_, context, model_path_, output_names_);
    Session session(model);
    const std::vector<Tensor> inputs = inputs_.read(context, model, session);
    const std::vector<weft_value_info> infos = output_infos(model);

    std::vector<HostArray> outputs;
    for (const Tensor& tensor : session.run(inputs)) {
      outputs.push_back(to_array(tensor));
    }
    const std::string report = top_ > 0 ? best_classes(outputs) : summaries(outputs, infos);
    if (!output_folder_.empty()) save(outputs);
    std::fputs(report.c_str(), stdout);
  }

 private:
  static std::string summaries(const std::vector<HostArray>& outputs,
                               const std::vector<weft_value_info>& infos) {
    std::string text;
    for (size_t i = 0; i < outputs.size(); ++i) {
      text += format("output %zu %s %s:%s\n", i, quote(infos[i].name).c_str(),
                     outputs[i].type().c_str(), summary(outputs[i]).c_str());
    }
    return text;
  }

  std::string best_classes(const std::vector<HostArray>& outputs) const {
    if (outputs.empty()) throw Failure("--top needs scores, but the model has no output");
    const HostArray& scores = outputs[0];
    Shape rows = class_shape(scores);
    const size_t classes = rows.back();
    rows.pop_back();
    if (!labels_path_.empty() && labels_.size() != classes) {
      throw Failure(format("%s has %s, but the output %s needs %zu, one to a line",
                           quote(labels_path_).c_str(), counted(labels_.size(), "label").c_str(),
                           scores.type().c_str(), classes));
    }
    std::string text;
    std::vector<double> row(classes);
    for (size_t start = 0; start < scores.size(); start += classes) {
      if (scores.size() > classes) text += index_text(rows, start / classes) + '\n';
      for (size_t i = 0; i < classes; ++i) row[i] = scores.number(start + i);
      text += best_of_row(row);
    }
    return text;
  }

  std::string best_of_row(std::vector<double> scores) const {
    std::vector<size_t> order = ranking(scores);
    order.resize(std::min<size_t>(order.size(), top_));
    if (softmax_) apply_softmax(scores);
    std::string text;
    for (const size_t index : order) {
      text += format("%5zu %10.4f", index, scores[index]);
      if (!labels_.empty()) text += "  " + printable(labels_[index]);
      text += '\n';
    }
    return text;
  }

  void save(const std::vector<HostArray>& outputs) const {
    create_folder(output_folder_);
    FileWriter writer;
    for (size_t i = 0; i < outputs.size(); ++i) {
      writer.add(join_path(output_folder_, format("output_%zu.npy", i)), write_npy(outputs[i]));
    }
    writer.commit();
  }

  std::string model_path_;
  InputSettings inputs_;
  std::string output_folder_;
  std::vector<std::string> output_names_;
  int top_ = 0;
  std::string labels_path_;
  bool softmax_ = false;
  RuntimeSettings runtime_;
  std::vector<std::string> labels_;
};

}  // namespace

std::unique_ptr<Command> make_run_command() { return std::make_unique<RunCommand>(); }

}  // namespace weft::cli
