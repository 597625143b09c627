// The rules at the top of weft.h: null pointers, and structs of other sizes than the library's.
#include <algorithm>

#include "tests/api/fixture.h"
#include "tests/support/guarded_memory.h"

namespace weft_test {
namespace {

using weft::Tensor;

// Passes its arguments on, with the one at `position` replaced by null.
class Nulling {
 public:
  explicit Nulling(int position) : position_(position) {}

  template <class Result, class... Params>
  Result operator()(Result (*function)(Params...), std::type_identity_t<Params>... args) {
    int next = 0;
    (replace(args, next++), ...);
    return function(args...);
  }
  bool replaced() const { return replaced_; }

 private:
  template <class T>
  void replace(T& argument, int position) {
    if constexpr (std::is_pointer_v<T>) {
      if (position != position_ || argument == nullptr) return;
      argument = nullptr;
      replaced_ = true;
    }
  }

  int position_;
  bool replaced_ = false;
};

// Makes each pointer of a valid call null in turn. An optional one is null from the start.
void check_each_null(const char* text, const std::function<weft_error*(Nulling&)>& attempt) {
  INFO(std::string(text));
  for (int position = 0; position < 9; ++position) {
    CAPTURE(position);
    Nulling call(position);
    weft_error* error = attempt(call);
    if (call.replaced()) {
      check_error(error, {"NULL"});
    } else {
      CHECK(std::string(weft_error_message(error)) == "");
      weft_error_release(error);
    }
  }
}

// A null scope has nowhere to keep an error, so the op only returns null.
weft_error* error_of_op(weft::Scope& scope, bool succeeded) {
  weft_error* error = weft_scope_error(scope);
  CHECK((error == nullptr || !succeeded));
  scope.reset();
  return error != nullptr || succeeded ? error : weft_scope_error(nullptr);
}

#define CHECK_NULLS(...) \
  check_each_null(#__VA_ARGS__, [&](Nulling& call) { return call(__VA_ARGS__); })
#define CHECK_OP_NULLS(op, ...) \
  check_each_null(#op,          \
                  [&](Nulling& call) { return error_of_op(scope, call(op, scope, __VA_ARGS__)); })

template <class Info>
Info sized() {
  Info info{};
  info.struct_size = sizeof info;
  return info;
}

// Releases the string of a call that succeeded.
weft_error* dropping(weft_string*& text, weft_error* error) {
  weft_string_release(std::exchange(text, nullptr));
  return error;
}

weft::Model negation(const weft::Context& context) {
  const Op negate = [](Scope s, In in) { return weft_unary(s, WEFT_NEG, in[0]); };
  return compile(context, Mode::kOptimized, {Data(WEFT_F32, {1})}, negate);
}

TEST_CASE("getters give 0 or null for a null handle, and retain and release do nothing") {
  const char* text = nullptr;
  CHECK(weft_error_code(nullptr) == WEFT_OK);
  CHECK(std::string(weft_error_message(nullptr)) == "");
  CHECK(weft_string_data(nullptr) == nullptr);
  CHECK(weft_tensor_dtype(nullptr) == 0);
  CHECK(weft_tensor_rank(nullptr) == 0);
  CHECK(weft_tensor_shape(nullptr) == nullptr);
  CHECK(weft_tensor_element_count(nullptr) == 0);
  CHECK(weft_tensor_byte_size(nullptr) == 0);
  CHECK(weft_tensor_is_symbolic(nullptr) == 0);
  CHECK(weft_batch_size(nullptr) == 0);
  CHECK(weft_batch_layout(nullptr) == nullptr);
  CHECK(weft_batch_sample(nullptr, 0) == nullptr);
  CHECK(weft_model_input_count(nullptr) == 0);
  CHECK(weft_model_output_count(nullptr) == 0);
  CHECK(weft_model_metadata(nullptr, 0, &text, &text) == 0);
  CHECK(weft_context_retain(nullptr) == nullptr);
  CHECK(weft_tensor_retain(nullptr) == nullptr);
  CHECK(weft_batch_retain(nullptr) == nullptr);
  CHECK(weft_scope_retain(nullptr) == nullptr);
  CHECK(weft_model_retain(nullptr) == nullptr);
  CHECK(weft_session_retain(nullptr) == nullptr);
  weft_error_release(nullptr);
  weft_string_release(nullptr);
  weft_context_release(nullptr);
  weft_tensor_release(nullptr);
  weft_batch_release(nullptr);
  weft_scope_release(nullptr);
  weft_model_release(nullptr);
  weft_session_release(nullptr);
  weft_scope_reset(nullptr);
  weft_session_set_cancelled(nullptr, 1);
  weft_session_set_profiling(nullptr, 1);
  weft_lrn_options_init_onnx(nullptr, sizeof(weft_lrn_options), 1, 1);
}

TEST_CASE("constants have names, and unknown ones do not") {
  std::string names;
  for (const weft_dtype dtype : all_dtypes()) {
    names += std::string(weft_dtype_name(dtype)) + " ";
    CHECK(weft_dtype_size(dtype) == Data(dtype, {}).bytes.size());
  }
  CHECK(names == "f32 f64 f16 bf16 i8 u8 i16 u16 i32 u32 i64 u64 bool ");
  for (const int32_t unknown : {-1, 14, 257, INT32_MIN, INT32_MAX}) {
    CHECK(weft_dtype_name(unknown) == nullptr);
    CHECK(weft_dtype_size(unknown) == 0);
    CHECK(weft_simd_name(unknown) == nullptr);
  }
  CHECK(weft_version() == std::to_string(WEFT_VERSION_MAJOR) + "." +
                              std::to_string(WEFT_VERSION_MINOR) + "." +
                              std::to_string(WEFT_VERSION_PATCH));
  CHECK(std::string(weft::devices().at(0).id) == "cpu");
}

TEST_CASE("null pointers: contexts and tensors") {
  const weft::Context& context = backends()[0].context;
  const Tensor x = Tensor::create(context, WEFT_F32, {1});
  const int64_t one = 1;
  const int64_t zero = 0;
  auto device_info = sized<weft_device_info>();
  auto context_info = sized<weft_context_info>();
  size_t count = 0;
  float value = 0;
  int32_t axis = 0;
  uint64_t hash = 0;
  weft::Context new_context;
  weft::Scope scope;
  Tensor tensor;
  CHECK_NULLS(weft_device_count, &count);
  CHECK_NULLS(weft_device_get_info, 0, &device_info);
  CHECK_NULLS(weft_context_create, nullptr, new_context.put());
  CHECK_NULLS(weft_context_get_info, context, &context_info);
  CHECK_NULLS(weft_context_sync, context);
  CHECK_NULLS(weft_scope_create, context, scope.put());
  CHECK_NULLS(weft_scope_error, scope);
  CHECK_NULLS(weft_tensor_create, context, WEFT_F32, &one, 1, &value, 4, tensor.put());
  CHECK_NULLS(weft_tensor_create_with_layout, context, WEFT_F32, &one, 1, nullptr, &value, 4,
              tensor.put());
  CHECK_NULLS(weft_tensor_wrap, context, WEFT_F32, &one, 1, &value, 4, nullptr, tensor.put());
  const unsigned char proto[] = {0x10, 0x02, 0x4a, 0x01, 0x07};  // a u8 scalar
  CHECK_NULLS(weft_tensor_parse_onnx, context, proto, sizeof proto, tensor.put(), nullptr);
  CHECK_NULLS(weft_tensor_layout, x, &axis, 1);
  CHECK_NULLS(weft_tensor_read, x, &value, 4);
  CHECK_NULLS(weft_tensor_write, x, &value, 4);
  CHECK_NULLS(weft_tensor_get, x, &zero, 1, WEFT_F32, &value);
  CHECK_NULLS(weft_tensor_set, x, &zero, 1, WEFT_F32, &value);
  const weft_visit_fn visit = [](void*, const int64_t*, size_t, const void*) { return 0; };
  CHECK_NULLS(weft_tensor_visit, x, visit, nullptr);
  CHECK_NULLS(weft_tensor_equal, x, x, &axis);
  CHECK_NULLS(weft_tensor_hash, x, &hash);
  weft_string* text = nullptr;
  check_each_null("format", [&](Nulling& call) {
    return dropping(text, call(weft_tensor_format, x, 0, &text));
  });
  void* data = nullptr;
  check_error(weft_tensor_map(nullptr, WEFT_ACCESS_READ, &data, nullptr), {"NULL"});
  check_error(weft_tensor_map(x, WEFT_ACCESS_READ, nullptr, nullptr), {"NULL"});
  check_error(weft_tensor_unmap(nullptr, &value), {"NULL"});

  weft_tensor* stale = x;
  check_error(weft_tensor_create(nullptr, WEFT_F32, &one, 1, nullptr, 0, &stale), {"context"});
  CHECK(stale == nullptr);
}

TEST_CASE("null pointers: ops") {
  const weft::Context& context = backends()[0].context;
  weft::Scope scope(context);
  const Tensor x = Tensor::create(context, WEFT_F32, {1, 1, 1, 1});
  const Tensor vector = Tensor::create(context, WEFT_F32, {1});
  const Tensor index = Tensor::create(context, WEFT_I32, {});
  const Tensor flag = Tensor::create(context, WEFT_BOOL, {});
  weft_tensor* const list[] = {x, nullptr};
  const int64_t ones[] = {1, 1, 1, 1, 1, 1, 1, 1};
  const int32_t axes[] = {0, 1, 2, 3};
  const float value = 0;
  weft_pool_options pool = weft::pool_options();
  std::fill_n(pool.window, 2, 1);
  CHECK_OP_NULLS(weft_input, "x", WEFT_F32, ones, nullptr, 1);
  CHECK_OP_NULLS(weft_constant, WEFT_F32, ones, 1, nullptr, &value, 4);
  CHECK_OP_NULLS(weft_scalar, WEFT_F32, 1);
  CHECK_OP_NULLS(weft_unary, WEFT_NEG, x);
  CHECK_OP_NULLS(weft_binary, WEFT_ADD, x, x);
  CHECK_OP_NULLS(weft_where, flag, x, x);
  CHECK_OP_NULLS(weft_clamp, x, nullptr, nullptr);
  CHECK_OP_NULLS(weft_leaky_relu, x, 1);
  CHECK_OP_NULLS(weft_elu, x, 1);
  CHECK_OP_NULLS(weft_hard_sigmoid, x, 1, 1);
  CHECK_OP_NULLS(weft_cast, x, WEFT_U8);
  CHECK_OP_NULLS(weft_reshape, x, ones, 2);
  CHECK_OP_NULLS(weft_transpose, x, axes, 4);
  CHECK_OP_NULLS(weft_broadcast, x, ones, 4);
  CHECK_OP_NULLS(weft_slice, x, nullptr, ones, ones, nullptr, 1);
  CHECK_OP_NULLS(weft_flip, x, axes, 1);
  CHECK_OP_NULLS(weft_concat, list, 1, 0);
  CHECK_OP_NULLS(weft_gather, x, index, 0);
  CHECK_OP_NULLS(weft_pad, x, ones, 4, WEFT_PAD_CONSTANT, nullptr);
  CHECK_OP_NULLS(weft_space_to_batch_nd, x, ones, nullptr, 1);
  CHECK_OP_NULLS(weft_batch_to_space_nd, x, ones, nullptr, 1);
  CHECK_OP_NULLS(weft_reduce, WEFT_REDUCE_SUM, x, nullptr, 0, 0);
  CHECK_OP_NULLS(weft_arg_reduce, WEFT_REDUCE_MAX, x, 0, 0);
  CHECK_OP_NULLS(weft_softmax, x, 0);
  CHECK_OP_NULLS(weft_log_softmax, x, 0);
  CHECK_OP_NULLS(weft_matmul, x, x);
  CHECK_OP_NULLS(weft_conv2d, x, x, nullptr, nullptr);
  CHECK_OP_NULLS(weft_conv2d_backprop_input, x, x, ones, nullptr);
  CHECK_OP_NULLS(weft_conv2d_backprop_filter, x, x, ones, nullptr);
  CHECK_OP_NULLS(weft_conv2d_backprop_bias, x, nullptr);
  CHECK_OP_NULLS(weft_lrn, x, nullptr);
  CHECK_OP_NULLS(weft_lrn_grad, x, x, x, nullptr);
  CHECK_OP_NULLS(weft_batch_norm, x, vector, vector, vector, vector, 1, 1);
  CHECK_OP_NULLS(weft_resize, x, ones, 4, nullptr);
  const auto refused = [&](const weft_tensor* result) {
    check_error(error_of_op(scope, result != nullptr), {"NULL"});
  };
  refused(weft_concat(scope, list, 2, 0));
  refused(weft_relayout(nullptr, x, axes, 4));
  refused(weft_relayout(scope, nullptr, axes, 4));
  refused(weft_max_pool(nullptr, x, &pool));
  refused(weft_max_pool(scope, nullptr, &pool));
  refused(weft_avg_pool(scope, nullptr, &pool));
  refused(weft_max_pool_grad(scope, nullptr, x, &pool));
  refused(weft_max_pool_grad(scope, x, nullptr, &pool));
  refused(weft_avg_pool_grad(scope, nullptr, ones, &pool));
  refused(weft_avg_pool_grad(scope, x, nullptr, &pool));
}

TEST_CASE("null pointers: batches") {
  const weft::Context& context = backends()[0].context;
  Tensor x = Tensor::create(context, WEFT_F32, {2, 2, 1});
  weft_tensor* const list[] = {x, nullptr};
  const weft::Batch batch(context, {x});
  const int64_t ones[] = {1, 1, 1, 1};
  const int32_t flag = 1;
  const float one = 1;
  weft::Batch result;
  CHECK_NULLS(weft_batch_create, context, list, 1, nullptr, result.put());
  check_error(weft_batch_create(context, list, 2, nullptr, result.put()), {"NULL"});
  CHECK_NULLS(weft_batch_flip, batch, &flag, 1, &flag, 1, &flag, 1, result.put());
  CHECK_NULLS(weft_batch_crop, batch, ones, 1, result.put());
  CHECK_NULLS(weft_batch_pad, batch, ones, 1, WEFT_PAD_EDGE, nullptr, result.put());
  CHECK_NULLS(weft_batch_resize, batch, ones, 1, nullptr, result.put());
  CHECK_NULLS(weft_batch_normalize, batch, &one, &one, 1, 1, result.put());
  CHECK_NULLS(weft_batch_stack, batch, nullptr, x.put());
}

TEST_CASE("null pointers: models and sessions") {
  const weft::Context& context = backends()[0].context;
  const weft::Model model = negation(context);
  const Tensor x = Tensor::create(context, WEFT_F32, {1});
  const Tensor y = Tensor::create(context, WEFT_F32, {1});
  weft_tensor* const input = x;
  weft_tensor* output = y;
  auto value_info = sized<weft_value_info>();
  auto session_info = sized<weft_session_info>();
  auto step_info = sized<weft_step_info>();
  size_t index = 0;
  weft::Scope scope(context);
  weft::Model new_model;
  weft::Session session;
  Tensor result;
  check_error(weft_model_load(nullptr, "model.onnx", nullptr, new_model.put()), {"NULL"});
  check_error(weft_model_load(context, nullptr, nullptr, new_model.put()), {"NULL"});
  check_error(weft_model_load(context, "model.onnx", nullptr, nullptr), {"NULL"});
  check_error(weft_model_load_memory(nullptr, "?", 1, nullptr, new_model.put()), {"NULL"});
  check_error(weft_model_load_memory(context, nullptr, 1, nullptr, new_model.put()), {"NULL"});
  check_error(weft_model_load_memory(context, "?", 1, nullptr, nullptr), {"NULL"});
  CHECK_NULLS(weft_model_compile, scope, &input, nullptr, 1, nullptr, new_model.put());
  CHECK_NULLS(weft_model_input_info, model, 0, &value_info);
  CHECK_NULLS(weft_model_output_info, model, 0, &value_info);
  CHECK_NULLS(weft_model_find_input, model, "input_0", &index);
  CHECK_NULLS(weft_model_find_output, model, "output_0", &index);
  CHECK_NULLS(weft_model_run, model, &input, 1, result.put(), 1);
  CHECK_NULLS(weft_session_create, model, session.put());
  CHECK_NULLS(weft_session_prepare, session, &input, 1);
  CHECK_NULLS(weft_session_run, session, &input, 1, result.put(), 1);
  CHECK_NULLS(weft_session_run_into, session, &input, 1, &output, 1);
  CHECK_NULLS(weft_session_get_info, session, &session_info);
  CHECK_NULLS(weft_session_output_info, session, 0, &value_info);
  CHECK_NULLS(weft_session_step_info, session, 0, &step_info);
  weft_string* text = nullptr;
  check_each_null("describe", [&](Nulling& call) {
    return dropping(text, call(weft_session_describe, session, WEFT_DESCRIBE_TEXT, &text));
  });
  CHECK_NULLS(weft_session_reset_state, session);
  check_error(weft_session_tie(nullptr, 0, 0, x), {"NULL"});
  check_error(weft_session_tie(session, 0, 0, nullptr), {"NULL"});
  CHECK_OP_NULLS(weft_model_apply, model, &input, 1, &output, 1);
}

// Calls `use` as an older and a newer program would. The struct ends at a guard page, so reading or
// writing past `struct_size` faults.
template <class Options>
void check_option_sizes(void (*init)(Options*, size_t), size_t old_size,
                        const std::function<void(Options*)>& use) {
  init(nullptr, sizeof(Options));
  for (const size_t size : {old_size, sizeof(Options), sizeof(Options) + 16}) {
    CAPTURE(size);
    const GuardedMemory memory(size);
    auto* options = reinterpret_cast<Options*>(memory.data());
    init(options, size);
    CHECK(options->struct_size == size);
    use(options);
    if (size <= sizeof(Options)) continue;
    memory.data()[size - 1] = std::byte{1};
    check_throws([&] { use(options); }, {"options"}, WEFT_ERROR_UNSUPPORTED);
    options->struct_size = 0;
    check_throws([&] { use(options); }, {"struct_size"});
  }
}

TEST_CASE("option structs may be shorter or longer than the library's") {
  const weft::Context& context = backends()[0].context;
  const Data x = f32({1, 1, 2, 1}, {3, 4});
  const auto result_of = [&](const Op& op) { return run(context, Mode::kEager, {x}, op).values(); };
  using Values = std::vector<double>;
  check_option_sizes<weft_context_options>(weft_context_options_init, 8, [](auto* options) {
    options->threads = 5;
    weft::Context created;
    weft::check(weft_context_create(options, created.put()));
    CHECK(created.info().threads == 5);
  });
  check_option_sizes<weft_wrap_options>(weft_wrap_options_init, 8, [&](auto* options) {
    float value = 2;
    Tensor tensor;
    weft::check(weft_tensor_wrap(context, WEFT_F32, nullptr, 0, &value, 4, options, tensor.put()));
    CHECK(tensor.to_string() == "f32[] 2");
  });
  check_option_sizes<weft_conv_options>(weft_conv_options_init, 16, [&](auto* options) {
    const Data w = f32({1, 2, 1, 1}, {1, 10});
    options->padding = WEFT_PADDING_SAME;
    CHECK(result_of([&](Scope s, In in) {
            return weft_conv2d(s, in[0], constant(s, w), nullptr, options);
          }) == Values{43, 4});
  });
  check_option_sizes<weft_pool_options>(weft_pool_options_init, 40, [&](auto* options) {
    options->window[0] = 1;
    options->window[1] = 2;
    CHECK(result_of([&](Scope s, In in) { return weft_avg_pool(s, in[0], options); }) ==
          Values{3.5});
  });
  check_option_sizes<weft_lrn_options>(weft_lrn_options_init, 8, [&](auto* options) {
    options->axis = 2;
    const Values y = result_of([&](Scope s, In in) { return weft_lrn(s, in[0], options); });
    CHECK(y[0] * y[0] == doctest::Approx(9.0 / 26));
  });
  check_option_sizes<weft_resize_options>(weft_resize_options_init, 8, [&](auto* options) {
    options->interpolation = WEFT_NEAREST;
    CHECK(result_of([&](Scope s, In in) {
            return weft_resize(s, in[0], Shape{1, 1, 4, 1}.data(), 4, options);
          }) == Values{3, 3, 4, 4});
  });
  check_option_sizes<weft_model_options>(weft_model_options_init, 8, [&](auto* options) {
    weft::Scope scope(context);
    weft_tensor* output = weft_input(scope, "x", WEFT_F32, x.shape.data(), nullptr, 4);
    weft::Model model;
    weft::check(weft_model_compile(scope, &output, nullptr, 1, options, model.put()));
    CHECK(download(model.run({upload(context, x)})[0]).values() == x.values());
  });
}

TEST_CASE("an info struct is filled as far as its size goes") {
  weft_context_options options = weft::context_options();
  options.threads = 5;
  const weft::Context context = weft::Context::create(options);
  for (const size_t size : {size_t{8}, sizeof(weft_context_info) + 16}) {
    const GuardedMemory memory(size);
    auto* info = reinterpret_cast<weft_context_info*>(memory.data());
    info->struct_size = static_cast<uint32_t>(size);
    weft::check(weft_context_get_info(context, info));
    CHECK(info->threads == 5);
    info->struct_size = 0;
    check_error(weft_context_get_info(context, info), {"struct_size"});
  }
}

TEST_CASE("invalid context options are refused") {
  const auto refused = [](const std::vector<std::string>& words,
                          const std::function<void(weft_context_options&)>& change) {
    weft_context_options options = weft::context_options();
    change(options);
    check_throws([&] { weft::Context::create(options); }, words);
  };
  refused({"threads", "-1"}, [](auto& o) { o.threads = -1; });
  refused({"max_simd", "6"}, [](auto& o) { o.max_simd = 6; });
  refused({"abacus"}, [](auto& o) { o.device = "abacus"; });
  refused({"reserved"}, [](auto& o) { o.reserved = 1; });
  refused({"allocate", "free"}, [](auto& o) { o.free = [](void*, void*, size_t, size_t) {}; });
  auto info = sized<weft_device_info>();
  check_error(weft_device_get_info(SIZE_MAX, &info), {"device"});
}

}  // namespace
}  // namespace weft_test
