// Times one training step of a network, and prints JSON as bench/peers/training.py does.
//   train_step NETWORK THREADS SECONDS [--profile | --dump FILE]
// --profile lists the kernels' times instead. --dump writes the images and the first values of the
// trained variables, as raw f32 in the order of their use, so that the peer can start from them.
#include <algorithm>
#include <fstream>
#include <map>
#include <random>
#include <weft/weft.hpp>

#include "../../examples/fashion_mnist/network.h"
#include "measure.h"

namespace {

// torchvision's ResNet-18, with batch norm in training mode.
class ResNet18 {
 public:
  ResNet18(weft_scope* scope, weft_variables* variables) : s_(scope), variables_(variables) {}

  weft_tensor* record(weft_tensor* images) {
    const int32_t channels_last[] = {0, 2, 3, 1};
    weft_tensor* x = relu(normed_conv(weft_transpose(s_, images, channels_last, 4), 64, 7, 2));
    weft_pool_options pool = weft::pool_options();
    pool.padding = WEFT_PADDING_EXPLICIT;
    std::fill_n(pool.window, 2, 3);
    std::fill_n(pool.strides, 2, 2);
    std::fill_n(pool.pads, 4, 1);
    x = weft_max_pool(s_, x, &pool);
    for (const int64_t channels : {64, 128, 256, 512}) {
      x = block(block(x, channels, channels == 64 ? 1 : 2), channels, 1);
    }
    const int32_t sides[] = {1, 2};
    x = weft_reduce(s_, WEFT_REDUCE_MEAN, x, sides, 2, 0);
    return dense(s_, variables_, "head", x, 512, 1000);
  }

 private:
  weft_tensor* relu(weft_tensor* x) { return weft_unary(s_, WEFT_RELU, x); }

  weft_tensor* normed_conv(weft_tensor* x, int64_t channels, int64_t size, int64_t stride) {
    weft::check(weft_scope_error(s_));
    const std::string name = "layer" + std::to_string(layers_++);
    const int64_t shape[] = {size, size, weft_tensor_shape(x)[3], channels};
    weft_conv_options conv = weft::conv_options();
    conv.padding = WEFT_PADDING_EXPLICIT;
    std::fill_n(conv.pads, 4, size / 2);
    std::fill_n(conv.strides, 2, stride);
    weft_batch_norm_options norm = weft::batch_norm_options();
    norm.training = 1;
    weft_tensor* filter = weft_parameter(s_, variables_, name.c_str(), shape, 4, WEFT_INIT_HE, 1);
    x = weft_conv2d(s_, x, filter, nullptr, &conv);
    return weft_batch_norm_layer(s_, variables_, name.c_str(), x, &norm);
  }

  weft_tensor* block(weft_tensor* x, int64_t channels, int64_t stride) {
    weft_tensor* y = normed_conv(relu(normed_conv(x, channels, 3, stride)), channels, 3, 1);
    if (stride > 1) x = normed_conv(x, channels, 1, stride);
    return relu(weft_binary(s_, WEFT_ADD, y, x));
  }

  weft_scope* s_;
  weft_variables* variables_;
  int layers_ = 0;
};

weft::Model record_step(const weft::Context& context, const weft::Variables& variables,
                        const weft::Shape& shape, bool is_resnet) {
  weft::Scope s(context);
  weft_tensor* images = weft_input(s, "images", WEFT_F32, shape.data(), nullptr, 4);
  weft_tensor* labels = weft_input(s, "labels", WEFT_I32, shape.data(), nullptr, 1);
  weft_tensor* scores =
      is_resnet ? ResNet18(s, variables).record(images) : fashion_network(s, variables, images, 1);
  const weft::Tensor loss = s.keep(weft_cross_entropy(s, scores, labels));
  weft_optimizer_options options = weft::optimizer_options();
  options.optimizer = is_resnet ? WEFT_SGD : WEFT_ADAMW;
  options.weight_decay = is_resnet ? 1e-4 : 0.05;
  weft_minimize(s, variables, loss, weft_scalar(s, WEFT_F32, 1e-3), &options);
  return weft::Model::compile(s, {loss});
}

void dump(const char* path, const weft::Tensor& images, const weft::Variables& variables) {
  std::ofstream file(path, std::ios::binary);
  const auto write = [&](const weft::Tensor& tensor) {
    const std::vector<float> values = tensor.to_vector<float>();
    file.write(reinterpret_cast<const char*>(values.data()),
               static_cast<std::streamsize>(tensor.byte_size()));
  };
  write(images);
  for (size_t i = 0; i < variables.size(); ++i) {
    if (variables.info(i).trainable != 0) write(variables.value(variables.info(i).name));
  }
}

// A line of /proc/self/status.
double status_mib(const std::string& key) {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != key;) {
  }
  double kib = 0;
  status >> kib;
  return kib / 1024;
}

template <class Step>
std::vector<double> time_steps(double seconds, const Step& step) {
  std::vector<double> times_ms;
  for (double total_ms = 0; times_ms.size() < 3 || total_ms < seconds * 1000;) {
    total_ms += times_ms.emplace_back(weft_bench::time_ms(step));
  }
  return times_ms;
}

// The least time of each kernel, summed over those that have the same name and types.
template <class Step>
void print_profile(weft::Session& session, double seconds, const Step& step) {
  std::vector<uint64_t> least_ns(session.info().step_count, UINT64_MAX);
  session.set_profiling(true);
  time_steps(seconds, [&] {
    step();
    for (size_t i = 0; i < least_ns.size(); ++i) {
      least_ns[i] = std::min(least_ns[i], session.step_info(i).duration_ns);
    }
  });
  struct Total {
    double ns = 0;
    double flops = 0;
    int count = 0;
  };
  std::map<std::string, Total> totals;
  for (size_t i = 0; i < least_ns.size(); ++i) {
    const weft_step_info info = session.step_info(i);
    Total& total = totals[std::string(info.kernel) + " " + info.description];
    total = {total.ns + static_cast<double>(least_ns[i]), total.flops + info.flops,
             total.count + 1};
  }
  for (const auto& [name, total] : totals) {
    std::printf("%9.3f ms %5.0f GFLOP/s %3d x %s\n", total.ns / 1e6, total.flops / total.ns,
                total.count, name.c_str());
  }
  std::printf("arena: %.1f MiB\n", static_cast<double>(session.info().arena_bytes) / (1 << 20));
}

void measure_step(const std::vector<std::string>& args) {
  const double mib_before = status_mib("VmRSS:") - status_mib("RssFile:");
  const bool is_resnet = args[0] == "resnet18";
  weft_context_options options = weft::context_options();
  options.threads = std::stoi(args[1]);
  const weft::Context context = weft::Context::create(options);
  const weft::Shape shape = is_resnet ? weft::Shape{8, 3, 224, 224} : weft::Shape{100, 1, 28, 28};
  std::vector<float> pixels(static_cast<size_t>(shape[0] * shape[1] * shape[2] * shape[3]));
  std::minstd_rand random;
  for (float& pixel : pixels) pixel = static_cast<float>(random() % 256) / 255;
  std::vector<int32_t> classes;
  while (std::ssize(classes) < shape[0]) classes.push_back(static_cast<int>(classes.size() % 10));
  float loss = 0;
  const auto images =
      weft::Tensor::wrap(context, WEFT_F32, shape, pixels.data(), pixels.size() * 4);
  const auto labels =
      weft::Tensor::wrap(context, WEFT_I32, {shape[0]}, classes.data(), classes.size() * 4);
  const auto output = weft::Tensor::wrap(context, WEFT_F32, {}, &loss, sizeof loss);

  const weft::Variables variables(context, 1);
  weft::Session session(record_step(context, variables, shape, is_resnet));
  if (args.size() == 5 && args[3] == "--dump") dump(args[4].c_str(), images, variables);
  const auto step = [&] {
    session.run_into({images, labels}, {output});
    return loss;
  };
  const float losses[] = {step(), step()};
  const double seconds = std::stod(args[2]);
  if (args.back() == "--profile") return print_profile(session, seconds, step);
  const std::vector<double> times_ms = seconds > 0 ? time_steps(seconds, step) : std::vector{0.0};
  std::printf(R"({"version": "%s", "losses": [%.7g, %.7g], "median_ms": %.4f, "added_mib": %.1f})"
              "\n",
              weft_version(), losses[0], losses[1], weft_bench::median(times_ms),
              status_mib("VmHWM:") - status_mib("RssFile:") - mib_before);
}

}  // namespace

int main(int argc, char** argv) {
  return weft_bench::exit_status("train_step", [&] {
    const std::vector<std::string> args(argv + 1, argv + argc);
    if (args.size() < 3 || (args[0] != "fashion" && args[0] != "resnet18")) {
      throw std::runtime_error(
          "usage: train_step fashion|resnet18 THREADS SECONDS [--profile | --dump FILE]");
    }
    measure_step(args);
  });
}
