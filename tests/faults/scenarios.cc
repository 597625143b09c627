#include "tests/faults/scenarios.h"

#include <weft/dlpack.h>

#include <algorithm>

#include "tests/api/tiny_decoder.h"
#include "tests/onnx/onnx_writer.h"

namespace weft_test {
namespace {

using weft::Model;
using weft::Tensor;
using weft::Variables;

Data noise(const Shape& shape, weft_dtype dtype = WEFT_F32) {
  return Random(shape.size())
      .values(dtype, shape, is_float(dtype) ? -1 : 0, is_float(dtype) ? 1 : 2);
}

std::vector<Tensor> upload_all(Trial& t, const std::vector<Data>& inputs) {
  std::vector<Tensor> tensors;
  for (const Data& input : inputs) tensors.push_back(upload(t.context(), input));
  return tensors;
}

weft_conv_options same_padding() {
  weft_conv_options options = weft::conv_options();
  options.padding = WEFT_PADDING_SAME;
  return options;
}

weft_pool_options two_by_two() {
  weft_pool_options options = weft::pool_options();
  std::fill_n(options.window, 2, 2);
  return options;
}

// ---- Contexts, tensors, ops and batches

void make_context(Trial& t) {
  int releases = 0;
  weft_context_options options = t.options();
  options.threads = 0;
  options.memory_limit_bytes = 0;
  options.release = [](void* count) { ++*static_cast<int*>(count); };
  options.release_data = &releases;
  weft::Context context;
  t.call([&] { return weft_context_create(&options, context.put()); });
  weft_context_info info{sizeof info};
  t.call([&] { return weft_context_get_info(context, &info); });
  t.expect_same(info.device);
  t.release(context);
  REQUIRE_EQ(releases, 1);
}

void use_tensors(Trial& t) {
  const Data data = noise({4, 5});
  const int32_t column_major[] = {0, 1};
  const int64_t index[] = {1, 2};
  const std::string proto = tensor_proto("a name too long to be stored inline", data);
  float values[20] = {};
  Tensor x;
  Tensor zeros;
  t.call([&] {
    return weft_tensor_create_with_layout(t.context(), WEFT_F32, data.shape.data(), 2, column_major,
                                          data.bytes.data(), sizeof values, x.put());
  });
  t.call([&] {
    return weft_tensor_create(t.context(), WEFT_F32, data.shape.data(), 2, nullptr, 0, zeros.put());
  });
  t.call([&] { return weft_tensor_read(x, values, sizeof values); });
  t.call([&] { return weft_tensor_write(x, values, sizeof values); });
  t.call([&] { return weft_tensor_get(x, index, 2, WEFT_F32, values); });
  t.call([&] { return weft_tensor_set(zeros, index, 2, WEFT_F32, values); });
  const weft_visit_fn visit = [](void*, const int64_t*, size_t, const void*) { return 0; };
  t.call([&] { return weft_tensor_visit(x, visit, nullptr); });
  t.call([&] {
    void* mapped = nullptr;
    weft_error* error = weft_tensor_map(x, WEFT_ACCESS_READ_WRITE, &mapped, nullptr);
    if (error == nullptr) *static_cast<float*>(mapped) = 7;
    return error != nullptr ? error : weft_tensor_unmap(x, mapped);
  });
  int equal = 0;
  uint64_t hash = 0;
  weft_string* text = nullptr;
  t.call([&] { return weft_tensor_equal(x, x, &equal); });
  t.call([&] { return weft_tensor_hash(x, &hash); });
  t.call([&] { return weft_tensor_format(x, WEFT_FORMAT_LAYOUT, &text); });
  t.expect_same(weft::take_string(text) + std::to_string(hash + equal));
  t.expect_same(zeros);
  t.call([&] {
    return weft_tensor_parse_onnx(t.context(), proto.data(), proto.size(), x.put(), &text);
  });
  t.expect_same(weft::take_string(text) + x.to_string());
  t.release(x, zeros);
}

// A failure leaves the memory with the caller, and a success gives it back once.
void borrow_memory(Trial& t) {
  const int64_t extent = 20;
  float values[extent] = {1, 2};
  int releases = 0;
  weft_wrap_options options = weft::wrap_options();
  options.release = [](void* count) { ++*static_cast<int*>(count); };
  options.release_data = &releases;
  const auto check_unreleased = [&] { REQUIRE_EQ(releases, 0); };
  Tensor x;
  t.call(
      [&] {
        return weft_tensor_wrap(t.context(), WEFT_F32, &extent, 1, values, sizeof values, &options,
                                x.put());
      },
      check_unreleased);
  DLManagedTensorVersioned* exported = nullptr;
  t.call([&] { return weft_tensor_to_dlpack(x, &exported); });
  t.release(x);
  t.call([&] { return weft_tensor_from_dlpack(t.context(), exported, x.put()); }, check_unreleased);
  Tensor copy = weft::Scope(t.context()).call(weft_unary, WEFT_NEG, x);
  DLManagedTensor* legacy = nullptr;
  t.call([&] { return weft_tensor_to_dlpack_legacy(copy, &legacy); });
  t.call([&] { return weft_tensor_from_dlpack_legacy(t.context(), legacy, copy.put()); });
  t.expect_same(copy);
  t.release(x, copy);
  REQUIRE_EQ(releases, 1);
}

Scenario eagerly(const std::vector<Data>& inputs, const Op& op) {
  return [=](Trial& t) {
    const std::vector<Tensor> tensors = upload_all(t, inputs);
    const std::vector<weft_tensor*> in(tensors.begin(), tensors.end());
    weft::Scope scope;
    t.call([&] { return weft_scope_create(t.context(), scope.put()); });
    const weft_tensor* y = nullptr;
    t.call_ops(scope, [&] { y = op(scope, in.data()); });
    t.call([&] { return weft_context_sync(t.context()); });
    t.expect_same(y);
    t.release(scope);
  };
}

weft_tensor* lookup(Scope s, In in) {
  return weft_unary(s, WEFT_RELU, weft_gather(s, in[0], in[1], 0));
}

weft_tensor* dense_layer(Scope s, In in) {
  return weft_unary(s, WEFT_RELU, weft_matmul(s, in[0], in[1]));
}

weft_tensor* convolutions(Scope s, In in) {
  const weft_conv_options options = same_padding();
  const weft_tensor* y = weft_conv2d(s, in[0], in[1], nullptr, &options);
  y = weft_conv2d_backprop_input(s, y, in[1], weft_tensor_shape(in[0]), &options);
  return weft_binary(s, WEFT_ADD, weft_conv2d_backprop_bias(s, y, &options),
                     weft_conv2d_backprop_filter(s, in[0], y, weft_tensor_shape(in[1]), &options));
}

weft_tensor* windows(Scope s, In in) {
  const weft_pool_options options = two_by_two();
  const weft_tensor* y = weft_max_pool_grad(s, in[0], weft_max_pool(s, in[0], &options), &options);
  y = weft_avg_pool_grad(s, weft_avg_pool(s, y, &options), weft_tensor_shape(y), &options);
  y = weft_lrn_grad(s, y, weft_lrn(s, y, nullptr), in[0], nullptr);
  const int64_t larger[] = {WEFT_DIM_KEEP, 7, 9, WEFT_DIM_KEEP};
  return weft_resize(s, y, larger, 4, nullptr);
}

weft_tensor* movements(Scope s, In in) {
  const int64_t ones[] = {1, 1, 1, 1, 1, 1, 1, 1};
  const int64_t twos[] = {2, 2};
  const int32_t order[] = {0, 2, 1, 3};
  const int64_t flat = WEFT_DIM_INFER;
  const weft_tensor* y = weft_pad(s, in[0], ones, 4, WEFT_PAD_WRAP, nullptr);
  y = weft_batch_to_space_nd(s, weft_space_to_batch_nd(s, y, twos, nullptr, 2), twos, ones, 2);
  y = weft_flip(s, weft_relayout(s, weft_transpose(s, y, order, 4), order, 4), order, 2);
  weft_tensor* part = weft_reshape(s, weft_slice(s, y, nullptr, ones, twos, nullptr, 1), &flat, 1);
  weft_tensor* const parts[] = {part, part, part, part, part, part, part};
  return weft_concat(s, parts, std::size(parts), 0);
}

weft_tensor* reductions(Scope s, In in) {
  const int32_t axes[] = {0, 2};
  const weft_tensor* mean = weft_reduce(s, WEFT_REDUCE_MEAN, in[0], axes, 2, 1);
  const weft_tensor* y = weft_softmax(s, weft_binary(s, WEFT_SUB, in[0], mean), 1);
  y = weft_where(s, weft_binary(s, WEFT_LESS, y, mean), y, weft_scalar(s, WEFT_F32, 2));
  return weft_arg_reduce(s, WEFT_REDUCE_MAX, weft_cast(s, y, WEFT_F16), 0, 0);
}

// Flips `count` samples, and with `does_all` goes on through the other ops.
Scenario batch_ops(int64_t count, bool does_all) {
  return [=](Trial& t) {
    std::vector<Tensor> samples;
    for (int64_t i = 0; i < count; ++i) {
      samples.push_back(upload(t.context(), noise({3, does_all ? 3 + i % 2 : 3, 2})));
    }
    const std::vector<weft_tensor*> list(samples.begin(), samples.end());
    weft::Batch a;
    weft::Batch b;
    t.call(
        [&] { return weft_batch_create(t.context(), list.data(), list.size(), "HWC", a.put()); });
    t.call([&] { return weft_batch_flip(a, nullptr, 0, nullptr, 0, nullptr, 0, b.put()); });
    if (does_all) {
      const int64_t twos[] = {2, 2, 2, 2};
      const int64_t size[] = {5, 4};
      const float two = 2;
      t.call([&] { return weft_batch_pad(b, twos, 1, WEFT_PAD_CONSTANT, nullptr, a.put()); });
      t.call([&] { return weft_batch_crop(a, twos, 1, b.put()); });
      t.call([&] { return weft_batch_resize(b, size, 1, nullptr, a.put()); });
      t.call([&] { return weft_batch_normalize(a, &two, &two, 1, 1, b.put()); });
    }
    Tensor stacked;
    t.call([&] { return weft_batch_stack(b, "CHW", stacked.put()); });
    t.expect_same(stacked);
    t.release(a, b, stacked);
  };
}

// ---- Models and sessions

void run_and_release(Trial& t, Model& model, const Data& input,
                     const std::function<void()>& check_unharmed = {}) {
  const Tensor x = upload(t.context(), input);
  weft_tensor* const in = x;
  Tensor y;
  t.call([&] { return weft_model_run(model, &in, 1, y.put(), 1); }, check_unharmed);
  t.expect_same(y);
  t.release(model, y);
}

// Records `op` with constants for all inputs but the first, compiles it and runs it.
Scenario compiled(const std::vector<Data>& inputs, const Op& op) {
  return [=](Trial& t) {
    const std::vector<Tensor> tensors = upload_all(t, inputs);
    std::vector<weft_tensor*> in(tensors.begin(), tensors.end());
    const Shape& shape = inputs[0].shape;
    const char* const names[WEFT_MAX_RANK] = {"batch"};
    weft::Scope scope(t.context());
    weft_tensor* y = nullptr;
    t.call_ops(scope, [&] {
      in[0] = weft_input(scope, "x", WEFT_F32, shape.data(), names, shape.size());
      y = op(scope, in.data());
    });
    Model model;
    t.call([&] { return weft_model_compile(scope, &y, nullptr, 1, nullptr, model.put()); });
    t.release(scope);
    run_and_release(t, model, inputs[0]);
  };
}

// The state is a running sum, so it shows a run that has counted twice or not at all.
void stream(Trial& t) {
  weft::Scope scope(t.context());
  const Tensor x = scope.input("x", WEFT_F32, {20});
  const Tensor state = scope.input("state", WEFT_F32, {20});
  const Model model = Model::compile(scope, {scope.call(weft_binary, WEFT_ADD, x, state)});
  const Tensor block = upload(t.context(), noise({20}), Placement::kGuarded);
  const Tensor sum = upload(t.context(), noise({20}), Placement::kGuarded);
  weft_tensor* const in[] = {block, nullptr};
  weft_tensor* const out = sum;
  weft::Session session;
  Tensor fresh;
  t.call([&] { return weft_session_create(model, session.put()); });
  t.call([&] { return weft_session_tie(session, 0, 1, block); });
  t.call([&] { return weft_session_prepare(session, in, 2); });
  t.call([&] { return weft_session_run_into(session, in, 2, &out, 1); });
  t.call([&] { return weft_session_run(session, in, 2, fresh.put(), 1); });
  session.set_profiling(true);
  t.call([&] { return weft_session_run_into(session, in, 2, &out, 1); });
  t.expect_same(sum);
  weft_session_info info{sizeof info};
  t.call([&] { return weft_session_get_info(session, &info); });
  for (const weft_describe_format format : {WEFT_DESCRIBE_TEXT, WEFT_DESCRIBE_DOT}) {
    weft_string* text = nullptr;
    t.call([&] { return weft_session_describe(session, format, &text); });
    t.expect_same(weft::take_string(text));
  }
  t.release(session, fresh);
}

// The new shape pushes the old one out of the cache, and fails at any point of doing so.
void change_shape(Trial& t) {
  weft::Scope scope(t.context());
  const Tensor x = scope.input("x", WEFT_F32, {1, 4}, {"rows", nullptr});
  weft_model_options options = weft::model_options();
  options.max_cached_shapes = 1;
  const Tensor product = scope.call(weft_matmul, x, constant(scope, noise({4, 8})));
  weft::Session session(Model::compile(scope, {product}, {}, options));
  const Tensor before = upload(t.context(), noise({2, 4}));
  const Tensor after = upload(t.context(), noise({3, 4}));
  const Tensor want = session.run({before})[0];
  weft_tensor* const in = after;
  Tensor y;
  t.call([&] { return weft_session_run(session, &in, 1, y.put(), 1); },
         [&] { REQUIRE_UNARY(session.run({before})[0] == want); });
  t.expect_same(y);
}

// A run that fails leaves the cache as it was, also while that moves to a larger buffer.
void grow_state(Trial& t) {
  weft::Scope scope(t.context());
  const Tensor past = scope.input("past", WEFT_F32, {2, 1, 3}, {nullptr, "length", nullptr});
  const Tensor rows = scope.input("rows", WEFT_F32, {2, 9, 3});
  weft_tensor* const parts[] = {past, rows};
  weft::Session session(Model::compile(scope, {scope.call(weft_concat, parts, size_t{2}, 1)}));
  const Tensor block = upload(t.context(), noise({2, 9, 3}));
  session.tie(0, 0, block);
  weft_tensor* const in[] = {nullptr, block};
  const size_t index = 0;
  for (int step = 0; step < 3; ++step) {
    t.call([&] { return weft_session_run_selected(session, in, 2, nullptr, nullptr, 0); });
  }
  Tensor all;
  t.call([&] { return weft_session_run_selected(session, in, 2, &index, all.put(), 1); });
  t.expect_same(all);
}

void reuse_prompt(Trial& t) {
  const std::string file = tiny_decoder();
  weft_model_options options = weft::model_options();
  options.half_cache = options.last_logits_only = 1;
  Model model;
  t.call([&] {
    return weft_model_load_memory(t.context(), file.data(), file.size(), &options, model.put());
  });
  const weft::Session first(model);
  const weft::Session second(model);
  const Tensor prompt = upload(t.context(), Data(WEFT_I64, {1, 3}, {3, 9, 7}));
  const Tensor token = upload(t.context(), Data(WEFT_I64, {1, 1}, {5}));
  weft_tensor* in[] = {prompt, nullptr, nullptr};
  t.call([&] { return weft_session_tie_cache(first); });
  t.call([&] { return weft_session_tie_cache(second); });
  t.call([&] { return weft_session_run_selected(first, in, 3, nullptr, nullptr, 0); });
  in[0] = token;
  t.call([&] { return weft_session_reserve(first, in, 3, 5); });
  t.call([&] { return weft_session_copy_state(second, first); });
  t.call([&] { return weft_session_truncate_cache(second, 2); });
  const size_t cache = 1;
  for (weft_session* session : {first.get(), second.get()}) {
    Tensor all;
    t.call([&] { return weft_session_run_selected(session, in, 3, &cache, all.put(), 1); });
    t.expect_same(all);
  }
}

const TemporaryFolder& model_folder() {
  static const TemporaryFolder folder;
  return folder;
}

// A weight that stays in its file until the model is compiled, and one in a file of its own.
const std::string& model_with_external_data() {
  static const std::string path = [] {
    const Data bias = noise({200});
    model_folder().write("bias", {bias.bytes.begin(), bias.bytes.end()});
    const std::string location = field(13, field(1, "location") + field(2, "bias"));
    Graph graph = Graph().input("x", WEFT_F32, Shape{-1, 4}).constant("w", noise({4, 200}));
    graph.initializer(tensor_header("b", WEFT_F32, bias.shape) + location + field(14, 1));
    graph.node("Gemm", {"x", "w", "b"}, {"y"}).output("y");
    return model_folder().write("model.onnx", graph.model());
  }();
  return path;
}

void load_file(Trial& t) {
  const std::string& path = model_with_external_data();
  Model model;
  t.call([&] { return weft_model_load(t.context(), path.c_str(), nullptr, model.put()); });
  run_and_release(t, model, noise({2, 4}));
}

// The messages of errors need memory too.
void meet_errors(Trial& t) {
  const std::string file = one_node(18, "NoSuchOp");
  const Model model = Model::load(t.context(), model_with_external_data());
  const Tensor x = upload(t.context(), noise({3}));
  weft_tensor* const in = x;
  Model other;
  Tensor y;
  t.call([&] {
    return unless_code_is(
        WEFT_ERROR_UNSUPPORTED,
        weft_model_load_memory(t.context(), file.data(), file.size(), nullptr, other.put()));
  });
  t.call([&] {
    return unless_code_is(WEFT_ERROR_IO, weft_model_load(t.context(), "", nullptr, other.put()));
  });
  t.call([&] {
    return unless_code_is(WEFT_ERROR_INVALID_ARGUMENT, weft_model_run(model, &in, 1, y.put(), 1));
  });
  t.expect_same(model.run({upload(t.context(), noise({1, 4}))})[0].get());
}

Scenario loaded(const Graph& graph, const Data& input) {
  return onnx_scenario(graph.model(), {input});
}

// It splits at a count that the data decides, and again in the loop.
Graph loop_graph() {
  Graph body = Graph().input("i", WEFT_I64, Shape{}).input("go", WEFT_BOOL, Shape{}).input("a");
  body.node("Add", {"a", "x"}, {"b"}).output("go").output("b").output("a");
  Graph graph = Graph().input("x").node("NonZero", {"x"}, {"places"});
  graph.node("Size", {"places"}, {"count"});
  return graph.node("Loop", {"count", "", "x"}, {"last", "y"}, {{"body", body}}).output("y");
}

Graph quantised_graph() {
  Graph graph = Graph().input("x").constant("w", noise({8, 4, 3, 3}, WEFT_I8));
  graph.constant("scale", scalar(WEFT_F32, 0.125)).constant("zero", scalar(WEFT_I8, 0));
  graph.node("QuantizeLinear", {"x", "scale", "zero"}, {"q"});
  graph.node("DequantizeLinear", {"q", "scale", "zero"}, {"a"});
  graph.node("DequantizeLinear", {"w", "scale", "zero"}, {"b"}).node("Conv", {"a", "b"}, {"c"});
  return graph.node("QuantizeLinear", {"c", "scale", "zero"}, {"y"}).output("y");
}

Graph attention_graph() {
  Graph graph = Graph().input("x").constant("scale", noise({8}));
  graph.node("LayerNormalization", {"x", "scale"}, {"q"});
  graph.node("Transpose", {"q"}, {"k"}, {{"perm", Ints{0, 1, 3, 2}}});
  graph.node("MatMul", {"q", "k"}, {"scores"}).node("Softmax", {"scores"}, {"weights"});
  return graph.node("MatMul", {"weights", "x"}, {"y"}).output("y");
}

weft_tensor* image_network(Scope s, In in) {
  const weft_conv_options conv = same_padding();
  const weft_pool_options pool = two_by_two();
  const weft_tensor* y = weft_unary(s, WEFT_RELU, weft_conv2d(s, in[0], in[1], nullptr, &conv));
  return weft_max_pool(s, weft_binary(s, WEFT_ADD, y, in[0]), &pool);
}

// ---- Training and saving

std::string contents_of(const Variables& variables) {
  std::string text;
  for (size_t i = 0; i < variables.size(); ++i) {
    const char* name = variables.info(i).name;
    text += name + std::to_string(variables.value(name).hash());
  }
  return text;
}

std::function<void()> unchanged(const Variables& variables) {
  return [&variables, before = contents_of(variables)] {
    REQUIRE_UNARY(contents_of(variables) == before);
  };
}

using Network = std::function<weft_tensor*(Scope, weft_variables*, weft_tensor* x)>;

weft_tensor* linear(Scope s, weft_variables* variables, weft_tensor* x) {
  const int64_t shape[] = {4, 4};
  return weft_matmul(s, x, weft_parameter(s, variables, "w", shape, 2, WEFT_INIT_HE, 1));
}

weft_tensor* normalised(Scope s, weft_variables* variables, weft_tensor* x) {
  weft_batch_norm_options options = weft::batch_norm_options();
  options.training = 1;
  return weft_dropout(s, variables, weft_batch_norm_layer(s, variables, "norm", x, &options), 0.25);
}

void train(Trial& t, Variables& variables, const Network& network, weft_optimizer optimizer) {
  const Data input = noise({3, 4});
  weft_optimizer_options options = weft::optimizer_options();
  options.optimizer = optimizer;
  weft::Scope s(t.context());
  weft_tensor* loss = nullptr;
  t.call_ops(s, [&] {
    weft_tensor* x = weft_input(s, "x", WEFT_F32, input.shape.data(), nullptr, 2);
    loss = weft_reduce(s, WEFT_REDUCE_SUM, network(s, variables, x), nullptr, 0, 0);
    weft_minimize(s, variables, loss, weft_scalar(s, WEFT_F32, 0.5), &options);
  });
  Model step;
  t.call([&] { return weft_model_compile(s, &loss, nullptr, 1, nullptr, step.put()); });
  Model again = step;
  run_and_release(t, step, input, unchanged(variables));
  run_and_release(t, again, input, unchanged(variables));
  t.expect_same(contents_of(variables));
  t.release(s, variables);
}

Scenario training(const Network& network, weft_optimizer optimizer) {
  return [=](Trial& t) {
    Variables variables;
    t.call([&] { return weft_variables_create(t.context(), 1, variables.put()); });
    train(t, variables, network, optimizer);
  };
}

void fine_tune(Trial& t) {
  const Model model = Model::load(t.context(), model_with_external_data());
  Variables variables(t.context(), 1);
  t.call([&] { return weft_variables_add_weights(variables, model, "*"); }, unchanged(variables));
  const auto network = [&](Scope s, weft_variables* set, weft_tensor* x) {
    weft_model_apply_variables(s, model, set, &x, 1, &x, 1);
    return x;
  };
  train(t, variables, network, WEFT_SGD);
}

// Writes over an old file, which a failure must leave whole and without company.
std::string save_over_old_file(Trial& t, const std::function<weft_error*(const char*)>& save) {
  const std::filesystem::path path = model_folder().write("saved/file", "old");
  t.call([&] { return save(path.c_str()); }, [&] { REQUIRE_UNARY(read_file(path) == "old"); });
  REQUIRE_EQ(std::distance(std::filesystem::directory_iterator(path.parent_path()), {}), 1);
  t.expect_same(read_file(path));
  return path;
}

void checkpoint(Trial& t) {
  const Tensor first = upload(t.context(), noise({20}));
  const Tensor second = Tensor::create(t.context(), WEFT_F32, {20});
  const char* const names[] = {"a name too long to be stored inline", "b"};
  Variables variables(t.context(), 1);
  for (const char* name : names) {
    t.call([&] { return weft_variables_add(variables, name, first, 1); }, unchanged(variables));
  }
  const std::string path =
      save_over_old_file(t, [&](const char* to) { return weft_variables_save(variables, to); });
  for (const char* name : names) {
    t.call([&] { return weft_variables_set(variables, name, second); }, unchanged(variables));
  }
  t.call([&] { return weft_variables_load(variables, path.c_str()); }, unchanged(variables));
  Tensor value;
  t.call([&] { return weft_variables_get(variables, names[0], value.put()); });
  REQUIRE_UNARY(value == first);
  t.expect_same(contents_of(variables));
}

Scenario saving(const char* rows) {
  return [=](Trial& t) {
    const Variables variables(t.context(), 1);
    weft::Scope scope(t.context());
    const Tensor x = scope.input("x", WEFT_F32, {3, 4}, {rows, nullptr});
    const Model model = Model::compile(scope, {scope.keep(linear(scope, variables, x))});
    save_over_old_file(t, [&](const char* path) { return weft_model_save(model, path); });
  };
}

}  // namespace

Scenario onnx_scenario(const std::string& file, const std::vector<Data>& inputs) {
  return [=](Trial& t) {
    Model model;
    t.call([&] {
      return weft_model_load_memory(t.context(), file.data(), file.size(), nullptr, model.put());
    });
    const std::vector<Tensor> tensors = upload_all(t, inputs);
    const std::vector<weft_tensor*> in(tensors.begin(), tensors.end());
    std::vector<weft_tensor*> out(model.output_count());
    t.call([&] { return weft_model_run(model, in.data(), in.size(), out.data(), out.size()); });
    for (weft_tensor* output : out) t.expect_same(Tensor::adopt(output).get());
    t.release(model);
  };
}

Scenarios basic_scenarios() {
  return {{"context", make_context},
          {"tensors", use_tensors},
          {"borrowed memory", borrow_memory},
          {"eager gather", eagerly({noise({3, 20}), noise({2}, WEFT_I32)}, lookup)},
          {"batch", batch_ops(2, false)},
          {"recorded model", compiled({noise({2, 4}), noise({4, 8})}, dense_layer)},
          {"stream", stream},
          {"new shape", change_shape},
          {"growing state", grow_state},
          {"decoder", reuse_prompt},
          {"model file", load_file},
          {"errors", meet_errors},
          {"loop", loaded(loop_graph(), f32({3}, {1, 0, 2}))},
          {"training", training(linear, WEFT_SGD)},
          {"checkpoint", checkpoint},
          {"saved model", saving(nullptr)}};
}

Scenarios further_scenarios() {
  const Data image = noise({2, 4, 4, 3});
  return {{"eager convolutions", eagerly({image, noise({3, 3, 3, 3})}, convolutions)},
          {"eager windows", eagerly({image}, windows)},
          {"eager movements", eagerly({image}, movements)},
          {"eager reductions", eagerly({image}, reductions)},
          {"batch ops", batch_ops(2, true)},
          {"quantised model", loaded(quantised_graph(), noise({1, 4, 5, 5}))},
          {"attention", loaded(attention_graph(), noise({1, 2, 4, 8}))}};
}

Scenarios parallel_scenarios() {
  const auto negate = [](Scope s, In in) { return weft_unary(s, WEFT_NEG, in[0]); };
  return {
      {"large tensor", eagerly({Data(WEFT_F32, {1 << 19})}, negate)},
      {"large batch", batch_ops(20, false)},
      {"image network", compiled({noise({1, 16, 16, 32}), noise({3, 3, 32, 32})}, image_network)}};
}

Scenarios long_scenarios() {
  return {{"batch norm and AdamW", training(normalised, WEFT_ADAMW)},
          {"fine-tuning", fine_tune},
          {"saved dynamic model", saving("rows")}};
}

}  // namespace weft_test
