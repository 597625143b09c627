// Tensors as literals: layouts, element access, equality, printing, wrapping, and who may write.
#include <cstring>

#include "tests/api/fixture.h"

namespace weft_test {
namespace {

using weft::Tensor;
using List = std::vector<int64_t>;

Tensor in_layout(const weft::Context& context, const Data& data, const Layout& layout) {
  return Tensor::create(context, data.dtype, data.shape, data.bytes.data(), data.bytes.size(),
                        layout);
}

// The buffer that a layout gives: the row-major order of the axes from slowest to fastest.
void check_buffer(const Tensor& tensor, const Data& data, const Layout& layout) {
  const weft::Mapping mapping(tensor, WEFT_ACCESS_READ);
  if (data.count() == 0) return;
  const Data stored = transposed(data, {layout.rbegin(), layout.rend()});
  CHECK(std::memcmp(mapping.data(), stored.bytes.data(), stored.bytes.size()) == 0);
  auto stride = static_cast<int64_t>(weft_dtype_size(data.dtype));
  for (const int32_t axis : layout) {
    if (data.shape[axis] > 1) CHECK(mapping.byte_strides()[axis] == stride);
    stride *= data.shape[axis];
  }
}

void check_visit(const Tensor& tensor, const Data& data) {
  struct Seen {
    const Data& want;
    int64_t count = 0;
    bool right = true;
  } seen{data};
  const weft_visit_fn visit = [](void* user, const int64_t* index, size_t rank, const void* value) {
    Seen& so_far = *static_cast<Seen*>(user);
    const size_t size = weft_dtype_size(so_far.want.dtype);
    so_far.right &= Index(index, index + rank) == index_at(so_far.want.shape, so_far.count);
    so_far.right &= std::memcmp(value, &so_far.want.bytes[so_far.count++ * size], size) == 0;
    return 0;
  };
  weft::check(weft_tensor_visit(tensor, visit, &seen));
  CHECK(seen.count == data.count());
  CHECK(seen.right);
}

void check_get_and_set(Random& random, const Tensor& tensor, Data data) {
  if (data.count() == 0) return;
  const int64_t position = random.integer(0, data.count() - 1);
  const Index index = index_at(data.shape, position);
  Data element(data.dtype, {});
  weft::check(
      weft_tensor_get(tensor, index.data(), index.size(), data.dtype, element.bytes.data()));
  CHECK(element.bits(0) == data.bits(position));
  element.set_bits(0, element.bits(0) ^ 1);
  weft::check(
      weft_tensor_set(tensor, index.data(), index.size(), data.dtype, element.bytes.data()));
  data.set_bits(position, element.bits(0));
  CHECK(mismatch(download(tensor), data, kSameBits) == "");
}

TEST_CASE("a tensor of any rank, dtype and layout keeps its logical values") {
  for (const Backend& backend : backends()) {
    Random random(41);
    for (int round = 0; round < scaled_rounds(90); ++round) {
      const int rank = round % (WEFT_MAX_RANK + 1);
      const Shape shape = random.shape(rank, round % 5 == 0 ? 0 : 1, rank > 5 ? 2 : 4);
      const Data data = random.bits(all_dtypes()[round % 13], shape);
      const Layout layout = random.permutation(rank);
      INFO(backend.name, ": ", text_of(shape), " as ", text_of({layout.begin(), layout.end()}));
      Tensor tensor = in_layout(backend.context, data, layout);
      CHECK(tensor.element_count() == data.count());
      CHECK(tensor.byte_size() == data.bytes.size());
      CHECK_FALSE(tensor.is_symbolic());
      CHECK(mismatch(download(tensor), data, kSameBits) == "");
      check_buffer(tensor, data, layout);
      check_buffer(tensor, data, tensor.layout());
      check_visit(tensor, data);

      weft::Scope scope(backend.context);
      const Layout other = random.permutation(rank);
      const Tensor moved = scope.call(weft_relayout, tensor, other.data(), other.size());
      check_buffer(moved, data, other);
      CHECK(moved == tensor);
      CHECK(moved.hash() == tensor.hash());
      const Tensor literal = scope.call(weft_constant, data.dtype, shape.data(), shape.size(),
                                        other.data(), data.bytes.data(), data.bytes.size());
      check_buffer(literal, data, other);

      check_get_and_set(random, tensor, data);
      CHECK((moved == tensor) == (data.count() == 0));
      const Data refill = random.bits(data.dtype, shape);
      tensor.write(refill.bytes.data(), refill.bytes.size());
      check_buffer(tensor, refill, layout);
    }
  }
}

TEST_CASE("a tensor reports the layout that it was given") {
  const weft::Context& context = backends()[0].context;
  CHECK(Tensor::create(context, WEFT_U8, {2, 3, 4}).layout() == Layout{2, 1, 0});
  CHECK(Tensor::create(context, WEFT_U8, {1, 1, 1}).layout() == Layout{2, 1, 0});
  CHECK(Tensor::create(context, WEFT_U8, {2, 0, 4}).layout() == Layout{2, 1, 0});
  CHECK(in_layout(context, Data(WEFT_F32, {2, 3, 4, 5}), {1, 3, 2, 0}).layout() ==
        Layout{1, 3, 2, 0});
}

TEST_CASE("a tensor without data holds zeros, in recycled memory too") {
  for (const Backend& backend : backends()) {
    for (const int64_t count : {3, 100, 20000}) {
      upload(backend.context, Random(42).values(WEFT_F32, {count}));
      const Tensor zeros = Tensor::create(backend.context, WEFT_F32, {count});
      CHECK(mismatch(download(zeros), Data(WEFT_F32, {count})) == "");
    }
  }
}

TEST_CASE("visit stops when the callback says so") {
  const Tensor tensor = Tensor::create(backends()[0].context, WEFT_I32, {3, 4});
  int calls = 0;
  const weft_visit_fn stop_at_five = [](void* user, const int64_t*, size_t, const void*) {
    return ++*static_cast<int*>(user) == 5 ? 1 : 0;
  };
  weft::check(weft_tensor_visit(tensor, stop_at_five, &calls));
  CHECK(calls == 5);
}

TEST_CASE("equality compares dtype, shape and bits") {
  const auto make = [](const Data& data) { return upload(backends()[0].context, data); };
  CHECK(make(f32({2}, {kNan, 1})) == make(f32({2}, {kNan, 1})));
  const std::vector<Tensor> distinct = {make(f32({2}, {0, 0})),    make(f32({2}, {0, -0.0})),
                                        make(f32({1, 2}, {0, 0})), make(f32({2, 1}, {0, 0})),
                                        make(Data(WEFT_I32, {2})), make(f32({0, 2}, {})),
                                        make(f32({2, 0}, {}))};
  for (size_t i = 0; i < distinct.size(); ++i) {
    for (size_t j = 0; j < i; ++j) {
      CHECK(distinct[i] != distinct[j]);
      CHECK(distinct[i].hash() != distinct[j].hash());
    }
  }
}

TEST_CASE("printing gives dtype, shape and values in logical order") {
  const weft::Context& context = backends().back().context;
  const auto text = [&](const Data& data) { return upload(context, data).to_string(); };
  const Tensor columns = in_layout(context, f32({2, 3}, {1, 2, 3, 4, 5, 6}), {0, 1});
  CHECK(columns.to_string() == "f32[2,3] {{1, 2, 3}, {4, 5, 6}}");
  CHECK(columns.to_string(WEFT_FORMAT_LAYOUT) == "f32[2,3]{0,1} {{1, 2, 3}, {4, 5, 6}}");
  CHECK(text(f32({}, {7})) == "f32[] 7");
  CHECK(text(f32({2, 0}, {})) == "f32[2,0] {{}, {}}");
  CHECK(text(f32({0, 2}, {})) == "f32[0,2] {}");
  CHECK(text(f32({2, 1, 2}, {1, 2, 3, 4})) == "f32[2,1,2] {{{1, 2}}, {{3, 4}}}");
  CHECK(text(f32({5}, {kNan, -kNan, kInf, -kInf, -0.0})) == "f32[5] {nan, nan, inf, -inf, -0}");
  CHECK(text(f32({2}, {0.1, 1.0 / 3})) == "f32[2] {0.1, 0.33333334}");
  CHECK(text({WEFT_F64, {2}, {0.1, 1.0 / 3}}) == "f64[2] {0.1, 0.3333333333333333}");
  CHECK(text({WEFT_F16, {2}, {0.1, 1.0 / 3}}) == "f16[2] {0.1, 0.3333}");
  CHECK(text({WEFT_BF16, {2}, {0.1, -3}}) == "bf16[2] {0.1, -3}");
  CHECK(text({WEFT_I8, {2}, {-128, 65}}) == "i8[2] {-128, 65}");
  CHECK(text({WEFT_I64, {}, {-0x1p63}}) == "i64[] -9223372036854775808");
  CHECK(text({WEFT_U64, {}, {0x1p63}}) == "u64[] 9223372036854775808");
  CHECK(text({WEFT_BOOL, {2}, {1, 0}}) == "bool[2] {true, false}");
}

TEST_CASE("a printed float reads back exactly") {
  Random random(43);
  for (int round = 0; round < 2000; ++round) {
    const Data data = random.bits(all_dtypes()[round % 4], {});
    const std::string text = upload(backends()[0].context, data).to_string();
    const Data read(data.dtype, {}, {std::strtod(text.c_str() + text.find(' '), nullptr)});
    const std::string failure = mismatch(read, data);
    if (!failure.empty()) FAIL(text, ": ", failure);
  }
}

TEST_CASE("invalid tensors and accesses are refused") {
  const weft::Context& context = backends()[0].context;
  const auto create = [&](weft_dtype dtype, const Shape& shape, size_t bytes,
                          const Layout& layout) {
    return [=] { Tensor::create(context, dtype, shape, std::string(64, 0).data(), bytes, layout); };
  };
  check_throws(create(WEFT_F32, {2, 3}, 20, {}), {"20", "24"});
  check_throws(create(WEFT_F32, {2, 3}, 28, {}), {"28", "24"});
  check_throws(create(WEFT_F32, {2, 3}, 0, {}), {"0", "24"});
  check_throws(create(WEFT_F32, {2, 3}, 24, {0, 0}), {"[0,0]"});
  check_throws(create(WEFT_F32, {2, 3}, 24, {0, 2}), {"[0,2]"});
  check_throws(create(WEFT_F32, {2, 3}, 24, {0, -1}), {"[0,-1]"});
  check_throws(create(WEFT_F32, {2, -3}, 24, {}), {"-3"});
  check_throws(create(WEFT_F32, {0, INT64_MIN}, 0, {}), {"-9223372036854775808"});
  check_throws(create(0, {1}, 4, {}), {"dtype", "0"});
  check_throws(create(14, {1}, 4, {}), {"dtype", "14"});
  check_throws(create(WEFT_F32 + 256, {1}, 4, {}), {"dtype", "257"});
  check_throws(create(WEFT_F32, Shape(9, 1), 4, {}), {"9", "8"}, WEFT_ERROR_LIMIT);
  check_throws(create(WEFT_U8, {int64_t{1} << 32, int64_t{1} << 32}, 0, {}), {"4294967296"},
               WEFT_ERROR_LIMIT);
  check_throws(create(WEFT_F64, {int64_t{1} << 61}, 0, {}), {"2305843009213693952"},
               WEFT_ERROR_LIMIT);
  check_throws([&] { Tensor::create(context, WEFT_F32, {2}, nullptr, 8); }, {"data"});

  const Data data = f32({2, 3}, {1, 2, 3, 4, 5, 6});
  Tensor tensor = upload(context, data);
  float values[7] = {};
  check_throws([&] { tensor.read(values, 20); }, {"20", "24"});
  check_throws([&] { tensor.write(values, 28); }, {"28", "24"});
  for (const Index& index :
       std::vector<Index>{{2, 0}, {0, 3}, {0, -1}, {INT64_MIN, 0}, {1}, {0, 0, 0}}) {
    const std::vector<std::string> words = {text_of(index), "[2,3]"};
    check_error(weft_tensor_get(tensor, index.data(), index.size(), WEFT_F32, values), words);
    check_error(weft_tensor_set(tensor, index.data(), index.size(), WEFT_F32, values), words);
  }
  check_error(weft_tensor_get(tensor, Index{0, 0}.data(), 2, WEFT_I32, values), {"i32", "f32"});
  check_error(weft_tensor_set(tensor, Index{0, 0}.data(), 2, WEFT_F64, values), {"f64", "f32"});
  check_error(weft_tensor_layout(tensor, Layout(3).data(), 3), {"3", "2"});
  check_throws([&] { weft::Mapping(tensor, 7); }, {"access", "7"});
  CHECK(values[0] == 0);
  CHECK(mismatch(download(tensor), data) == "");
}

TEST_CASE("a symbolic tensor has a shape and no data") {
  weft::Scope scope(backends()[0].context);
  Tensor x = scope.input("x", WEFT_F32, {2});
  CHECK(x.is_symbolic());
  CHECK(scope.call(weft_unary, WEFT_NEG, x).shape() == Shape{2});
  float values[2] = {};
  check_throws([&] { x.read(values, sizeof values); }, {"symbolic"});
  check_throws([&] { x.write(values, sizeof values); }, {"symbolic"});
  check_throws([&] { weft::Mapping(x, WEFT_ACCESS_READ); }, {"symbolic"});
  check_throws([&] { x.hash(); }, {"symbolic"});
}

TEST_CASE("a wrapped tensor follows its strides, and is read afresh") {
  for (const Backend& backend : backends()) {
    INFO(backend.name);
    std::vector<float> memory = {1, 2, 3, -1, 4, 5, 6};
    const List pitch = {16, 4};
    weft_wrap_options options = weft::wrap_options();
    options.byte_strides = pitch.data();
    Tensor x = Tensor::wrap(backend.context, WEFT_F32, {2, 3}, memory.data(), 28, options);
    const Op negate = [](Scope s, In in) { return weft_unary(s, WEFT_NEG, in[0]); };
    const weft::Model model = compile(backend.context, Mode::kOptimized, {download(x)}, negate);
    weft::Scope scope(backend.context);
    for (const float value : {7.0F, 8.0F}) {
      memory[4] = value;
      const std::vector<float> want = {-1, -2, -3, -value, -5, -6};
      CHECK(scope.call(weft_unary, WEFT_NEG, x).to_vector<float>() == want);
      CHECK(model.run({x})[0].to_vector<float>() == want);
    }
    x.write(std::vector<float>{6, 5, 4, 3, 2, 1}.data(), 24);
    CHECK(memory == std::vector<float>{6, 5, 4, -1, 3, 2, 1});
    const weft::Mapping mapping(x, WEFT_ACCESS_READ);
    CHECK(mapping.data() == memory.data());
    CHECK(mapping.byte_strides() == pitch);

    const List repeat = {0, 4};
    options.byte_strides = repeat.data();
    options.read_only = 1;
    Tensor rows = Tensor::wrap(backend.context, WEFT_F32, {2, 2}, memory.data(), 8, options);
    CHECK(scope.call(weft_unary, WEFT_NEG, rows).to_string() == "f32[2,2] {{-6, -5}, {-6, -5}}");
    check_throws([&] { rows.write(memory.data(), 16); }, {"writ"});
    check_throws([&] { weft::Mapping(rows, WEFT_ACCESS_READ_WRITE); }, {"writ"});
  }
}

TEST_CASE("wrap releases the memory once, after its last use, and never on failure") {
  const weft::Context& context = backends().back().context;
  int releases = 0;
  alignas(4) char memory[32] = {};
  weft_wrap_options options = weft::wrap_options();
  options.release = [](void* count) { ++*static_cast<int*>(count); };
  options.release_data = &releases;
  const auto wrap = [&](void* data, size_t bytes, const List& strides) {
    options.byte_strides = strides.empty() ? nullptr : strides.data();
    return Tensor::wrap(context, WEFT_F32, {2, 3}, data, bytes, options);
  };
  check_throws([&] { wrap(memory, 23, {}); }, {"23", "24"});
  check_throws([&] { wrap(memory, 27, {16, 4}); }, {"27", "28"});
  check_throws([&] { wrap(memory, 32, {14, 4}); }, {"14"});
  check_throws([&] { wrap(memory, 32, {-12, 4}); }, {"-12"});
  check_throws([&] { wrap(memory, 32, {4, INT64_MAX - 3}); }, {"overflows"}, WEFT_ERROR_LIMIT);
  check_throws([&] { wrap(memory + 1, 24, {}); }, {"align"});
  check_throws([&] { wrap(nullptr, 24, {}); }, {"data"});
  CHECK(releases == 0);

  Tensor first = wrap(memory, 24, {});
  Tensor second = first;
  first = {};
  CHECK(releases == 0);
  second = {};
  CHECK(releases == 1);
}

// Ops that could give their operand back unchanged.
std::vector<Op> identities() {
  static const Layout in_order = {0, 1};
  static const List shape = {4, 5};
  static const List zeros(4);
  return {
      [](Scope s, In in) { return weft_reshape(s, in[0], shape.data(), 2); },
      [](Scope s, In in) { return weft_broadcast(s, in[0], shape.data(), 2); },
      [](Scope s, In in) { return weft_resize(s, in[0], shape.data(), 2, nullptr); },
      [](Scope s, In in) { return weft_transpose(s, in[0], in_order.data(), 2); },
      [](Scope s, In in) { return weft_relayout(s, in[0], Layout{1, 0}.data(), 2); },
      [](Scope s, In in) { return weft_flip(s, in[0], nullptr, 0); },
      [](Scope s, In in) { return weft_cast(s, in[0], WEFT_F32); },
      [](Scope s, In in) { return weft_clamp(s, in[0], nullptr, nullptr); },
      [](Scope s, In in) { return weft_concat(s, in, 1, 0); },
      [](Scope s, In in) { return weft_pad(s, in[0], zeros.data(), 2, WEFT_PAD_EDGE, nullptr); },
      [](Scope s, In in) { return weft_space_to_batch_nd(s, in[0], List{1}.data(), nullptr, 1); },
      [](Scope s, In in) { return weft_reduce(s, WEFT_REDUCE_MAX, in[0], in_order.data(), 0, 0); },
      [](Scope s, In in) {
        return weft_slice(s, in[0], nullptr, zeros.data(), shape.data(), nullptr, 2);
      },
  };
}

TEST_CASE("a result is immutable, and never aliases memory that can be written") {
  const Data before = Random(44).values(WEFT_F32, {4, 5});
  const Data after = Random(45).values(WEFT_F32, {4, 5});
  std::vector<Op> ops = identities();
  ops.emplace_back([](Scope, In in) { return in[0]; });
  for (const Backend& backend : backends()) {
    for (size_t i = 0; i < ops.size(); ++i) {
      INFO(backend.name, ", op ", i);
      Data memory = before;
      weft_wrap_options read_only = weft::wrap_options();
      read_only.read_only = 1;
      std::vector<Tensor> inputs = {
          upload(backend.context, before),
          Tensor::wrap(backend.context, WEFT_F32, {4, 5}, memory.bytes.data(), 80, read_only)};
      const weft::Model model = compile(backend.context, Mode::kOptimized, {before}, ops[i]);
      weft::Scope scope(backend.context);
      std::vector<Tensor> results;
      for (const Tensor& input : inputs) {
        weft_tensor* operand = input;
        if (i + 1 < ops.size()) results.push_back(scope.keep(ops[i](scope, &operand)));
        results.push_back(model.run({input})[0]);
        results.push_back(model.apply(scope, {input})[0]);
      }
      inputs[0].write(after.bytes.data(), 80);
      std::memcpy(memory.bytes.data(), after.bytes.data(), 80);
      model.run({inputs[0]});
      for (Tensor& result : results) {
        CHECK(mismatch(download(result), before) == "");
        check_throws([&] { result.write(after.bytes.data(), 80); }, {"writ"});
      }
    }
  }
}

TEST_CASE("recording takes a snapshot of a constant") {
  for (const Backend& backend : backends()) {
    for (const Placement placement : {Placement::kAnyLayout, Placement::kStrided}) {
      INFO(backend.name);
      Tensor weights = upload(backend.context, f32({2}, {1, 2}), placement);
      weft::Scope scope(backend.context);
      const Tensor x = scope.input("x", WEFT_F32, {2});
      const Tensor first = scope.call(weft_binary, WEFT_ADD, x, weights);
      {
        const weft::Mapping mapping(weights, WEFT_ACCESS_READ_WRITE);
        *static_cast<float*>(mapping.data()) = 10;
      }
      const Tensor second = scope.call(weft_binary, WEFT_ADD, x, weights);
      weights.write(std::vector<float>{30, 40}.data(), 8);
      const weft::Model model = weft::Model::compile(scope, {first, second, weights});
      weights.write(std::vector<float>{50, 60}.data(), 8);
      const std::vector<Tensor> outputs = model.run({upload(backend.context, f32({2}, {0, 0}))});
      CHECK(outputs[0].to_string() == "f32[2] {1, 2}");
      CHECK(outputs[1].to_string() == "f32[2] {10, 2}");
      CHECK(outputs[2].to_string() == "f32[2] {30, 40}");
    }
  }
}

}  // namespace
}  // namespace weft_test
