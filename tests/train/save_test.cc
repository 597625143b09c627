// The ONNX writer: a saved model, loaded again, must give what the model gave, at any extents.
#include <algorithm>
#include <cmath>
#include <optional>

#include "tests/train/saved.h"
#include "tests/train/support.h"

namespace weft_test {
namespace {

// Gives the model that was read back.
weft::Model check_saved(const std::string& name, const weft::Model& model,
                        const std::vector<Inputs>& inputs, Tolerance tolerance = kSavedTolerance) {
  static const TemporaryFolder temporary;
  std::vector<Run> runs;
  runs.reserve(inputs.size());
  for (const Inputs& each : inputs) runs.push_back(run_of(model, each));
  return check_saved_runs(name, temporary.path("model"), model, runs, tolerance);
}

void check_fixed(const std::string& name, const Inputs& inputs, const Op& op) {
  CHECK_NOTHROW_MESSAGE(
      check_saved(name, compile(main_context(), Mode::kOptimized, inputs, op), {inputs}), name);
}

weft::Model image_model(const Op& op, bool has_dynamic_size) {
  weft::Scope s(main_context());
  const int64_t shape[] = {2, 8, 12, 4};
  const char* names[] = {"batch", has_dynamic_size ? "height" : nullptr,
                         has_dynamic_size ? "width" : nullptr, nullptr};
  weft_tensor* x = weft_input(s, "x", WEFT_F32, shape, names, 4);
  return weft::Model::compile(s, {s.keep(op(s, &x))});
}

// For an op on [N,H,W,4] images, with a dynamic N, and if `any_size` with dynamic H and W too.
void check_dynamic(const std::string& name, const Op& op, bool any_size = true) {
  std::vector<Inputs> runs;
  Random random(2);
  for (const Shape& shape : {Shape{2, 8, 12, 4}, Shape{1, 5, 7, 4}, Shape{5, 13, 6, 4}}) {
    runs.push_back({random.values(WEFT_F32, any_size ? shape : Shape{shape[0], 8, 12, 4})});
  }
  CHECK_NOTHROW_MESSAGE(check_saved(name, image_model(op, any_size), runs), name);
}

weft_tensor* weights(Scope s, const Shape& shape) {
  return constant(s, Random(3).values(WEFT_F32, shape));
}

// A last input that is dynamic makes the writer keep the model's own nodes.
std::optional<weft::Model> beside_dynamic_input(const OnnxCase& c) {
  weft::Scope s(main_context());
  std::vector<weft::Tensor> inputs;
  for (const Data& each : c.inputs) {
    inputs.push_back(s.input("x" + std::to_string(inputs.size()), each.dtype, each.shape));
  }
  input(s, "unused", f32({1}, {0}), "n");
  try {
    return weft::Model::compile(s, c.model.apply(s, inputs));
  } catch (const weft::Error&) {
    return std::nullopt;  // recording runs a model that depends on its data on zeros
  }
}

}  // namespace

TEST_CASE("a trained network is saved with its names, and runs at other batch sizes") {
  const weft::Variables variables = small_net_variables(main_context());
  Trainer trainer(main_context(), variables, WEFT_ADAMW);
  for (int step = 0; step < 5; ++step) trainer.run(step);
  weft::Scope s(main_context());
  weft_tensor* images = input(s, "images", small_net_images(0), "batch");
  const weft::Model model =
      weft::Model::compile(s, {s.keep(small_net(s, variables, images, false))}, {"scores"});
  const weft::Model loaded =
      check_saved("trained", model,
                  {{small_net_images(1, 1)}, {small_net_images(2, 8)}, {small_net_images(3, 13)}});
  CHECK_EQ(std::string(loaded.input_info(0).name), "images");
  const weft_value_info scores = loaded.output_info(0);
  CHECK_EQ(std::string(scores.name), "scores");
  REQUIRE(scores.dim_names[0] != nullptr);
  CHECK_EQ(std::string(scores.dim_names[0]), "batch");
  CHECK_EQ(scores.shape[1], 5);
  weft::Variables again(main_context(), 0);
  again.add_weights(loaded, "dense");
  again.add_weights(loaded, "conv1.bias");
  CHECK_EQ(mismatch(value_of(again, "dense"), value_of(variables, "dense")), "");
  if (const char* kept = std::getenv("WEFT_TEST_SAVED")) {
    variables.save(kept + std::string("/checkpoint"));
  }
}

TEST_CASE("elementwise ops are saved") {
  const Data floats = f32({10}, {-2.5, -1, -0.3, -1e-4, 0, 1e-4, 0.5, 1, 1.5, 7});
  for (weft_unary_op op = WEFT_NEG; op <= WEFT_IS_INF; ++op) {
    check_fixed("unary_" + std::to_string(op), {floats},
                [&](Scope s, In in) { return weft_unary(s, op, in[0]); });
  }
  for (weft_binary_op op = WEFT_ADD; op <= WEFT_SHIFT_RIGHT; ++op) {
    const Op apply = [&](Scope s, In in) { return weft_binary(s, op, in[0], in[1]); };
    const std::string name = "binary_" + std::to_string(op);
    if (op < WEFT_AND) check_fixed(name, {floats, f32({4, 1}, {-2, 0.75, 1, 3})}, apply);
    if (op == WEFT_ATAN2 || op == WEFT_PRELU) continue;
    for (const weft_dtype dtype : {WEFT_U8, WEFT_I16, WEFT_I32, WEFT_I64}) {
      const double minus = dtype == WEFT_U8 ? 2 : -1;
      check_fixed(name + "_" + weft_dtype_name(dtype),
                  {Data(dtype, {5}, {minus * 7, minus, 0, 5, 100}),
                   Data(dtype, {5, 1}, {minus * 3, minus, 0, 3, 70})},
                  apply);
    }
  }
  for (const weft_dtype dtype : {WEFT_F16, WEFT_I8, WEFT_U8, WEFT_I32, WEFT_I64, WEFT_BOOL}) {
    check_fixed(std::string("cast_") + weft_dtype_name(dtype),
                {f32({7}, {-1e30, -200.5, 0, 1.75, 300, 1e30, kNan})},
                [&](Scope s, In in) { return weft_cast(s, in[0], dtype); });
  }
  check_dynamic("activations", [](Scope s, In in) {
    weft_tensor* y = weft_elu(s, weft_leaky_relu(s, in[0], 0.5F), 2);
    y = weft_clamp(s, y, weft_scalar(s, WEFT_F32, -0.5), nullptr);
    return weft_where(s, weft_binary(s, WEFT_LESS, y, weights(s, {4})), y,
                      weft_hard_sigmoid(s, y, 2, 0.25F));
  });
}

TEST_CASE("data movement is saved with its dynamic dimensions") {
  check_dynamic("identity", [](Scope, In in) { return in[0]; });
  check_dynamic("views", [](Scope s, In in) {
    const int32_t order[] = {0, 3, 1, 2};
    const int64_t shape[] = {WEFT_DIM_KEEP, 2, 1, WEFT_DIM_INFER};
    const int64_t wider[] = {WEFT_DIM_KEEP, 2, 3, WEFT_DIM_KEEP};
    return weft_broadcast(s, weft_reshape(s, weft_transpose(s, in[0], order, 4), shape, 4), wider,
                          4);
  });
  check_dynamic("slices", [](Scope s, In in) {
    const int32_t axes[] = {1, 2, 3};
    const int64_t starts[] = {1, -1, 0};
    const int64_t stops[] = {-1, 0, 3};
    const int64_t steps[] = {1, -2, 2};
    return weft_flip(s, weft_slice(s, in[0], axes, starts, stops, steps, 3), axes, 1);
  });
  check_dynamic("concat_gather", [](Scope s, In in) {
    weft_tensor* parts[] = {in[0], weft_unary(s, WEFT_EXP, in[0])};
    const Data indices(WEFT_I32, {2, 2}, {4, -1, 0, 2});
    return weft_gather(s, weft_concat(s, parts, 2, 2), constant(s, indices), 1);
  });
  for (weft_pad_mode mode = WEFT_PAD_CONSTANT; mode <= WEFT_PAD_WRAP; ++mode) {
    check_dynamic("pad_" + std::to_string(mode), [&](Scope s, In in) {
      const int64_t paddings[] = {0, 0, 2, 1, -1, 3, 0, 0};
      return weft_pad(s, in[0], paddings, 4, mode, weft_scalar(s, WEFT_F32, 2));
    });
  }
  const int64_t block[] = {2, 3};
  const int64_t margins[] = {1, 1, 0, 3};
  const Op blocks = [&](Scope s, In in) {
    weft_tensor* y = weft_space_to_batch_nd(s, in[0], block, margins, 2);
    return weft_batch_to_space_nd(s, weft_unary(s, WEFT_EXP, y), block, nullptr, 2);
  };
  check_dynamic("blocks", blocks, false);
  for (weft_interpolation kind = WEFT_LINEAR; kind <= WEFT_CUBIC; ++kind) {
    for (weft_coordinates places = WEFT_HALF_PIXEL; places <= WEFT_ALIGN_CORNERS; ++places) {
      weft_resize_options options = weft::resize_options();
      options.interpolation = kind;
      options.coordinates = places;
      const int64_t shape[] = {WEFT_DIM_KEEP, 11, 9, WEFT_DIM_KEEP};
      const Op resize = [&](Scope s, In in) { return weft_resize(s, in[0], shape, 4, &options); };
      check_dynamic("resize_" + std::to_string(kind * 10 + places), resize, kind != WEFT_NEAREST);
    }
  }
}

TEST_CASE("reductions, products and windows are saved with their dynamic dimensions") {
  const int32_t axes[] = {0, 2};
  for (weft_reduce_op op = WEFT_REDUCE_SUM; op <= WEFT_REDUCE_MIN; ++op) {
    check_dynamic("reduce_" + std::to_string(op),
                  [&](Scope s, In in) { return weft_reduce(s, op, in[0], axes, 2, op % 2); });
  }
  check_dynamic("arg_max",
                [](Scope s, In in) { return weft_arg_reduce(s, WEFT_REDUCE_MAX, in[0], 1, 0); });
  check_dynamic("softmax", [](Scope s, In in) {
    return weft_log_softmax(s, weft_matmul(s, weft_softmax(s, in[0], 1), weights(s, {4, 3})), -1);
  });
  for (weft_padding padding = WEFT_PADDING_VALID; padding <= WEFT_PADDING_SAME_LOWER; ++padding) {
    weft_conv_options conv = weft::conv_options();
    weft_pool_options pool = weft::pool_options();
    conv.padding = pool.padding = padding;
    conv.pads[0] = pool.pads[3] = pool.ceil_mode = padding == WEFT_PADDING_EXPLICIT ? 1 : 0;
    conv.strides[0] = conv.groups = pool.strides[1] = pool.window[0] = 2;
    pool.window[1] = 3;
    const std::string suffix = std::to_string(padding);
    check_dynamic("conv_" + suffix, [&](Scope s, In in) {
      weft_tensor* y = weft_conv2d(s, in[0], weights(s, {3, 2, 2, 6}), weights(s, {6}), &conv);
      return weft_unary(s, WEFT_RELU, y);
    });
    check_dynamic("max_pool_" + suffix,
                  [&](Scope s, In in) { return weft_max_pool(s, in[0], &pool); });
    check_dynamic("avg_pool_" + suffix,
                  [&](Scope s, In in) { return weft_avg_pool(s, in[0], &pool); });
  }
  check_dynamic("pad_before_same", [](Scope s, In in) {
    const int64_t paddings[] = {0, 0, 0, 1, 1, 1, 0, 0};
    weft_conv_options conv = weft::conv_options();
    conv.padding = WEFT_PADDING_SAME;
    conv.strides[0] = conv.strides[1] = 2;
    weft_tensor* y = weft_pad(s, in[0], paddings, 4, WEFT_PAD_CONSTANT, nullptr);
    return weft_conv2d(s, y, weights(s, {2, 3, 4, 6}), nullptr, &conv);
  });
  // It takes the heights 0 and 7 modulo 8, and pads them differently.
  const weft::Model some_heights = image_model(
      [](Scope s, In in) {
        weft_pool_options pool = weft::pool_options();
        pool.window[0] = pool.strides[0] = 2;
        pool.window[1] = 1;
        weft_pool_options same = pool;
        same.padding = WEFT_PADDING_SAME_LOWER;
        weft_tensor* half = weft_avg_pool(s, in[0], &same);
        weft_tensor* parts[] = {weft_avg_pool(s, half, &pool), weft_avg_pool(s, half, &same)};
        parts[1] = weft_concat(s, parts, 2, 3);
        parts[0] = weft_avg_pool(s, parts[1], &pool);
        parts[1] = weft_avg_pool(s, parts[1], &same);
        return weft_concat(s, parts, 2, 3);
      },
      true);
  check_saved(
      "some_heights", some_heights,
      {{Random(5).values(WEFT_F32, {1, 16, 3, 4})}, {Random(5).values(WEFT_F32, {2, 15, 3, 4})}});
  for (const int size : {3, 4}) {
    weft_lrn_options lrn;
    weft_lrn_options_init_onnx(&lrn, sizeof lrn, size, 0.5F);
    lrn.axis = -1;
    check_dynamic("lrn_" + std::to_string(size),
                  [&](Scope s, In in) { return weft_lrn(s, in[0], &lrn); });
  }
}

TEST_CASE("gradients are saved") {
  weft_conv_options conv = weft::conv_options();
  conv.padding = WEFT_PADDING_SAME;
  conv.strides[1] = 2;
  weft_pool_options pool = weft::pool_options();
  pool.window[0] = pool.window[1] = pool.strides[0] = 2;
  const Op for_input = [&](Scope s, In in) {
    weft_tensor* y = weft_conv2d(s, in[0], weights(s, {3, 3, 4, 6}), nullptr, &conv);
    y = weft_avg_pool(s, weft_lrn(s, weft_max_pool(s, y, &pool), nullptr), &pool);
    weft_gradients(s, weft_squared_error(s, y, weft_unary(s, WEFT_TANH, y)), in, 1, &y);
    return y;
  };
  check_dynamic("input_gradient", for_input, false);
  // Its sums over the batch are skipped for a batch of 1.
  const Op for_bias = [](Scope s, In in) {
    const int32_t axes[] = {0, 1, 2};
    weft_tensor* bias = weft_reduce(s, WEFT_REDUCE_MEAN, in[0], axes, 3, 0);
    weft_tensor* x = weft_reduce(s, WEFT_REDUCE_MEAN, in[0], axes + 1, 2, 0);
    weft_tensor* y = weft_binary(s, WEFT_ADD, weft_matmul(s, x, weights(s, {4, 4})), bias);
    weft_gradients(s, weft_squared_error(s, weft_softmax(s, y, 1), x), &bias, 1, &y);
    return y;
  };
  check_dynamic("bias_gradient", for_bias, false);
  const Op for_filter = [&](Scope s, In in) {
    const int64_t shape[] = {3, 3, 4, 6};
    weft_tensor* y = weft_conv2d(s, in[0], weights(s, {3, 3, 4, 6}), nullptr, &conv);
    return weft_conv2d_backprop_filter(s, in[0], y, shape, &conv);
  };
  check_fixed("filter_gradient", {Random(4).values(WEFT_F32, {2, 5, 6, 4})}, for_filter);
}

TEST_CASE("a model that cannot be saved says why, and leaves no file") {
  const TemporaryFolder folder;
  const weft::Variables variables = small_net_variables(main_context());
  weft::Scope s(main_context());
  weft_tensor* images = input(s, "images", small_net_images(0));
  const weft::Model same_names =
      weft::Model::compile(s, {s.keep(weft_unary(s, WEFT_EXP, images))}, {"images"});
  check_throws([&] { weft::save(same_names, folder.path("model")); }, {"'images'"});
  const weft::Model training =
      weft::Model::compile(s, {s.keep(small_net(s, variables, images, true))});
  check_throws([&] { weft::save(training, folder.path("model")); }, {"assigns", "'norm1.mean'"});
  CHECK_EQ(folder.file_count(), 0);
}

TEST_CASE("ONNX's test cases are saved again") {
  const std::vector<std::filesystem::path> folders = conformance_folders();
  int saved = 0;
  for (const std::filesystem::path& folder : folders) {
    OnnxCase c;
    try {
      c = load_case(main_context(), folder);
    } catch (const weft::Error&) {
      continue;  // tests/onnx says which cases must run
    }
    const std::string name = folder.filename().string();
    if (name.starts_with("test_bernoulli") || name.starts_with("test_training_dropout")) {
      continue;  // no two runs are alike
    }
    try {
      check_saved(name, c.model, {c.inputs});
      Inputs inputs = c.inputs;
      inputs.push_back(f32({1}, {0}));
      if (const auto whole = beside_dynamic_input(c))
        check_saved(name + "_nodes", *whole, {inputs});
      ++saved;
    } catch (const weft::Error& error) {
      const std::string message = error.what();
      CHECK_MESSAGE(message.find("later opsets lack") != std::string::npos, name, ": ", message);
    }
  }
  CHECK((folders.empty() || saved > 850));
}

TEST_CASE("real models are saved right for other sizes" * doctest::test_suite("slow")) {
  for (const char* name : {"yunet_n_dynamic", "ppocr_v3_det"}) {
    const std::string folder = test_model_folder(name);
    if (folder.empty()) continue;
    std::vector<Inputs> runs;
    for (const Shape& shape : {Shape{1, 3, 32, 32}, Shape{1, 3, 96, 160}}) {
      runs.push_back({Random(1).values(WEFT_F32, shape, 0, 1)});
    }
    check_saved(name + std::string("_sizes"), load_case(main_context(), folder).model, runs,
                {1e-4, 1e-3, false});
  }
}

TEST_CASE("real models are saved again" * doctest::test_suite("slow")) {
  for (const char* name :
       {"mnist_cntk", "mnist_external", "mnist_int8_qdq", "ultraface_rfb_320", "yunet_n_dynamic",
        "squeezenet_fp16", "ppocr_cls", "ppocr_v3_det", "vittrack", "gtcrn_stream", "basic_pitch",
        "magika_v3_3", "silero_vad_16k_op15"}) {
    const std::string folder = test_model_folder(name);
    if (folder.empty()) continue;
    const OnnxCase c = load_case(main_context(), folder);
    CHECK_NOTHROW_MESSAGE(check_saved(name, c.model, {c.inputs}, {1e-4, 1e-3, false}),
                          std::string(name));
  }
}

}  // namespace weft_test
