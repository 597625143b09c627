// What the C++ wrapper adds to the C API: ownership, exceptions and weft::Array.
#include <sstream>

#include "tests/api/fixture.h"

namespace weft_test {
namespace {

using weft::Array;
using weft::Tensor;

const weft::Context& context() { return backends()[0].context; }

static_assert(weft::dtype_of<long long>() == WEFT_I64 && weft::dtype_of<uint16_t>() == WEFT_U16);
static_assert(weft::dtype_of<int8_t>() == WEFT_I8 && weft::dtype_of<weft::Float16>() == WEFT_F16);
static_assert(std::is_convertible_v<const Tensor&, weft_tensor*>);
static_assert(!std::is_convertible_v<Tensor, weft_tensor*>, "a temporary's pointer would dangle");

TEST_CASE("Array: nested lists of every depth") {
  CHECK(Array<float>(context(), 7).to_string() == "f32[] 7");
  CHECK(Array<float>(context(), {7}).to_string() == "f32[1] {7}");
  CHECK(Array<float>(context(), {{7}}).to_string() == "f32[1,1] {{7}}");
  CHECK(Array<int32_t>(context(), {0, 0}).to_string() == "i32[2] {0, 0}");
  CHECK(Array<int32_t>(context(), {{1}, {2}}).to_string() == "i32[2,1] {{1}, {2}}");
  CHECK(Array<double>(context(), {{1, 2.5}}).to_string() == "f64[1,2] {{1, 2.5}}");
  CHECK(Array<float>(context(), {}).to_string() == "f32[0] {}");
  CHECK(Array<float>(context(), {{}, {}}).to_string() == "f32[2,0] {{}, {}}");
  CHECK(Array<uint8_t>(context(), {{{{{{{{1, 2}}}}}}}}).shape() == Shape{1, 1, 1, 1, 1, 1, 1, 2});
  CHECK(Array<weft::Float16>(context(), {weft::Float16{0x3e00}}).to_string() == "f16[1] {1.5}");
  const Array<bool> flags(context(), {{true, false}, {true, true}}, {0, 1});
  CHECK(flags.values() == std::vector<bool>{true, false, true, true});
  CHECK_FALSE(flags(0, 1));
}

TEST_CASE("Array: ragged lists, wrong counts and wrong layouts are errors") {
  check_throws([] { Array<float>(context(), {{1, 2}, {3}}); }, {"ragged", "[2]", "[1]"});
  check_throws([] { Array<float>(context(), {1, {2}}); }, {"ragged", "[]", "[1]"});
  check_throws([] { Array<float>(context(), {{{1}, {2}}, {{3}, {}}}); }, {"ragged"});
  check_throws([] { Array<float>(context(), {{1, 2}}, {0}); }, {"layout", "1", "2"});
  check_throws([] { Array<float>(context(), {{1, 2}}, {1, 1}); }, {"[1,1]"});
  check_throws([] { Array<float>::from_values(context(), {2}, {1, 2, 3}); }, {"12", "8"});
  check_throws([] { Array<float>::from_values(context(), {2}, {}); }, {"0", "8"});

  Array<float> array(context(), {{1, 2, 3}, {4, 5, 6}});
  check_throws([&] { array.refill({{1, 2}, {3, 4}, {5, 6}}); }, {"[2,3]", "[3,2]"});
  check_throws([&] { array.refill_values({1}); }, {"4", "24"});
  check_throws([&] { array(2, 0); }, {"[2,0]"});
  check_throws([&] { array.to_vector<int32_t>(); }, {"i32", "f32"});
  check_throws([&] { Array<double>::from_tensor(context(), array); }, {"f64", "f32"});
  check_throws([&] { Array<double>::from_tensor(context(), {}); }, {"null"});
}

TEST_CASE("Array: get, set, refill, relayout, compare and print") {
  Array<int32_t> array(context(), {{1, 2, 3}, {4, 5, 6}}, {0, 1});
  const auto stored = [](const Tensor& tensor) {
    const weft::Mapping mapping(tensor, WEFT_ACCESS_READ);
    const auto* first = static_cast<const int32_t*>(mapping.data());
    return std::vector<int32_t>(first, first + tensor.element_count());
  };
  CHECK(stored(array) == std::vector<int32_t>{1, 4, 2, 5, 3, 6});
  CHECK(array(1, 0) == 4);

  const Array<int32_t> rows = array.relayout({1, 0});
  CHECK(stored(rows) == std::vector<int32_t>{1, 2, 3, 4, 5, 6});
  CHECK(rows == array);
  array.set({0, 2}, 9);
  CHECK(array.at({0, 2}) == 9);
  CHECK(rows != array);

  array.refill({{6, 5, 4}, {3, 2, 1}});
  CHECK(stored(array) == std::vector<int32_t>{6, 3, 5, 2, 4, 1});
  std::ostringstream text;
  text << array;
  CHECK(text.str() == "i32[2,3] {{6, 5, 4}, {3, 2, 1}}");
  CHECK(Array<int32_t>::zeros(context(), {2}).values() == std::vector<int32_t>{0, 0});
}

TEST_CASE("Array: the 2-, 3- and 4-D helpers agree with nested lists") {
  const std::vector<float> values = {1, 2, 3, 4};
  CHECK(weft::array_2d(context(), 1, 4, values) == Array<float>(context(), {{1, 2, 3, 4}}));
  CHECK(weft::array_3d(context(), 2, 1, 2, values) ==
        Array<float>(context(), {{{1, 2}}, {{3, 4}}}));
  const Array<float> image = weft::array_4d(context(), 1, 2, 2, 1, values, {1, 3, 2, 0});
  CHECK(image == Array<float>(context(), {{{{1}, {2}}, {{3}, {4}}}}));
  CHECK(weft::Mapping(image, WEFT_ACCESS_READ).byte_strides()[1] == 4);
}

TEST_CASE("Array: visit goes in row-major order, and passes an exception on") {
  const Array<int64_t> array(context(), {{1, 2}, {3, 4}}, {0, 1});
  std::string seen;
  const auto visitor = [&](const Index& index, int64_t value) {
    seen += text_of(index) + std::to_string(value);
    if (value == 3) throw std::out_of_range("enough");
  };
  CHECK_THROWS_AS(array.visit(visitor), std::out_of_range);
  CHECK(seen == "[0,0]1[0,1]2[1,0]3");
}

TEST_CASE("an Array is an operand, a graph's constant and a model's input") {
  for (const Backend& backend : backends()) {
    const Array<float> x(backend.context, {{1, -2}});
    const Array<float> weights(backend.context, {{1, 2, 3}, {4, 5, 6}}, {0, 1});
    const Array<float> want(backend.context, {{-7, -8, -9}});
    weft::Scope scope(backend.context);
    CHECK(scope.call(weft_matmul, x, weights) == want);

    const Tensor input = scope.input("x", WEFT_F32, {5, 2}, {"batch", nullptr});
    const auto model =
        weft::Model::compile(scope, {scope.call(weft_matmul, input, weights)}, {"y"});
    CHECK(Array<float>::from_tensor(backend.context, model.run({x})[0])(0, 2) == -9);
    check_throws([&] { weft::Model::compile(scope, {input}, {"a", "b"}); }, {"2 names"});
    check_throws([&] { scope.input("z", WEFT_F32, {1, 2}, {"n"}); }, {"dim_names"});
  }
}

TEST_CASE("handles copy, move and release their reference") {
  int releases = 0;
  float value = 1;
  weft_wrap_options options = weft::wrap_options();
  options.release = [](void* count) { ++*static_cast<int*>(count); };
  options.release_data = &releases;
  {
    Tensor first = Tensor::wrap(context(), WEFT_F32, {}, &value, sizeof value, options);
    Tensor second = std::move(first);
    const Tensor& same = second;
    second = same;
    first = Tensor::retain(second);
    weft_tensor* raw = second.detach();
    CHECK(second.get() == nullptr);
    const Tensor third = Tensor::adopt(raw);
    first.put();
    CHECK(releases == 0);
    CHECK(third.to_string() == "f32[] 1");
  }
  CHECK(releases == 1);
}

TEST_CASE("a scope throws its first error until it is reset") {
  weft::Scope scope(context());
  const Array<float> x(context(), {1, -2});
  const Tensor kept = scope.call(weft_unary, WEFT_RELU, x);
  check_throws([&] { scope.call(weft_softmax, x, 3); }, {"softmax"});
  check_throws([&] { scope.call(weft_unary, WEFT_RELU, x); }, {"softmax"});
  scope.reset();
  CHECK(scope.call(weft_unary, WEFT_RELU, x) == kept);
  check_throws([&] { weft::Scope().call(weft_unary, WEFT_RELU, x); }, {"scope"});
}

TEST_CASE("Batch calls the batch ops") {
  const weft::Batch batch(
      context(), {Array<uint8_t>(context(), {{{1, 2}}}), Array<uint8_t>(context(), {{{3, 4}}})},
      "CHW");
  const weft::Batch flipped = batch.call(weft_batch_flip, nullptr, 0, nullptr, 0, nullptr, 0);
  CHECK(std::string(flipped.layout()) == "CHW");
  CHECK(flipped.sample(1).to_string() == "u8[1,1,2] {{{4, 3}}}");
  CHECK(flipped.stack("HWC").to_string() == "u8[2,1,2,1] {{{{2}, {1}}}, {{{4}, {3}}}}");
  check_throws([&] { flipped.sample(2); }, {"sample 2"});
}

}  // namespace
}  // namespace weft_test
