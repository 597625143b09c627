// Each option and info struct, at every size that a program of another release could pass. The
// struct ends at a guard page, so touching a byte past `struct_size` faults.
#include <algorithm>
#include <cstdio>
#include <cstring>
#include <set>

#include "tests/api/fixture.h"
#include "tests/support/guarded_memory.h"

namespace weft_test {
namespace {

using weft::Tensor;

constexpr size_t kNewerBytes = 16;

template <class Struct>
std::vector<size_t> sizes_of() {
  std::vector<size_t> sizes;
  for (size_t size = alignof(Struct); size <= sizeof(Struct); size += alignof(Struct)) {
    sizes.push_back(size);
  }
  sizes.push_back(sizeof(Struct) + kNewerBytes);
  return sizes;
}

std::string bytes_of(const void* data, size_t size) {
  return {static_cast<const char*>(data), size};
}

// What a struct of `size` bytes holds if it agrees with `full`.
template <class Struct>
std::string resized(Struct full, size_t size) {
  full.struct_size = static_cast<uint32_t>(size);
  std::string bytes = bytes_of(&full, sizeof full);
  bytes.resize(size);
  return bytes;
}

// `change` moves fields from their defaults, and `use` gives what then happens as text. Shorter
// options must act like whole ones that have the defaults in the fields that were cut off.
template <class Options>
void check_option_sizes(void (*init)(Options*, size_t), const std::function<void(Options&)>& change,
                        const std::function<std::string(const Options*)>& use) {
  Options defaults;
  init(&defaults, sizeof defaults);
  Options changed = defaults;
  change(changed);
  const auto outcome = [&](const Options* options) -> std::string {
    try {
      return use(options);
    } catch (const weft::Error& error) {
      return error.what();
    }
  };

  std::set<std::string> outcomes;
  for (const size_t size : sizes_of<Options>()) {
    CAPTURE(size);
    const GuardedMemory memory(size);
    auto* options = reinterpret_cast<Options*>(memory.data());
    init(options, size);
    CHECK(bytes_of(options, size) == resized(defaults, size));

    std::memcpy(options, resized(changed, size).data(), size);
    Options whole = defaults;
    std::memcpy(&whole, &changed, std::min(size, sizeof whole));
    const std::string wanted = outcome(&whole);
    CHECK(outcome(options) == wanted);
    outcomes.insert(wanted);
    if (size > sizeof(Options)) {
      memory.data()[size - 1] = std::byte{1};
      check_throws([&] { use(options); }, {"does not know"}, WEFT_ERROR_UNSUPPORTED);
    }
  }
  CHECK_NOTHROW(use(&changed));
  CHECK_MESSAGE(outcomes.size() > 1, "the changed fields must show");
}

template <class Info>
void check_info_sizes(const std::function<weft_error*(Info*)>& fill) {
  Info whole{};
  whole.struct_size = sizeof whole;
  weft::check(fill(&whole));
  CHECK(resized(whole, sizeof whole) != resized(Info{}, sizeof whole));
  for (const size_t size : sizes_of<Info>()) {
    CAPTURE(size);
    const GuardedMemory memory(size);
    const auto struct_size = static_cast<uint32_t>(size);
    std::memcpy(memory.data(), &struct_size, sizeof struct_size);
    weft::check(fill(reinterpret_cast<Info*>(memory.data())));
    CHECK(bytes_of(memory.data(), size) == resized(whole, size));
  }
}

const weft::Context& context() { return backends()[0].context; }

// The result of an op on an NHWC image of 4 x 4 x 2.
std::string result_of(const Op& op) {
  const Data image = Random(1).values(WEFT_F32, {1, 4, 4, 2}, 1, 9);
  return upload(context(), run(context(), Mode::kEager, {image}, op)).to_string();
}

// relu(x), for a vector of any length.
weft::Model small_model(const weft::Context& owner, const weft_model_options* options = nullptr) {
  weft::Scope scope(owner);
  weft_tensor* y = weft_unary(scope, WEFT_RELU, scope.input("x", WEFT_F32, {2}, {"n"}).get());
  weft::Model model;
  weft::check(weft_model_compile(scope, &y, nullptr, 1, options, model.put()));
  return model;
}

TEST_CASE("context options of every size") {
  check_option_sizes<weft_context_options>(
      weft_context_options_init,
      [](auto& options) {
        options.threads = 2;
        options.max_simd = WEFT_SIMD_FALLBACK;
        options.memory_limit_bytes = 1 << 20;
        options.device = "cpu";
      },
      [](const auto* options) {
        weft::Context created;
        weft::check(weft_context_create(options, created.put()));
        Tensor large;
        weft_error* error =
            weft_tensor_create(created, WEFT_U8, Shape{2 << 20}.data(), 1, nullptr, 0, large.put());
        const weft_status status = weft_error_code(error);
        weft_error_release(error);
        return text_of({created.info().threads, created.info().simd, status});
      });
}

TEST_CASE("wrap options of every size") {
  const int64_t stride = 8;
  int releases = 0;
  check_option_sizes<weft_wrap_options>(
      weft_wrap_options_init,
      [&](auto& options) {
        options.read_only = 1;
        options.byte_strides = &stride;
        options.release = [](void* count) {
          if (count != nullptr) ++*static_cast<int*>(count);
        };
        options.release_data = &releases;
      },
      [&](const auto* options) {
        float values[3] = {1, 2, 3};
        releases = 0;
        Tensor tensor;
        weft::check(weft_tensor_wrap(context(), WEFT_F32, Shape{2}.data(), 1, values, sizeof values,
                                     options, tensor.put()));
        const std::string text = std::exchange(tensor, {}).to_string();
        return text + std::to_string(releases);
      });
}

TEST_CASE("convolution options of every size") {
  const Data filter = Random(2).values(WEFT_F32, {2, 2, 2, 2});
  check_option_sizes<weft_conv_options>(
      weft_conv_options_init,
      [](auto& options) {
        options.filter_format = WEFT_OIHW;
        options.padding = WEFT_PADDING_EXPLICIT;
        std::ranges::fill(options.pads, 1);
        std::ranges::fill(options.strides, 2);
        std::ranges::fill(options.dilations, 2);
        options.direct_only = 1;
      },
      [&](const auto* options) {
        return result_of([&](Scope s, In in) {
          return weft_conv2d(s, in[0], constant(s, filter), nullptr, options);
        });
      });
}

TEST_CASE("pooling options of every size") {
  check_option_sizes<weft_pool_options>(
      weft_pool_options_init,
      [](auto& options) {
        options.padding = WEFT_PADDING_EXPLICIT;
        options.count_include_pad = 1;
        std::ranges::fill(options.window, 2);
        std::ranges::fill(options.pads, 1);
        std::ranges::fill(options.strides, 2);
        std::ranges::fill(options.dilations, 2);
      },
      [](const auto* options) {
        return result_of([&](Scope s, In in) { return weft_avg_pool(s, in[0], options); });
      });
}

TEST_CASE("LRN options of every size") {
  check_option_sizes<weft_lrn_options>(
      weft_lrn_options_init,
      [](auto& options) {
        options.axis = 1;
        options.below = 1;
        options.above = 2;
        options.bias = 3;
        options.scale = 4;
        options.beta = 1;
      },
      [](const auto* options) {
        return result_of([&](Scope s, In in) { return weft_lrn(s, in[0], options); });
      });
}

TEST_CASE("resize options of every size") {
  check_option_sizes<weft_resize_options>(
      weft_resize_options_init,
      [](auto& options) {
        options.interpolation = WEFT_CUBIC;
        options.coordinates = WEFT_ASYMMETRIC;
        options.antialias = 1;
        options.cubic_coefficient = -0.5F;
      },
      [](const auto* options) {
        return result_of([&](Scope s, In in) {
          return weft_resize(s, in[0], Shape{1, 3, 7, 2}.data(), 4, options);
        });
      });
}

TEST_CASE("frame options of every size") {
  check_option_sizes<weft_frame_options>(
      weft_frame_options_init,
      [](auto& options) {
        options.format = WEFT_PIXELS_BGR;
        options.fit = WEFT_FIT_LETTERBOX;
        options.fill = 114;
        options.mean[1] = 20;
        options.dtype = WEFT_U8;
        options.zero_point = 9;
      },
      [](const auto* options) {
        return result_of([&](Scope s, In /*in*/) {
          weft_tensor* const frame = constant(s, Random(1).bits(WEFT_U8, {4, 8, 3}));
          return weft_frame_to_input(s, &frame, 1, 5, 5, options);
        });
      });
}

TEST_CASE("custom ops of every size") {
  check_option_sizes<weft_custom_op>(
      weft_custom_op_init,
      [](auto& op) {
        op.name = "Mine";
        op.compute = [](void*, weft_op_call*) -> weft_status { return WEFT_OK; };
      },
      [](const auto* op) {
        const weft::Context own = weft::Context::create();
        weft::check(weft_context_register_op(own, op));
        return "registered";
      });
}

TEST_CASE("model options of every size") {
  int compilations = 0;
  weft_context_options logging = weft::context_options();
  logging.log = [](void* count, const char*) { ++*static_cast<int*>(count); };
  logging.log_data = &compilations;
  const weft::Context owner = weft::Context::create(logging);
  check_option_sizes<weft_model_options>(
      weft_model_options_init,
      [](auto& options) {
        options.direct_convolution = 1;
        options.max_cached_shapes = 1;
      },
      [&](const auto* options) {
        compilations = 0;
        const weft::Model model = small_model(owner, options);
        for (const int64_t length : {0, 2, 0}) {
          weft::Session(model).run({Tensor::create(owner, WEFT_F32, {length})});
        }
        return std::to_string(compilations);
      });
}

TEST_CASE("info structs of every size") {
  check_info_sizes<weft_device_info>([](auto* info) { return weft_device_get_info(0, info); });
  check_info_sizes<weft_context_info>(
      [](auto* info) { return weft_context_get_info(context(), info); });
  const weft::Model model = small_model(context());
  weft::Session session(model);
  session.run({Tensor::create(context(), WEFT_F32, {2})});
  check_info_sizes<weft_value_info>(
      [&](auto* info) { return weft_model_input_info(model, 0, info); });
  check_info_sizes<weft_value_info>(
      [&](auto* info) { return weft_model_output_info(model, 0, info); });
  check_info_sizes<weft_value_info>(
      [&](auto* info) { return weft_session_output_info(session, 0, info); });
  check_info_sizes<weft_session_info>(
      [&](auto* info) { return weft_session_get_info(session, info); });
  check_info_sizes<weft_step_info>(
      [&](auto* info) { return weft_session_step_info(session, 0, info); });
}

TEST_CASE("the structs of training, of every size") {
  if ((weft_features() & WEFT_FEATURE_TRAINING) == 0) {
    std::puts("SKIPPED: this build has no training");
    return;
  }
  // Gives the variable `name` after two runs of a step that `record` makes of a [2,2] input.
  const auto trained = [](const char* name, const auto& record) {
    const weft::Variables variables(context(), 1);
    weft::Scope scope(context());
    const Tensor y = scope.keep(record(scope, variables, scope.input("x", WEFT_F32, {2, 2})));
    const weft::Model step = weft::Model::compile(scope, {y});
    const Tensor x = upload(context(), f32({2, 2}, {1, 2, 4, 8}));
    step.run({x});
    return step.run({x})[0].to_string() + variables.value(name).to_string();
  };
  check_option_sizes<weft_batch_norm_options>(
      weft_batch_norm_options_init,
      [](auto& options) {
        options.training = 1;
        options.axis = 0;
        options.momentum = 0.5F;
        options.epsilon = 2;
      },
      [&](const auto* options) {
        return trained("norm.mean", [&](Scope s, weft_variables* variables, const Tensor& x) {
          return weft_batch_norm_layer(s, variables, "norm", x, options);
        });
      });
  check_option_sizes<weft_optimizer_options>(
      weft_optimizer_options_init,
      [](auto& options) {
        options.optimizer = WEFT_ADAMW;
        options.beta1 = options.beta2 = options.epsilon = 0.5;
        options.weight_decay = options.clip_norm = 0.25;
      },
      [&](const auto* options) {
        return trained("w", [&](Scope s, weft_variables* variables, const Tensor& x) {
          weft_tensor* w =
              weft_parameter(s, variables, "w", Shape{2, 2}.data(), 2, WEFT_INIT_CONSTANT, 1);
          weft_tensor* loss = weft_squared_error(s, w, x);
          weft_minimize(s, variables, loss, weft_scalar(s, WEFT_F32, 0.5), options);
          return loss;
        });
      });

  weft::Variables variables(context(), 1);
  variables.add("w", upload(context(), f32({1}, {1})));
  check_info_sizes<weft_variable_info>(
      [&](auto* info) { return weft_variables_get_info(variables, variables.size() - 1, info); });
}

}  // namespace
}  // namespace weft_test
