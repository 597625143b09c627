#include "tests/train/support.h"

#ifndef _WIN32
#include <sys/resource.h>
#endif

#include <algorithm>
#include <csignal>
#include <cstdio>

namespace weft_test {
namespace {

// Exact in f32, from -scale up to scale.
Data noise(uint32_t seed, const Shape& shape, double scale) {
  Data data(WEFT_F32, shape);
  for (uint32_t i = 0; i < data.count(); ++i) {
    const uint32_t mixed = (i + 7919 * seed) * 2654435761U;
    const uint32_t bits = (mixed ^ (mixed >> 15)) * 2246822519U;
    data.set(i, (static_cast<double>(bits >> 16) / 32768 - 1) * scale);
  }
  return data;
}

Data labels_of(int seed) {
  Data labels(WEFT_I64, {8});
  for (int i = 0; i < 8; ++i) labels.set(i, (i * 3 + seed) % 5);
  return labels;
}

}  // namespace

weft_tensor* input(Scope s, const char* name, const Data& example, const char* batch) {
  const char* names[WEFT_MAX_RANK] = {batch};
  return weft_input(s, name, example.dtype, example.shape.data(), names, example.shape.size());
}

std::vector<weft::Tensor> upload_all(const weft::Context& context, const std::vector<Data>& all) {
  std::vector<weft::Tensor> tensors;
  for (const Data& data : all) tensors.push_back(upload(context, data));
  return tensors;
}

std::vector<Data> download_all(const std::vector<weft::Tensor>& tensors) {
  std::vector<Data> all;
  for (const weft::Tensor& tensor : tensors) all.push_back(download(tensor));
  return all;
}

Data value_of(const weft::Variables& variables, const char* name) {
  return download(variables.value(name).get());
}

State state_of(const weft::Variables& variables) {
  State state;
  for (size_t i = 0; i < variables.size(); ++i) {
    const char* name = variables.info(i).name;
    state[name] = value_of(variables, name).bytes;
  }
  return state;
}

weft::Variables small_net_variables(const weft::Context& context, uint64_t seed) {
  weft::Variables variables(context, seed);
  variables.add("conv1", upload(context, noise(101, {3, 3, 3, 16}, 0.25)));
  variables.add("conv2", upload(context, noise(102, {3, 3, 16, 16}, 0.125)));
  variables.add("dense", upload(context, noise(103, {144, 5}, 0.125)));
  variables.add("bias", upload(context, noise(104, {5}, 0.125)));
  return variables;
}

weft_tensor* small_net(Scope s, weft_variables* variables, weft_tensor* images, bool training) {
  weft_conv_options conv = weft::conv_options();
  conv.padding = WEFT_PADDING_SAME;
  weft_batch_norm_options norm = weft::batch_norm_options();
  norm.training = training ? 1 : 0;
  const auto normed_conv = [&](const weft_tensor* x, const char* filter, const char* name) {
    const weft_tensor* y = weft_conv2d(s, x, weft_variable(s, variables, filter), nullptr, &conv);
    return weft_batch_norm_layer(s, variables, name, y, &norm);
  };
  weft_lrn_options lrn;
  weft_lrn_options_init_onnx(&lrn, sizeof lrn, 5, 0.5F);
  lrn.axis = -1;
  weft_pool_options pool = weft::pool_options();
  pool.window[0] = pool.window[1] = pool.strides[0] = pool.strides[1] = 2;
  const int64_t flat[] = {WEFT_DIM_KEEP, WEFT_DIM_INFER};

  weft_tensor* y = weft_unary(s, WEFT_RELU, normed_conv(images, "conv1", "norm1"));
  y = weft_lrn(s, weft_max_pool(s, y, &pool), &lrn);
  y = weft_unary(s, WEFT_RELU, weft_binary(s, WEFT_ADD, normed_conv(y, "conv2", "norm2"), y));
  y = weft_reshape(s, weft_avg_pool(s, y, &pool), flat, 2);
  y = weft_matmul(s, y, weft_variable(s, variables, "dense"));
  return weft_binary(s, WEFT_ADD, y, weft_variable(s, variables, "bias"));
}

Data small_net_images(int seed, int64_t count) { return noise(seed, {count, 12, 12, 3}, 1); }

Trainer::Trainer(const weft::Context& context, const weft::Variables& variables,
                 weft_optimizer optimizer, float dropout)
    : context_(context), first_rate_(optimizer == WEFT_SGD ? 0.02 : 0.004) {
  weft::Scope s(context);
  weft_tensor* images = input(s, "images", small_net_images(0), "batch");
  weft_tensor* labels = input(s, "labels", labels_of(0), "batch");
  weft_tensor* rate = input(s, "rate", f32({}, {0}));
  if (dropout > 0) images = weft_dropout(s, variables, images, dropout);
  const weft::Tensor loss =
      s.keep(weft_cross_entropy(s, small_net(s, variables, images, true), labels));
  weft_optimizer_options options = weft::optimizer_options();
  options.optimizer = optimizer;
  options.weight_decay = 0.05;
  options.clip_norm = optimizer == WEFT_SGD ? 0 : 2;
  weft_minimize(s, variables, loss, rate, &options);
  session = weft::Session(weft::Model::compile(s, {loss}));
}

std::vector<weft::Tensor> Trainer::inputs_of(int step) const {
  const Data rate = f32({}, {first_rate_ * (1 - step / 40.0)});
  return upload_all(context_, {small_net_images(step % 4), labels_of(step % 4), rate});
}

#ifndef _WIN32
void with_file_size_limit(size_t bytes, const std::function<void()>& call) {
  struct Restorer {
    rlimit before{};
    void (*handler)(int) = std::signal(SIGXFSZ, SIG_IGN);
    ~Restorer() {
      setrlimit(RLIMIT_FSIZE, &before);
      std::signal(SIGXFSZ, handler);
    }
  } restorer;
  getrlimit(RLIMIT_FSIZE, &restorer.before);
  const rlimit limit{bytes, restorer.before.rlim_max};
  setrlimit(RLIMIT_FSIZE, &limit);
  call();
}
#endif

OnnxCase load_case(const weft::Context& context, const fs::path& folder) {
  OnnxCase result{weft::Model::load(context, (folder / "model.onnx").string()), {}};
  for (size_t i = 0; i < result.model.input_count(); ++i) {
    const std::string bytes =
        read_file(folder.string() + "/test_data_set_0/input_" + std::to_string(i) + ".pb");
    weft::Tensor tensor;
    weft::check(weft_tensor_parse_onnx(context, bytes.data(), bytes.size(), tensor.put(), nullptr));
    result.inputs.push_back(download(tensor));
  }
  result.model.run(upload_all(context, result.inputs));
  return result;
}

std::vector<fs::path> conformance_folders() {
  const char* given = std::getenv("WEFT_ONNX_TESTDATA");
  const fs::path root = given != nullptr ? given : "/usr/share/libonnx-testdata/data";
  std::vector<fs::path> folders;
  if (!fs::exists(root)) {
    std::printf("SKIPPED: ONNX's test cases, because %s is missing\n", root.string().c_str());
    return folders;
  }
  for (const char* group : {"node", "pytorch-converted", "pytorch-operator"}) {
    for (const fs::directory_entry& entry : fs::directory_iterator(root / group)) {
      folders.push_back(entry.path());
    }
  }
  std::ranges::sort(folders);
  return folders;
}

}  // namespace weft_test
