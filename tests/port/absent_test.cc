// The library as it is built without some of its parts. The macros say which it should have.
#include <weft/opencl.h>
#include <weft/train.h>

#include "tests/api/fixture.h"

namespace weft_test {
namespace {

TEST_CASE("weft_features tells which parts the build has") {
  CHECK_EQ((weft_features() & WEFT_FEATURE_OPENCL) != 0, WEFT_HAS_OPENCL != 0);
  CHECK_EQ((weft_features() & WEFT_FEATURE_ONNX) != 0, WEFT_HAS_ONNX != 0);
  CHECK_EQ((weft_features() & WEFT_FEATURE_TRAINING) != 0, WEFT_HAS_TRAINING != 0);
}

TEST_CASE("ops and recorded models need none of the parts") {
  const auto negate = [](Scope s, In in) { return weft_unary(s, WEFT_NEG, in[0]); };
  for (const Mode mode : {Mode::kEager, Mode::kOptimized}) {
    const Data negated = run(weft::Context::create(), mode, {f32({1}, {2})}, negate);
    CHECK_EQ(mismatch(negated, f32({1}, {-2})), "");
  }
}

// A failed call must leave NULL in its output, whatever was there.
template <class Handle>
Handle* stale() {
  static char byte = 0;
  return reinterpret_cast<Handle*>(&byte);
}

#if !WEFT_HAS_OPENCL
TEST_CASE("without OpenCL the CPU is the only device, and each way to ask for another says so") {
  CHECK_EQ(weft::devices().size(), 1);
  const std::vector<std::string> words = {"this build has no OpenCL", "-Dopencl=disabled"};
  weft_context_options options = weft::context_options();
  for (const char* device : {"opencl", "opencl:1"}) {
    options.device = device;
    check_throws([&] { weft::Context::create(options); }, words, WEFT_ERROR_UNSUPPORTED);
  }
  auto* context = stale<weft_context>();
  for (weft_error* error :
       {weft_opencl_context_create(nullptr, nullptr, &context),
        weft_opencl_context_queue(nullptr, nullptr),
        weft_opencl_tensor_wrap(nullptr, WEFT_F32, nullptr, 0, nullptr, 0, nullptr),
        weft_opencl_tensor_memory(nullptr, nullptr, nullptr, nullptr),
        weft_opencl_tune(nullptr, nullptr)}) {
    check_error(error, words, WEFT_ERROR_UNSUPPORTED);
  }
  CHECK(context == nullptr);
}
#endif

#if !WEFT_HAS_ONNX
TEST_CASE("without ONNX, loading and saving say so") {
  const auto check = [](const char* op, weft_error* error) {
    check_error(error, {op, "-Donnx=disabled"}, WEFT_ERROR_UNSUPPORTED);
  };
  const weft::Context context = weft::Context::create();
  auto* loaded = stale<weft_model>();
  auto* tensor = stale<weft_tensor>();
  check("model_load:", weft_model_load(context, "model.onnx", nullptr, &loaded));
  CHECK(loaded == nullptr);
  check("model_load_memory:", weft_model_load_memory(context, "\x08\x08", 2, nullptr, &loaded));
  check("tensor_parse_onnx:", weft_tensor_parse_onnx(context, "\x10\x01", 2, &tensor, nullptr));
  CHECK(tensor == nullptr);

  weft::Scope scope(context);
  const weft::Tensor x = scope.input("x", WEFT_F32, {1});
  weft_tensor* y = weft_unary(scope, WEFT_NEG, x);
  weft_model* recorded = nullptr;
  REQUIRE(weft_model_compile(scope, &y, nullptr, 1, nullptr, &recorded) == nullptr);
  check("model_save:", weft_model_save(recorded, "model.onnx"));
  weft_model_release(recorded);
}
#endif

#if !WEFT_HAS_TRAINING
void check_no_training(const std::string& op, weft_error* error) {
  check_error(error, {op + ":", "-Dtraining=disabled"}, WEFT_ERROR_UNSUPPORTED);
}

TEST_CASE("without training, each function on variables says so") {
  const weft::Context context = weft::Context::create();
  auto* set = stale<weft_variables>();
  check_no_training("variables_create", weft_variables_create(context, 0, &set));
  REQUIRE(set == nullptr);
  auto* value = stale<weft_tensor>();
  check_no_training("variables_get", weft_variables_get(set, "w", &value));
  REQUIRE(value == nullptr);
  check_no_training("variables_add", weft_variables_add(set, "w", value, 1));
  check_no_training("variables_add_weights", weft_variables_add_weights(set, nullptr, "*"));
  check_no_training("variables_set_trainable", weft_variables_set_trainable(set, "*", 1));
  check_no_training("variables_set", weft_variables_set(set, "w", value));
  check_no_training("variables_get_info", weft_variables_get_info(set, 0, nullptr));
  check_no_training("variables_save", weft_variables_save(set, "file"));
  check_no_training("variables_load", weft_variables_load(set, "file"));
  CHECK_EQ(weft_variables_count(set), 0);
  weft_variables_release(weft_variables_retain(set));
}

TEST_CASE("without training, each call that would record it leaves the error in the scope") {
  const weft::Context context = weft::Context::create();
  const weft::Tensor x = weft::Tensor::create(context, WEFT_F32, {1}, nullptr, 0);
  weft::Scope s(context);
  const auto check = [&](const char* op, auto result) {
    CHECK_FALSE(static_cast<bool>(result));
    check_no_training(op, weft_scope_error(s));
    weft_scope_reset(s);
  };
  check("variable", weft_variable(s, nullptr, "w"));
  check("assign", weft_assign(s, nullptr, "w", x));
  check("parameter", weft_parameter(s, nullptr, "w", nullptr, 0, WEFT_INIT_HE, 1));
  check("random_like", weft_random_like(s, nullptr, x, WEFT_NORMAL));
  check("dropout", weft_dropout(s, nullptr, x, 0.5F));
  check("batch_norm_layer", weft_batch_norm_layer(s, nullptr, "norm", x, nullptr));
  check("cross_entropy", weft_cross_entropy(s, x, x));
  check("squared_error", weft_squared_error(s, x, x));
  check("stop_gradient", weft_stop_gradient(s, x));
  check("minimize", weft_minimize(s, nullptr, x, x, nullptr));
  weft_tensor* outputs[] = {stale<weft_tensor>(), stale<weft_tensor>()};
  check("gradients", weft_gradients(s, x, nullptr, 1, &outputs[0]));
  check("model_apply_variables",
        weft_model_apply_variables(s, nullptr, nullptr, nullptr, 0, &outputs[1], 1));
  CHECK(outputs[0] == nullptr);
  CHECK(outputs[1] == nullptr);
}

TEST_CASE("without training, its options still get their defaults") {
  weft_optimizer_options optimizer;
  weft_optimizer_options_init(&optimizer, sizeof optimizer);
  CHECK_EQ(optimizer.beta2, 0.999);
  weft_batch_norm_options norm;
  weft_batch_norm_options_init(&norm, sizeof norm);
  CHECK_EQ(norm.axis, -1);
}
#endif

}  // namespace
}  // namespace weft_test
