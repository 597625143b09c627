// Ops that the host calls by their ONNX names.
#include <weft/train.h>

#include <cmath>

#include "tests/onnx/onnx_file.h"

namespace weft_test {
namespace {

using weft::Tensor;

// An Op that gives one output of a call on all its inputs.
Op calling(const std::string& op, size_t inputs,
           const std::vector<weft::Attribute>& attributes = {}, size_t output = 0) {
  return [=](Scope s, In in) {
    std::vector<weft_attribute> listed(attributes.size());
    for (size_t i = 0; i < listed.size(); ++i) listed[i] = attributes[i].get();
    std::vector<weft_tensor*> outputs(output + 1);
    weft_call(s, op.c_str(), in, inputs, listed.data(), listed.size(), outputs.data(),
              outputs.size());
    return outputs[output];
  };
}

const Data& two_rows() {
  static const Data data = f32({2, 4}, {3, 9, 1, 7, 2, 0, 8, 4});
  return data;
}

// The gradient of the sum of op(x) * dy, for x.
Data gradient_of(const Data& x, const Data& dy, const Op& op) {
  return run(any_context(), Mode::kOptimized, {x}, [&](Scope s, In in) {
    weft_tensor* gradient = nullptr;
    weft_gradients(s, weft_binary(s, WEFT_MUL, op(s, in), constant(s, dy)), in, 1, &gradient);
    return gradient;
  });
}

Op with_constants(const Op& op, const std::vector<Data>& constants) {
  return [=](Scope s, In in) {
    std::vector<weft_tensor*> all = {in[0]};
    for (const Data& data : constants) all.push_back(constant(s, data));
    return op(s, all.data());
  };
}

TEST_CASE("call: each kind of attribute, and each output") {
  const Data& x = two_rows();
  check_op({x}, with_constants(calling("TopK", 2), {i64({2})}), f32({2, 2}, {9, 7, 8, 4}));
  check_op({x}, with_constants(calling("TopK", 2, {{"largest", 0}}, 1), {i64({1})}),
           Data(WEFT_I64, {2, 1}, {2, 1}));
  check_op({f32({2}, {-4, 4})}, calling("LeakyRelu", 1, {{"alpha", 0.5}}), f32({2}, {-2, 4}));
  check_op({x}, calling("Transpose", 1, {{"perm", Shape{1, 0}}}), transposed(x, {1, 0}));
  check_op({x, x}, calling("Einsum", 2, {{"equation", "ij,ij->i"}}), f32({2}, {140, 84}));
  check_op({x}, calling("ai.onnx.ml.Scaler", 1, {{"scale", Floats{1, 0, 0, 2}}}),
           f32({2, 4}, {3, 0, 0, 14, 2, 0, 0, 8}));
  int32_t seven = 7;
  const weft_operand fill{WEFT_I32, 1, {1}, &seven};
  const Op filled = [&](Scope s, In in) {
    weft_tensor* shape = calling("Shape", 1)(s, in);
    return calling("ConstantOfShape", 1, {{"value", fill}})(s, &shape);
  };
  check_op({f32({2}, {0, 0})}, filled, Data(WEFT_I32, {2}, {7, 7}));
}

TEST_CASE("call: an optional input is NULL, and a suffix chooses the opset") {
  const Op capped = [](Scope s, In in) {
    weft_tensor* inputs[] = {in[0], nullptr, weft_scalar(s, WEFT_F32, 3)};
    return calling("Clip", 3)(s, inputs);
  };
  check_op({two_rows()}, capped, f32({2, 4}, {3, 3, 1, 3, 2, 0, 3, 3}));
  const Data zeros(WEFT_F32, {1, 2, 2});
  check_op({zeros}, calling("Softmax", 1), f32({1, 2, 2}, {.5, .5, .5, .5}));
  check_op({zeros}, calling("Softmax-11", 1), f32({1, 2, 2}, {.25, .25, .25, .25}));
  check_op({f32({1}, {0})}, calling("Swish", 1), f32({1}, {0}));  // newer than opset 23
}

TEST_CASE("call: the data may decide the shape, and a result has memory of its own") {
  const Data boxes = f32({1, 3, 4}, {0, 0, 1, 1, 0, 0.1, 1, 1.1, 0, 5, 1, 6});
  check_op({boxes, f32({1, 1, 3}, {0.5, 0.9, 0.3}), i64({9}), f32({1}, {0.5})},
           calling("NonMaxSuppression", 4), Data(WEFT_I64, {2, 3}, {0, 0, 1, 0, 0, 2}));
  weft::Scope scope(any_context());
  Tensor x = upload(any_context(), f32({1}, {5}));
  const Tensor y = weft::call(scope, "Identity", {x})[0];
  const float other = 6;
  x.write(&other, sizeof other);
  CHECK_EQ(download(y).at(0), 5);
}

TEST_CASE("call: gradients flow through it") {
  const Data& x = two_rows();
  const Data dy = f32({2, 2}, {1, 2, 3, 4});
  CHECK(mismatch(gradient_of(x, dy, with_constants(calling("TopK", 2), {i64({2})})),
                 f32({2, 4}, {0, 1, 0, 2, 0, 0, 3, 4})) == "");
  const Data places(WEFT_I64, {2, 1}, {3, 0});
  const Op scatter = calling("ScatterElements", 3, {{"axis", 1}});
  CHECK(mismatch(gradient_of(x, x, with_constants(scatter, {places, f32({2, 1}, {5, 5})})),
                 f32({2, 4}, {3, 9, 1, 0, 0, 0, 8, 4})) == "");

  const Op norm = with_constants(calling("LayerNormalization", 2), {f32({4}, {1, 2, 3, 4})});
  const Data weights = Random(2).values(WEFT_F32, x.shape);
  const Data gradient = gradient_of(x, weights, norm);
  for (int64_t i = 0; i < x.count(); ++i) {
    const auto loss_at = [&](double step) {
      Data moved = x;
      moved.set(i, x.at(i) + step);
      return dot(run(any_context(), Mode::kEager, {moved}, norm), weights);
    };
    CHECK_LT(std::abs((loss_at(0.03125) - loss_at(-0.03125)) * 16 - gradient.at(i)), 1e-3);
  }
}

TEST_CASE("call: a recording is saved, at any extent") {
  const TemporaryFolder folder;
  for (const std::string op : {"Softsign", "NonZero"}) {
    weft::Scope scope(any_context());
    const Tensor x = scope.input("x", WEFT_F32, {2, 4}, {"rows", nullptr});
    const weft::Model model = weft::Model::compile(scope, weft::call(scope, op, {x}));
    weft::save(model, folder.path("m.onnx"));
    const weft::Model saved = load(read_file(folder.path("m.onnx")));
    for (const int64_t rows : {0, 1, 5}) {
      const Data given = Random(3).values(WEFT_F32, {rows, 4});
      CHECK(mismatch(run_model(saved, {given})[0],
                     run(any_context(), Mode::kEager, {given}, calling(op, 1))) == "");
    }
  }
}

TEST_CASE("call: a mistake is named") {
  for (const Mode mode : {Mode::kEager, Mode::kOptimized}) {
    const auto refuses = [&](const Op& op, const Names& words, weft_status code) {
      check_throws([&] { run(any_context(), mode, {two_rows()}, op); }, words, code);
    };
    constexpr weft_status kInvalid = WEFT_ERROR_INVALID_ARGUMENT;
    refuses(calling("Relux\n", 1), {"Relux\\x0a"}, WEFT_ERROR_UNSUPPORTED);
    refuses(calling("Relu-99", 1), {"opset 99"}, WEFT_ERROR_UNSUPPORTED);
    refuses(calling("Relu", 1, {{"alpha", 1.0}}), {"Relu: ", "'alpha'"}, WEFT_ERROR_UNSUPPORTED);
    refuses(calling("Elu", 1, {{"alpha", 1}}), {"Elu: ", "'alpha' must be a float"}, kInvalid);
    refuses(calling("Add", 1), {"Add: input 1 is missing"}, kInvalid);
    refuses(calling("Relu", 1, {}, 1), {"2 outputs"}, kInvalid);
    refuses(calling("Softmax", 1, {{"axis", 5}}), {"Softmax: ", "5"}, kInvalid);
    refuses(calling("SplitToSequence", 1), {"output"}, WEFT_ERROR_UNSUPPORTED);
  }
}

}  // namespace
}  // namespace weft_test
