// What the training tests share: a small network with its data, and files.
#pragma once

#include <weft/train.h>

#include <filesystem>
#include <map>

#include "tests/api/fixture.h"
#include "tests/api/temporary_folder.h"

namespace weft_test {

namespace fs = std::filesystem;
using Inputs = std::vector<Data>;

// For what does not depend on the back end.
inline const weft::Context& main_context() { return backends()[0].context; }

// With `batch`, the first axis is dynamic.
weft_tensor* input(Scope s, const char* name, const Data& example, const char* batch = nullptr);
std::vector<weft::Tensor> upload_all(const weft::Context& context, const std::vector<Data>& all);
std::vector<Data> download_all(const std::vector<weft::Tensor>& tensors);

Data value_of(const weft::Variables& variables, const char* name);
// The bytes of every variable, by name.
using State = std::map<std::string, std::vector<unsigned char>>;
State state_of(const weft::Variables& variables);

// Convolution, batch norm, LRN, both pools and a dense layer, from [N,12,12,3] images to 5 scores.
// pytorch_losses.py has the same network, first values and batches.
weft::Variables small_net_variables(const weft::Context& context, uint64_t seed = 0);
weft_tensor* small_net(Scope s, weft_variables* variables, weft_tensor* images, bool training);
Data small_net_images(int seed, int64_t count = 8);

// Trains the small network on four batches in turn.
class Trainer {
 public:
  Trainer(const weft::Context& context, const weft::Variables& variables, weft_optimizer optimizer,
          float dropout = 0);

  // The images, the labels and the learning rate.
  std::vector<weft::Tensor> inputs_of(int step) const;
  // Gives the loss.
  double run(int step) { return download(session.run(inputs_of(step))[0].get()).at(0); }

  weft::Session session;

 private:
  weft::Context context_;
  double first_rate_;
};

// While `call` runs, a write fails where it would take a file past `bytes`, as on a full disk.
void with_file_size_limit(size_t bytes, const std::function<void()>& call);

// A model, with the inputs of its first data set.
struct OnnxCase {
  weft::Model model;
  std::vector<Data> inputs;
};
// Throws weft::Error if weft cannot load and run it.
OnnxCase load_case(const weft::Context& context, const std::filesystem::path& folder);
// The folders of ONNX's own test cases; none, after a SKIPPED line, where they are not installed.
std::vector<std::filesystem::path> conformance_folders();

}  // namespace weft_test
