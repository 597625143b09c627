// What every system must do alike with files, threads and the floating-point mode.
#include <cfenv>
#include <filesystem>
#include <thread>

#include "tests/api/fixture.h"
#include "tests/onnx/onnx_writer.h"

namespace weft_test {
namespace {

namespace fs = std::filesystem;
using weft::Model;

const weft::Context& context() { return backends()[0].context; }

// Large enough to stay in its file until a run needs it.
const Data& weight() {
  static const Data data = Random(1).values(WEFT_F32, {5000});
  return data;
}

std::string adding_model(const std::string& initializer = tensor_proto("w", weight())) {
  Graph graph;
  graph.input("x", WEFT_F32, Shape{5000}).initializer(initializer).node("Add", {"x", "w"}, {"y"});
  return graph.output("y").model();
}

std::string with_external_weight(const std::string& location) {
  return adding_model(tensor_header("w", WEFT_F32, {5000}) + field(14, 1) +
                      field(13, field(1, "location") + field(2, location)));
}

void check_adds(const Model& model) {
  const Data zeros(WEFT_F32, {5000});
  CHECK(mismatch(download(model.run({upload(context(), zeros)})[0].get()), weight()) == "");
}

int64_t entries_in(const std::string& folder) {
  return std::distance(fs::directory_iterator(to_path(folder)), fs::directory_iterator());
}

TEST_CASE("files: paths are UTF-8") {
  const TemporaryFolder folder;
  const std::string name = "modèle 模型 🧵";
  folder.write(name + "/веса.bin", {weight().bytes.begin(), weight().bytes.end()});
  const Model model =
      Model::load(context(), folder.write(name + "/ü.onnx", with_external_weight("веса.bin")));
  check_adds(model);
  weft::save(model, folder.path(name + "/保存.onnx"));
  CHECK(fs::exists(to_path(folder.path(name + "/保存.onnx"))));
  check_adds(Model::load(context(), folder.path(name + "/保存.onnx")));
  CHECK_EQ(entries_in(folder.path(name)), 3);
  check_throws([&] { Model::load(context(), folder.path("没有.onnx")); },
               {"cannot open", "没有.onnx"}, WEFT_ERROR_IO);
}

TEST_CASE("files: a path may have more than 260 characters") {
  const TemporaryFolder folder;
  const std::string path = folder.path(std::string(250, 'n'));
  weft::save(Model::load(context(), folder.write("m.onnx", adding_model())), path);
  check_adds(Model::load(context(), path));
}

TEST_CASE("files: a checkpoint is replaced whole") {
  const TemporaryFolder folder;
  weft::Variables saved(context(), 0);
  saved.add("w", upload(context(), Data(WEFT_F32, {5000})));
  saved.save(folder.path("é.safetensors"));
  saved.set("w", upload(context(), weight()));
  saved.save(folder.path("é.safetensors"));
  weft::Variables loaded(context(), 0);
  loaded.add("w", upload(context(), Data(WEFT_F32, {5000})));
  loaded.load(folder.path("é.safetensors"));
  CHECK(mismatch(download(loaded.value("w").get()), weight()) == "");
  CHECK_EQ(entries_in(folder.path("")), 1);
  check_throws([&] { saved.save(folder.path("none/c")); }, {"cannot write"}, WEFT_ERROR_IO);
  check_throws([&] { saved.save(folder.path("")); }, {"not a regular file"}, WEFT_ERROR_IO);
}

TEST_CASE("files: an open model's file may be renamed or deleted, but not changed") {
  const TemporaryFolder folder;
  const Model moved = Model::load(context(), folder.write("a.onnx", adding_model()));
  fs::rename(folder.path("a.onnx"), folder.path("b.onnx"));
  fs::remove(folder.path("b.onnx"));
  check_adds(moved);
  const Model changed = Model::load(context(), folder.write("c.onnx", adding_model()));
  folder.write("c.onnx", "short");
  check_throws([&] { check_adds(changed); }, {"has changed"}, WEFT_ERROR_IO);
  check_throws([&] { Model::load(context(), folder.path("")); }, {"is a folder"}, WEFT_ERROR_IO);
}

TEST_CASE("files: external data lies inside the model's folder, with either kind of separator") {
  const TemporaryFolder folder;
  const std::string outside = folder.write("w.bin", {weight().bytes.begin(), weight().bytes.end()});
  for (const std::string& location :
       Names{"../w.bin", "..\\w.bin", "sub\\..\\..\\w.bin", outside}) {
    CAPTURE(location);
    const std::string path = folder.write("inner/m.onnx", with_external_weight(location));
    CHECK_THROWS_AS(Model::load(context(), path), weft::Error);
  }
}

TEST_CASE("system: the machine has cores and memory, and threads share a model") {
  const weft_device_info cpu = weft::devices().at(0);
  CHECK_GE(cpu.compute_units, 1);
  CHECK_LE(cpu.compute_units, std::thread::hardware_concurrency());
  CHECK_GT(cpu.memory_bytes, 1 << 20);
  const TemporaryFolder folder;
  const Model model = Model::load(context(), folder.write("m.onnx", adding_model()));
  std::thread other([&] { check_adds(model); });
  check_adds(model);
  other.join();
}

TEST_CASE("system: the caller's rounding mode stays, and changes no result") {
  const Op add = [](Scope s, In in) { return weft_binary(s, WEFT_ADD, in[0], in[1]); };
  const std::vector<Data> inputs = {f32({}, {1}), f32({}, {1e-20})};
  std::fesetround(FE_UPWARD);
  const Data sum = run(context(), Mode::kEager, inputs, add);
  const int mode = std::fegetround();
  std::fesetround(FE_TONEAREST);
  CHECK_EQ(mode, FE_UPWARD);
  CHECK_EQ(sum.at(0), 1);
}

}  // namespace
}  // namespace weft_test
