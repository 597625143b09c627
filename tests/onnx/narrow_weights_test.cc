// Weights of a few bits, and floats that fit in 16: their values, their memory, and saving them.
#include "tests/onnx/onnx_file.h"

namespace weft_test {
namespace {

constexpr int kWidth = 128;
constexpr int kWords = 512;
constexpr int kBlock = 32;
constexpr int64_t kTableFloatBytes = int64_t{4} * kWords * kWidth;

// A table [kWords, kWidth] in blocks. Its scales are powers of two, so its values are exact in
// bf16.
struct Table {
  explicit Table(int code_bits) : bits(code_bits) {
    Random random(1);
    codes = random.bits(WEFT_U8, {kWords, kWidth * bits / 8});
    for (int64_t i = 0; i < scales.count(); ++i) scales.set(i, random.coin() ? 0x1p-7 : -0x1p-6);
    for (int64_t i = 0; i < values.count(); ++i) {
      const auto code = codes.bits(i * bits / 8) >> (i * bits % 8) & ((1U << bits) - 1);
      values.set(i, (static_cast<double>(code) - (1 << (bits - 1))) * scales.at(i / kBlock));
    }
  }

  Graph with_product(const Attributes& more = {}) const {
    Attributes attributes = {{"K", kWidth}, {"N", kWords}, {"bits", bits}, {"block_size", kBlock}};
    attributes.insert(attributes.begin(), more.begin(), more.end());
    Graph graph;
    return graph.input("ids", WEFT_I64, Shape{1, -1})
        .constant("codes", codes)
        .constant("scales", scales)
        .node("com.microsoft.GatherBlockQuantized", {"codes", "ids", "scales"}, {"x"},
              {{"bits", bits}, {"block_size", kBlock}})
        .node("com.microsoft.MatMulNBits", {"x", "codes", "scales"}, {"logits"}, attributes)
        .output("logits", WEFT_F32, Shape{1, -1, kWords});
  }

  std::string plain_model() const {
    return Graph()
        .input("ids", WEFT_I64, Shape{1, -1})
        .constant("table", values)
        .node("Gather", {"table", "ids"}, {"x"})
        .node("Transpose", {"table"}, {"columns"})
        .node("MatMul", {"x", "columns"}, {"logits"})
        .output("logits")
        .model();
  }

  // Each word's row by every row.
  Data logits(const Data& ids) const {
    Data result(WEFT_F32, {1, ids.count(), kWords});
    for (int64_t i = 0; i < result.count(); ++i) {
      const auto word = static_cast<int64_t>(ids.at(i / kWords));
      double sum = 0;
      for (int64_t k = 0; k < kWidth; ++k) {
        sum += values.at(word * kWidth + k) * values.at(i % kWords * kWidth + k);
      }
      result.set(i, sum);
    }
    return result;
  }

  int bits;
  Data codes;
  Data scales{WEFT_F32, {kWords, kWidth / kBlock}};
  Data values{WEFT_F32, {kWords, kWidth}};
};

Data some_words() { return {WEFT_I64, {1, 3}, {7, 511, 0}}; }

int64_t held_weight_bytes(const std::string& file) {
  weft::Session session(load(file));
  session.run({upload(any_context(), some_words())});
  return static_cast<int64_t>(session.info().weight_bytes);
}

TEST_CASE("a tied embedding of a few bits gives its values, and is held once and narrow") {
  for (const int bits : {2, 4, 8}) {
    CAPTURE(bits);
    const Table table(bits);
    const std::string file = table.with_product().model(21);
    check_model(file, {some_words()}, {table.logits(some_words())});
    CHECK(held_weight_bytes(file) < kTableFloatBytes * (bits + 1.25) / 32);
  }
}

TEST_CASE("f32 weights are held in 16 bits only if that changes none") {
  Table table(4);
  check_model(table.plain_model(), {some_words()}, {table.logits(some_words())});
  CHECK(held_weight_bytes(table.plain_model()) < kTableFloatBytes * 0.55);
  table.values.set(table.values.count() - 1, 1 + 0x1p-12);
  check_model(table.plain_model(), {some_words()}, {table.logits(some_words())});
  CHECK(held_weight_bytes(table.plain_model()) >= kTableFloatBytes);
}

TEST_CASE("the exact precision keeps activations in f32 whatever the file allows") {
  const Table table(4);
  const weft::Model allowed = load(table.with_product({{"accuracy_level", 4}}).model(21));
  weft_model_options options = weft::model_options();
  options.precision = WEFT_PRECISION_EXACT;
  const weft::Model exact =
      load(table.with_product({{"accuracy_level", 4}}).model(21), any_context(), options);
  const Data want = table.logits(some_words());
  CHECK_EQ(mismatch(run_model(exact, {some_words()})[0], want, kSumTolerance), "");
  CHECK_EQ(mismatch(run_model(allowed, {some_words()})[0], want, {0.005, 0.01, false}), "");
}

TEST_CASE("a saved model keeps its weights narrow, also with only its last logits") {
  const Table table(4);
  const TemporaryFolder folder;
  weft_model_options options = weft::model_options();
  options.last_logits_only = 1;
  const weft::Model model = load(table.with_product().model(21), any_context(), options);
  weft::check(weft_model_save(model, folder.path("saved.onnx").c_str()));
  const std::string saved = read_file(folder.path("saved.onnx"));
  CHECK(std::ssize(saved) < kTableFloatBytes / 5);
  check_model(saved, {some_words()}, {table.logits(Data(WEFT_I64, {1, 1}, {0}))});
}

TEST_CASE("forms of MatMulNBits that weft cannot honour are refused") {
  check_refusal(Table(1).with_product().model(21), {"bits is 1"}, WEFT_ERROR_UNSUPPORTED);
  check_refusal(Table(4).with_product({{"weight_prepacked", 1}}).model(21),
                {"MatMulNBits", "weight_prepacked"}, WEFT_ERROR_UNSUPPORTED);
  check_refusal(Table(4).with_product({{"accuracy_level", 5}}).model(21),
                {"MatMulNBits", "accuracy_level 5"}, WEFT_ERROR_INVALID_MODEL);
}

}  // namespace
}  // namespace weft_test
