// Models that stay in the host's memory, and the names and needs of a loaded model.
#include <cstring>

#include "tests/onnx/onnx_file.h"
#include "tests/support/guarded_memory.h"

namespace weft_test {
namespace {

constexpr int64_t kStoredCount = 1 << 16;

TEST_CASE("borrowed: the load copies no weight, and a run none that is aligned") {
  const Data w = Random(1).values(WEFT_F32, {kStoredCount});
  Graph graph;
  graph.input("x").constant("w", w).node("Add", {"x", "w"}, {"y"}).output("y").output("w");
  const std::string file = graph.model();
  for (const Backend& device : devices()) {
    int runs_in_place = 0;
    for (size_t shift = 0; shift < 4; ++shift) {
      auto memory = std::make_shared<GuardedMemory>(file.size() + shift);
      const std::weak_ptr<GuardedMemory> watch = memory;
      const std::byte* const first = memory->data();
      std::memcpy(memory->data(), file.data(), file.size());
      const weft::Context context = weft::Context::create(device.options);
      weft::Model model =
          weft::Model::load_borrowed(context, first, file.size(), std::move(memory));
      CHECK_LT(context.info().peak_bytes, 1000);
      std::vector<weft::Tensor> outputs = model.run({upload(context, f32({}, {0}))});
      runs_in_place += context.info().bytes_in_use < 2 * w.bytes.size() + 1000;
      CHECK_FALSE(watch.expired());
      model = {};
      CHECK(watch.expired());
      for (const weft::Tensor& output : outputs) CHECK(mismatch(download(output), w) == "");
    }
    if (device.is_cpu) CHECK_EQ(runs_in_place, 1);
  }
}

TEST_CASE("borrowed: a failure releases nothing, and a model of small weights releases at once") {
  int releases = 0;
  const auto count = [](void* data) { ++*static_cast<int*>(data); };
  const std::string file = one_node(18, "Add", {}, {f32({}, {1})});
  weft::Model model;
  check_error(weft_model_load_borrowed(any_context(), file.data(), file.size() - 1, count,
                                       &releases, nullptr, model.put()),
              {}, WEFT_ERROR_INVALID_MODEL);
  CHECK_EQ(releases, 0);
  weft::check(weft_model_load_borrowed(any_context(), file.data(), file.size(), count, &releases,
                                       nullptr, model.put()));
  CHECK_EQ(run_model(model, {f32({}, {2})})[0].at(0), 3);
  model = {};
  CHECK_EQ(releases, 1);
}

TEST_CASE("a model lists the values that its outputs need, and its ops and dtypes") {
  Graph graph;
  graph.input("x").constant("w", Data(WEFT_F32, {3, 2})).constant("unused", f32({}, {1}));
  graph.node("MatMul", {"x", "w"}, {"product"}).node("Neg", {"x"}, {"dead"});
  graph.node("Constant", {}, {"bias"}, {{"value", f32({2}, {1, 2})}});
  graph.node("Add", {"product", "bias"}, {"sum"}).node("Cast", {"sum"}, {"y"}, {{"to", 10}});
  const weft::Model model = load(graph.output("y").model());
  std::string listed;
  for (const weft_value_info& info : model.values()) {
    listed += info.name + (info.rank < 0 ? "" : text_of({info.shape, info.shape + info.rank}));
    listed += info.role == WEFT_ROLE_WEIGHT ? "* " : " ";
  }
  CHECK_EQ(listed, "w[3,2]* product bias[2]* sum y ");
  CHECK_EQ(std::string(weft_model_needs(model)), "Add\nCast\nConstant\nMatMul\nNeg\nf16\nf32\n");
}

}  // namespace
}  // namespace weft_test
