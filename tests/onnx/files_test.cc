// How models are read: from paths and memory, with external data, and from files that are damaged.
#include "tests/onnx/onnx_file.h"

namespace weft_test {
namespace {

using weft::Model;

constexpr const char* kLfsPointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\n";

// Large enough to stay in the file until a shape is compiled.
const Data& weights() {
  static const Data data = Random(1).values(WEFT_F32, {1000});
  return data;
}
std::string weight_bytes() { return {weights().bytes.begin(), weights().bytes.end()}; }

// y = x + w
std::string sum_model(const std::string& w) {
  return Graph().input("x").initializer(w).node("Add", {"x", "w"}, {"y"}).output("y").model();
}

std::string external_model(const std::string& location, const std::string& offset = "0",
                           const std::string& length = "4000") {
  const auto entry = [](const std::string& key, const std::string& value) {
    return field(13, field(1, key) + field(2, value));
  };
  return sum_model(tensor_header("w", WEFT_F32, {1000}) + entry("location", location) +
                   entry("offset", offset) + entry("length", length) + field(14, 1));
}

void check_gives_weights(const Model& model) {
  CHECK(mismatch(run_model(model, {scalar(WEFT_F32, 0)})[0], weights()) == "");
}

TEST_CASE("external data is read from the model's folder, at its offset") {
  const TemporaryFolder folder;
  folder.write("m/data/w.bin", "odd" + weight_bytes());
  const std::string file = external_model("data/w.bin", "3");
  check_gives_weights(Model::load(any_context(), folder.write("m/model.onnx", file)));

  check_refusal(file, {"data/w.bin", "no folder"}, WEFT_ERROR_INVALID_MODEL);
  const std::string path = folder.path("m");
  weft_model_options options = weft::model_options();
  options.external_data_folder = path.c_str();
  check_gives_weights(load(file, any_context(), options));
}

TEST_CASE("external data may not lie outside the model's folder") {
  const TemporaryFolder folder;
  const std::string outside = folder.write("w.bin", weight_bytes());
  folder.write("m2/w.bin", weight_bytes());
  folder.write("m/sub/other", "");
  Names locations = {"../w.bin", "sub/../../w.bin", "", std::string("sub/other\0x", 11)};
  if constexpr (kIsWindows) {
    locations.insert(locations.end(), {R"(sub\..\..\w.bin)", R"(..\absent)", R"(\w.bin)"});
  } else {
    folder.link("m/file_link", "../w.bin");
    folder.link("m/folder_link", "..");
    folder.link("m/sibling_link", "../m2/w.bin");
    locations.insert(locations.end(), {outside, "file_link", "folder_link/w.bin", "sibling_link"});
  }
  for (const std::string& location : locations) {
    CAPTURE(location);
    const std::string path = folder.write("m/model.onnx", external_model(location));
    check_throws([&] { Model::load(any_context(), path); }, {"outside the model's folder"},
                 WEFT_ERROR_INVALID_MODEL);
  }
}

TEST_CASE("external data may not be hidden below the model's folder") {
  const TemporaryFolder folder;
  for (const char* name : {".env", ".ssh/key", "sub/.git/config", "..data", "w.bin", "a.b/w."}) {
    folder.write(std::string(".cache/m/") + name, weight_bytes());
  }
  Names locations = {".env", "./.env", ".ssh/key", "sub/.git/config", "..data", ".absent"};
  if constexpr (kIsWindows) {
    locations.emplace_back(R"(sub\.git\config)");
  } else {
    folder.link(".cache/m/to_file", ".env");
    folder.link(".cache/m/to_folder", ".ssh");
    folder.link(".cache/m/.to_plain", "w.bin");
    locations.insert(locations.end(), {"to_file", "to_folder/key", ".to_plain"});
  }
  const auto open = [&](const std::string& location) {
    return Model::load(any_context(), folder.write(".cache/m/m.onnx", external_model(location)));
  };
  for (const std::string& location : locations) {
    check_throws([&] { open(location); }, {location, "hidden"}, WEFT_ERROR_INVALID_MODEL);
  }
  for (const char* location : {"./w.bin", "././/w.bin", "a.b/./w."})
    check_gives_weights(open(location));
}

TEST_CASE("external data of length 0 is the whole tensor") {
  const TemporaryFolder folder;
  folder.write("w.bin", "odd" + weight_bytes() + "more");
  check_gives_weights(
      Model::load(any_context(), folder.write("m.onnx", external_model("w.bin", "3", "0"))));
}

TEST_CASE("a model that is a link finds its data beside the link or beside its target" *
          doctest::skip(kIsWindows)) {
  const TemporaryFolder folder;
  folder.write("blobs/1", external_model("w.bin"));
  folder.write("blobs/2", weight_bytes());
  folder.link("snapshot/w.bin", "../blobs/2");
  check_gives_weights(Model::load(any_context(), folder.link("snapshot/m.onnx", "../blobs/1")));

  folder.write("real/w.bin", weight_bytes());
  const std::string target = folder.write("real/m.onnx", external_model("w.bin"));
  check_gives_weights(Model::load(any_context(), folder.link("elsewhere/m.onnx", target)));
}

TEST_CASE("external data that is missing, short or misdescribed is named") {
  const TemporaryFolder folder;
  folder.write("w.bin", weight_bytes());
  const auto check = [&](const std::string& file, const Names& words, weft_status code) {
    check_throws([&] { Model::load(any_context(), folder.write("m.onnx", file)); }, words, code);
  };
  folder.write("pointer.bin", kLfsPointer);
  check(external_model("pointer.bin"), {"pointer.bin", "Git LFS"}, WEFT_ERROR_INVALID_MODEL);
  check(external_model("gone.bin"), {"gone.bin", "'w'"}, WEFT_ERROR_IO);
  check(external_model("w.bin", "1"), {"w.bin", "truncated"}, WEFT_ERROR_INVALID_MODEL);
  check(external_model("w.bin", "9223372036854775807"), {"truncated"}, WEFT_ERROR_INVALID_MODEL);
  check(external_model("w.bin", "-4"), {"offset", "-4"}, WEFT_ERROR_INVALID_MODEL);
  check(external_model("w.bin", "0", "3996"), {"f32[1000]", "3996"}, WEFT_ERROR_INVALID_MODEL);
}

TEST_CASE("an open file may be deleted, but changing it is an error") {
  const TemporaryFolder folder;
  const std::string file = sum_model(tensor_proto("w", weights()));
  const Model deleted = Model::load(any_context(), folder.write("a.onnx", file));
  std::filesystem::remove(folder.path("a.onnx"));
  check_gives_weights(deleted);

  for (const std::string& replacement : {file.substr(0, 100), std::string(file.size(), 'x')}) {
    const Model changed = Model::load(any_context(), folder.write("b.onnx", file));
    folder.write("b.onnx", replacement);
    check_throws([&] { check_gives_weights(changed); }, {"b.onnx", "changed"}, WEFT_ERROR_IO);
  }
}

TEST_CASE("a change that keeps a file's size and time is noticed, wherever the weights lie") {
  const Data large = Random(3).values(WEFT_F32, {70'001});
  const std::string values(large.bytes.begin(), large.bytes.end());
  const std::string header = tensor_header("w", WEFT_F32, large.shape);
  const std::string outside = field(13, field(1, "location") + field(2, "w.bin")) + field(14, 1);
  const std::pair<std::string, std::string> cases[] = {
      {"m.onnx", field(9, values)}, {"m.onnx", field(4, values)}, {"w.bin", outside}};
  for (const auto& [name, storage] : cases) {
    const TemporaryFolder folder;
    const std::string file = sum_model(header + storage);
    const std::string path = folder.write("m.onnx", file);
    folder.write("w.bin", values);
    const std::string intact = name == "w.bin" ? values : file;
    for (const size_t byte : {size_t{0}, values.size() / 2, values.size() - 1}) {
      const Model model = Model::load(any_context(), path);
      const auto run = [&] { return run_model(model, {scalar(WEFT_F32, 0)})[0]; };
      const auto time = std::filesystem::last_write_time(folder.path(name));
      std::string changed = intact;
      changed[intact.find(values) + byte] ^= 1;
      std::filesystem::last_write_time(folder.write(name, changed), time);
      check_throws(run, {name, "changed"}, WEFT_ERROR_IO);

      // Only the bytes matter.
      std::filesystem::rename(folder.write(name, intact), folder.path("moved"));
      CHECK(mismatch(run(), large) == "");
      std::filesystem::rename(folder.path("moved"), folder.path(name));
    }
  }
}

TEST_CASE("a message that comes in parts is merged") {
  const std::string rest = field(1, 8) + field(8, field(2, 18));
  const auto two = [](int number, const std::string& first, const std::string& second) {
    return field(number, first) + field(number, "") + field(number, second);
  };
  const auto node = [](const char* op, const Names& inputs, const std::string& attributes) {
    std::string bytes = field(4, op) + field(2, op) + attributes;
    for (const std::string& input : inputs) bytes += field(1, input);
    return field(1, bytes);
  };
  const std::string values = weight_bytes();
  const std::string tensor =
      two(5, tensor_header("", WEFT_F32, {1000}) + field(4, values.substr(0, 400)),
          field(4, values.substr(400)));
  const std::string branch =
      two(6, Graph().node("Add", {"x", "Constant"}, {"t"}).bytes(), Graph().output("t").bytes());
  const std::string dim = field(1, field(1, 1));
  const std::string type = two(2, field(1, field(1, 1) + field(2, dim)), field(1, two(2, dim, "")));
  const std::string first =
      node("Constant", {}, field(5, field(1, "value") + tensor)) + field(11, field(1, "x") + type);
  const std::string second = node("If", {"c"},
                                  field(5, field(1, "then_branch") + branch) +
                                      field(5, field(1, "else_branch") + branch)) +
                             Graph().constant("c", scalar(WEFT_BOOL, 1)).output("If").bytes();
  const TemporaryFolder folder;
  const Model model =
      Model::load(any_context(), folder.write("m.onnx", field(7, first) + rest + field(7, second)));
  CHECK(model.input_info(0).rank == 2);
  CHECK(run_model(model, {f32({1, 1}, {0})})[0].values() == weights().values());
}

TEST_CASE("a sparse tensor is made dense") {
  const auto sparse = [](const Data& values, const Data& indices, const Shape& shape) {
    std::string bytes = field(1, tensor_proto("w", values)) + field(2, tensor_proto("", indices));
    for (const int64_t extent : shape) bytes += field(3, extent);
    return bytes;
  };
  const auto as_initializer = [](const std::string& tensor) {
    return Graph().output("w").model() + field(7, field(15, tensor));
  };
  const auto check = [&](const std::string& tensor, const Data& want) {
    Attribute value("", 0);
    value.bytes = field(1, "sparse_value") + field(20, 11) + field(22, tensor);
    check_model(as_initializer(tensor), {}, {want});
    check_model(Graph().node("Constant", {}, {"w"}, {value}).output("w").model(), {}, {want});
  };
  const Data pair = f32({2}, {7, 8});
  check(sparse(pair, i64({1, 5}), {2, 3}), f32({2, 3}, {0, 7, 0, 0, 0, 8}));
  check(sparse(pair, {WEFT_I32, {2, 2}, {0, 1, 1, 0}}, {2, 3}), f32({2, 3}, {0, 7, 0, 8, 0, 0}));
  check(sparse(f32({0}, {}), i64({}), {2}), f32({2}, {0, 0}));
  Data large(WEFT_I8, {5000});
  large.set(4999, -3);
  check(sparse({WEFT_I8, {1}, {-3}}, i64({4999}), {5000}), large);
  for (const Data& indices : {i64({1, 6}), i64({-1, 0}), i64({1}), f32({2}, {0, 1}),
                              Data(WEFT_I64, {2, 2}, {0, 3, 1, 0})}) {
    check_refusal(as_initializer(sparse(pair, indices, {2, 3})), {"'w'", "sparse ind"},
                  WEFT_ERROR_INVALID_MODEL);
  }
}

TEST_CASE("a model from memory keeps nothing of the buffer") {
  std::string file = sum_model(tensor_proto("w", weights()));
  const Model model = load(file);
  file.assign(file.size(), '\xff');
  check_gives_weights(model);
}

TEST_CASE("a file that is no model is named for what it is") {
  const TemporaryFolder folder;
  const auto check = [&](const std::string& path, const std::string& word, weft_status code) {
    check_throws([&] { Model::load(any_context(), path); }, {path, word}, code);
  };
  check(folder.path("none"), kIsWindows ? "not found" : "No such file", WEFT_ERROR_IO);
  check(folder.path(""), "folder", WEFT_ERROR_IO);
  const std::string zeros(300, '\0');
  const std::pair<std::string, std::string> contents[] = {
      {"", "empty"},
      {kLfsPointer, "Git LFS"},
      {"<!DOCTYPE html><html></html>", "web page"},
      {"\xef\xbb\xbf\r\n\r\n<html></html>", "web page"},
      {R"({"error":"Not found"})", "JSON text"},
      {"Entry not found\n", "'Entry not found'"},
      {std::string("\x1c\0\0\0TFL3", 8) + zeros, "TFLite"},
      {"PK\x03\x04" + zeros, "PyTorch"},
      {"\x80\x02\x8a\x0al\xfc\x9c" + zeros, "PyTorch"},
      {"GGUF\x03" + zeros, "GGUF"},
      {"\x02" + zeros.substr(0, 7) + "{}", "safetensors"},
      {"\x1f\x8b\x08" + zeros, "gzip"},
      {"model.onnx" + zeros.substr(0, 247) + "ustar" + zeros, "tar archive"},
      {"\x89HDF\r\n" + zeros, "HDF5"}};
  for (const auto& [bytes, word] : contents) {
    check(folder.write("m.onnx", bytes), word, WEFT_ERROR_INVALID_MODEL);
    if (bytes.empty()) continue;
    check_refusal(bytes, {word}, WEFT_ERROR_INVALID_MODEL);
    const auto parse = [&file = bytes] {
      weft::Tensor tensor;
      weft::check(
          weft_tensor_parse_onnx(any_context(), file.data(), file.size(), tensor.put(), nullptr));
    };
    check_throws(parse, {word}, WEFT_ERROR_INVALID_MODEL);
  }
}

// It has a subgraph, a weight, and attributes of several kinds.
std::string varied_model() {
  const Graph branch = Graph().node("Elu", {"c"}, {"e"}, {{"alpha", 0.5}}).output("e");
  return Graph()
      .input("x", WEFT_F32, Shape{1, 1, 3, 3})
      .constant("w", f32({1, 1, 2, 2}, {1, 2, 3, 4}))
      .constant("shape", i64({2, -1}))
      .node("Constant", {}, {"yes"}, {{"value", scalar(WEFT_BOOL, 1)}})
      .node("Conv", {"x", "w"}, {"c"}, {{"pads", Ints{1, 0, 1, 0}}, {"auto_pad", "NOTSET"}})
      .node("If", {"yes"}, {"b"}, {{"then_branch", branch}, {"else_branch", branch}})
      .node("Reshape", {"b", "shape"}, {"y"})
      .output("y")
      .model();
}

TEST_CASE("a file that is cut short anywhere is refused") {
  const std::string file = varied_model();
  CHECK(run_model(load(file), {Data(WEFT_F32, {1, 1, 3, 3})})[0].shape == Shape{2, 4});
  for (size_t length = 1; length < file.size(); ++length) {
    CAPTURE(length);
    check_refusal(file.substr(0, length), {"truncated"}, WEFT_ERROR_INVALID_MODEL);
  }
}

TEST_CASE("a file with damaged bytes runs or is refused") {
  weft_context_options options = weft::context_options();
  options.threads = 1;
  options.memory_limit_bytes = 1 << 24;
  const weft::Context context = weft::Context::create(options);
  const std::string intact = varied_model();
  Random random(2);
  int refused = 0;
  for (int trial = 0; trial < 4000; ++trial) {
    std::string file = intact;
    for (int64_t left = random.integer(1, 2); left > 0; --left) {
      char& byte = file[random.next() % file.size()];
      byte = static_cast<char>(random.coin() ? random.next() : byte + random.integer(-2, 2));
    }
    try {
      run_model(load(file, context), {Data(WEFT_F32, {1, 1, 3, 3})}, context);
    } catch (const weft::Error& error) {
      ++refused;
      CHECK_MESSAGE(error.code() != WEFT_ERROR_INTERNAL, "trial ", trial, ": ", error.what());
    }
  }
  CHECK(refused > 2000);
  CHECK(refused < 4000);
}

TEST_CASE("values may be stored as typed lists, packed or not") {
  const auto constant_of = [](const std::string& tensor) {
    return run_model(load(Graph().initializer(tensor).output("w").model()), {})[0];
  };
  const auto check = [&](const Data& want, const std::string& values) {
    CHECK(mismatch(constant_of(tensor_header("w", want.dtype, want.shape) + values), want) == "");
  };
  check(weights(), field(4, weight_bytes()));
  check({WEFT_I8, {2}, {-3, 100}}, field(5, -3) + field(5, 100));
  check({WEFT_U16, {3}, {1, 2, 3}}, field(5, "\x01\x02") + field(5, 3));
  check({WEFT_F16, {2}, {1, -2}}, field(5, 0x3c00) + field(5, 0xc000));
  check({WEFT_BF16, {1}, {1}}, field(5, 0x3f80));
  check({WEFT_BOOL, {2}, {1, 0}}, field(5, 7) + field(5, 0));
  check(i64({INT64_MIN}), field(7, INT64_MIN));
  check({WEFT_U32, {1}, {4e9}}, field(11, 4'000'000'000));

  const std::string pair = tensor_header("w", WEFT_I32, {2});
  check_throws([&] { constant_of(pair + field(5, 300)); }, {"'w'", "only 1"},
               WEFT_ERROR_INVALID_MODEL);
  check_throws([&] { constant_of(pair + field(5, "\x01\x02\x03")); }, {"'w'", "too many"},
               WEFT_ERROR_INVALID_MODEL);
}

TEST_CASE("a tensor cannot claim more than the file holds") {
  const auto claiming = [](const Shape& shape) {
    return sum_model(tensor_header("w", WEFT_F32, shape) + field(9, "1234"));
  };
  check_refusal(claiming({65536, 65536}), {"[65536,65536]", "4 stored"}, WEFT_ERROR_INVALID_MODEL);
  check_refusal(claiming({-1}), {"negative"}, WEFT_ERROR_INVALID_MODEL);
  check_refusal(claiming({1LL << 40, 1LL << 40}), {"'w'"}, WEFT_ERROR_LIMIT);
  check_refusal(claiming(Shape(9, 1)), {"rank", "8"}, WEFT_ERROR_LIMIT);
}

}  // namespace
}  // namespace weft_test
