// Ops that the host registers.
#include <weft/train.h>

#include <algorithm>
#include <cstring>
#include <span>

#include "tests/onnx/onnx_file.h"

namespace weft_test {
namespace {

int64_t elements_of(const weft_operand& x) { return count_of({x.shape, x.shape + x.rank}); }

std::span<float> floats_of(const weft_operand& x) {
  return {static_cast<float*>(x.data), static_cast<size_t>(elements_of(x))};
}

// y = x * factor, which may not be negative.
void scale(weft_op_call& call) {
  const auto* factor =
      static_cast<const float*>(weft_op_attribute(&call, "factor", WEFT_ATTRIBUTE_FLOAT, nullptr));
  float* y = floats_of(call.outputs[0]).data();
  for (const float x : floats_of(call.inputs[0])) {
    if (x < 0) throw weft::Error(WEFT_ERROR_LIMIT, "a value is\nnegative");
    *y++ = x * (factor != nullptr ? *factor : 1);
  }
}

// The transposed matrix between two ops of weft's own.
std::string scaling_model() {
  Graph graph;
  graph.input("x", WEFT_F32, Shape{-1, 2}).node("Transpose", {"x"}, {"t"});
  graph.node("my.ops.Scale", {"t"}, {"s"}, {{"factor", 3.0}}).node("Neg", {"s"}, {"y"});
  return graph.output("y").model() + field(8, field(1, "my.ops") + field(2, 1));
}

TEST_CASE("custom: a model that names the op runs at any shape, and is saved with it") {
  check_refusal(scaling_model(), {"my.ops.Scale"}, WEFT_ERROR_UNSUPPORTED);
  for (const Backend& device : devices()) {
    const CountingContext counting(device);
    const weft::Context& context = counting.context;
    weft::register_op(context, "my.ops", "Scale", scale);
    const weft::Model model = load(scaling_model(), context);
    const TemporaryFolder folder;
    weft::save(model, folder.path("m.onnx"));
    const auto check_rows = [&](const weft::Model& each, int64_t rows) {
      const Data x = Random(rows).values(WEFT_F32, {rows, 2}, 1, 2);
      Data want = transposed(x, {1, 0});
      for (int64_t i = 0; i < want.count(); ++i) want.set(i, -3 * want.at(i));
      CHECK(mismatch(run_model(each, {x}, context)[0], want) == "");
    };
    for (const int64_t rows : {3, 9, 400}) check_rows(model, rows);
    CHECK_EQ(counting.compilations, 1);
    for (const int64_t rows : {0, 1, 7})
      check_rows(load(read_file(folder.path("m.onnx")), context), rows);

    weft::Session session(model);
    check_throws([&] { session.run({upload(context, f32({1, 2}, {1, -1}))}); },
                 {"my.ops.Scale: a value is\\x0anegative"}, WEFT_ERROR_LIMIT);
    CHECK(session.run({upload(context, f32({1, 2}, {1, 2}))})[0].to_string() ==
          "f32[2,1] {{-3}, {-6}}");
    CHECK(session.describe().find("my.ops.Scale") != std::string::npos);
  }
}

// An empty vector, the number of elements in the inputs that are there, and a matrix of true.
void shape_three(weft_op_call& call) {
  call.outputs[0] = {WEFT_F32, 1, {0}};
  call.outputs[1] = {WEFT_I64, 0};
  call.outputs[2] = {WEFT_BOOL, 2, {1, 2}};
}

void compute_three(weft_op_call& call) {
  int64_t count = 0;
  for (const weft_operand& input : std::span(call.inputs, call.input_count)) {
    count += input.dtype == 0 ? 100 : elements_of(input);
  }
  std::memcpy(call.outputs[1].data, &count, sizeof count);
  std::memset(call.outputs[2].data, 7, 2);
}

TEST_CASE("custom: operands may be absent, empty, constant, or of different ranks") {
  for (const Backend& device : devices()) {
    const weft::Context context = weft::Context::create(device.options);
    weft::register_op(context, "", "Three", compute_three, shape_three);
    for (const Mode mode : kModes) {
      const auto output = [&](size_t index, const Shape& first) {
        return run(context, mode, {Data(WEFT_F32, first), Data(WEFT_U8, {0})}, [&](Scope s, In in) {
          weft_tensor* inputs[] = {in[0], nullptr, in[1]};
          weft_tensor* outputs[3];
          weft_call(s, "Three", inputs, 3, nullptr, 0, outputs, 3);
          return outputs[index];
        });
      };
      CHECK(mismatch(output(0, {5}), Data(WEFT_F32, {0})) == "");
      CHECK(mismatch(output(1, {2, 3}), scalar(WEFT_I64, 106)) == "");
      CHECK(mismatch(output(1, {0, 3}), scalar(WEFT_I64, 100)) == "");
      CHECK(mismatch(output(2, {}), Data(WEFT_BOOL, {1, 2}, {1, 1}), kSameBits) == "");
    }
  }
}

TEST_CASE("custom: it sees a node's attributes, and takes the place of weft's own op") {
  const weft::Context context = weft::Context::create();
  std::string seen;
  weft::register_op(context, "ai.onnx", "Relu", [&](weft_op_call& call) {
    size_t count = 0;
    const auto find = [&](const char* name, weft_attribute_type type) {
      return weft_op_attribute(&call, name, type, &count);
    };
    seen = std::to_string(static_cast<const int64_t*>(find("i", WEFT_ATTRIBUTE_INTS))[1]);
    seen += static_cast<const char* const*>(find("s", WEFT_ATTRIBUTE_STRINGS))[1];
    CHECK_EQ(count, 2);
    CHECK(find("s", WEFT_ATTRIBUTE_STRING) == nullptr);
    CHECK(find("none", WEFT_ATTRIBUTE_FLOATS) != nullptr);
    CHECK_EQ(count, 0);
    const auto& tensor = *static_cast<const weft_operand*>(find("t", WEFT_ATTRIBUTE_TENSOR));
    floats_of(call.outputs[0])[0] = floats_of(tensor)[1];
  });
  const Attributes attributes = {
      {"i", Ints{4, 5}}, {"s", Names{"a", "b"}}, {"none", Floats{}}, {"t", f32({2}, {1, -8})}};
  CHECK_EQ(
      run_model(load(one_node(18, "Relu", attributes), context), {f32({}, {1})}, context)[0].at(0),
      -8);
  CHECK_EQ(seen, "5b");
  const std::string binary = one_node(18, "Relu", {{"s", Names{std::string("a\0b", 3)}}});
  check_throws([&] { load(binary, context); }, {"'s'", "zero byte"}, WEFT_ERROR_UNSUPPORTED);
}

TEST_CASE("custom: an op with a name of ONNX's is saved as it is, whatever its opset") {
  const weft::Context context = weft::Context::create();
  weft::register_op(context, "", "Softmax", [](weft_op_call& call) {
    std::ranges::fill(floats_of(call.outputs[0]), static_cast<float>(call.inputs[0].rank));
  });
  const TemporaryFolder folder;
  weft::save(load(one_node(11, "Softmax"), context), folder.path("m.onnx"));
  const weft::Model saved = load(read_file(folder.path("m.onnx")), context);
  CHECK_EQ(run_model(saved, {Data(WEFT_F32, {1, 1, 1})}, context)[0].at(0), 3);
}

TEST_CASE("custom: two nodes with other attributes are not merged") {
  const weft::Context context = weft::Context::create();
  weft::register_op(context, "my.ops", "Scale", scale);
  Graph graph;
  graph.input("x").node("my.ops.Scale", {"x"}, {"a"}, {{"factor", 2.0}});
  graph.node("my.ops.Scale", {"x"}, {"b"}, {{"factor", 5.0}}).node("Sub", {"a", "b"}, {"y"});
  CHECK_EQ(run_model(load(graph.output("y").model(), context), {f32({}, {1})}, context)[0].at(0),
           -3);
}

TEST_CASE("custom: a wrong shape, a taken name and a gradient are errors") {
  const weft::Context context = weft::Context::create();
  const auto apply = [&](const std::string& name) {
    weft::Scope scope(context);
    weft::call(scope, name, {upload(context, f32({1}, {1}))});
  };
  int count = 0;
  for (const weft_operand& wrong :
       std::vector<weft_operand>{{0, 1}, {WEFT_F32, -1}, {WEFT_F32, 1, {-2}}}) {
    const std::string name = "Wrong" + std::to_string(++count);
    weft::register_op(context, "", name, scale,
                      [=](weft_op_call& call) { call.outputs[0] = wrong; });
    check_throws([&] { apply(name); }, {name, "output 0 of its shape function"});
  }
  check_throws([&] { weft::register_op(context, "", "Wrong1", scale); }, {"'Wrong1'", "already"});
  check_throws([&] { weft::register_op(context, "", "Idle", {}); }, {"compute is NULL"});

  weft::register_op(context, "", "Scale", scale);
  weft::Scope scope(context);
  const weft::Tensor x = scope.input("x", WEFT_F32, {1});
  const weft::Tensor y = weft::call(scope, "Scale", {x})[0];
  weft_tensor* source = x;
  weft_tensor* gradient = nullptr;
  weft_gradients(scope, y, &source, 1, &gradient);
  check_error(weft_scope_error(scope), {"Scale", "gradient"});
}

TEST_CASE("custom: the callbacks' data goes with the last model") {
  const auto witness = std::make_shared<int>();
  weft::Context context = weft::Context::create();
  weft::register_op(context, "my.ops", "Scale", [witness](weft_op_call& call) { scale(call); });
  weft::Model model = load(scaling_model(), context);
  context = {};
  CHECK_EQ(witness.use_count(), 2);
  model = {};
  CHECK_EQ(witness.use_count(), 1);
}

}  // namespace
}  // namespace weft_test
