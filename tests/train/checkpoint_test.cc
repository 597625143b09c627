// Checkpoints: going on after one, refusing a bad one, and replacing one safely.
#include <sys/stat.h>

#include "tests/train/support.h"

namespace weft_test {
namespace {

// One step of AdamW on w = [3, -4] made format1.safetensors from this set.
weft::Variables sample_set(double first, uint64_t seed = 0) {
  weft::Variables variables(main_context(), seed);
  variables.add("w", upload(main_context(), f32({2}, {first, -4})));
  variables.add("\"größe\"\\\n", upload(main_context(), Data(WEFT_I16, {1, 3}, {first, -2, 7})),
                false);
  return variables;
}

std::string replaced(std::string text, const std::string& old, const std::string& fresh) {
  return text.replace(text.find(old), old.size(), fresh);
}

std::string with_header(const std::string& json, size_t data_bytes = 0) {
  const uint64_t length = json.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof length) + json +
         std::string(data_bytes, '\0');
}

}  // namespace

TEST_CASE("going on from a checkpoint gives the same bits as never stopping") {
  for (const Backend& backend : backends()) {
    for (const weft_optimizer optimizer : {WEFT_SGD, WEFT_ADAMW}) {
      INFO(backend.name, ", optimizer ", optimizer);
      const TemporaryFolder folder;
      const weft::Variables first = small_net_variables(backend.context, 1);
      Trainer steady(backend.context, first, optimizer, 0.1F);
      for (int step = 0; step < 3; ++step) steady.run(step);
      first.save(folder.path("checkpoint"));

      const weft::Context fresh = weft::Context::create(backend.options);
      weft::Variables second = small_net_variables(fresh, 2);
      Trainer resumed(fresh, second, optimizer, 0.1F);
      second.load(folder.path("checkpoint"));
      for (int step = 3; step < 6; ++step) CHECK_EQ(resumed.run(step), steady.run(step));
      CHECK(state_of(second) == state_of(first));
    }
  }
}

TEST_CASE("a checkpoint keeps the bits of every dtype and shape, from one device to another") {
  const TemporaryFolder folder;
  const auto random_set = [](const weft::Context& owner, uint64_t seed) {
    Random random(seed);
    weft::Variables variables(owner, seed);
    for (const weft_dtype dtype : all_dtypes()) {
      for (const Shape& shape : {Shape{}, Shape{0, 2}, Shape{3, 1, 5}}) {
        variables.add(weft_dtype_name(dtype) + text_of(shape),
                      upload(owner, random.bits(dtype, shape)), false);
      }
    }
    return variables;
  };
  const weft::Variables saved = random_set(backends().back().context, 1);
  saved.save(folder.path("checkpoint"));
  for (const Backend& backend : backends()) {
    weft::Variables loaded = random_set(backend.context, 2);
    loaded.load(folder.path("checkpoint"));
    CHECK(state_of(loaded) == state_of(saved));
  }
}

TEST_CASE("a checkpoint of format 1 opens") {
  weft::Variables variables = sample_set(0);
  variables.load(WEFT_TRAIN_TEST_FOLDER "/format1.safetensors");
  const auto check = [&](const char* name, const Data& want) {
    CHECK_EQ(mismatch(value_of(variables, name), want, kSumTolerance), "");
  };
  CHECK_EQ(variables.size(), 6);
  check("w", f32({2}, {2.5, -3.5}));
  check("\"größe\"\\\n", Data(WEFT_I16, {1, 3}, {3, -2, 7}));
  check("weft.random", Data(WEFT_U64, {2}, {42, 0}));
  check("weft.adam_mean/w", f32({2}, {0.3, -0.4}));
  check("weft.adam_square/w", f32({2}, {0.009, 0.016}));
  check("weft.adam_step/w", f32({}, {1}));
}

TEST_CASE("a damaged or newer checkpoint is an error and changes nothing") {
  const TemporaryFolder folder;
  const std::string path = folder.path("checkpoint");
  const std::string good = read_file(WEFT_TRAIN_TEST_FOLDER "/format1.safetensors");
  weft::Variables variables = sample_set(0);
  const State before = state_of(variables);
  const auto check_refused = [&](const std::string& bytes, const std::string& word,
                                 weft_status code = WEFT_ERROR_INVALID_MODEL) {
    folder.write("checkpoint", bytes);
    check_throws([&] { variables.load(path); }, {path, word}, code);
  };
  for (size_t size = 0; size < good.size(); ++size)
    check_refused(good.substr(0, size), "truncated");
  check_refused(good + '\0', "damaged");
  Random random(1);
  for (size_t position = 0; position < good.size(); ++position) {
    INFO("byte ", position);
    std::string damaged = good;
    damaged[position] = static_cast<char>(damaged[position] ^ (1 << random.integer(0, 7)));
    folder.write("checkpoint", damaged);
    CHECK_THROWS_AS(variables.load(path), weft::Error);
  }

  check_refused(replaced(good, R"("weft.format":"1")", R"("weft.format":"2")"), "newer format 2",
                WEFT_ERROR_UNSUPPORTED);
  check_refused(with_header("{}"), "not a weft checkpoint");
  check_refused("version https://git-lfs.github.com/spec/v1\n", "Git LFS");
  check_refused("PK\x03\x04 and so on", "PyTorch");
  check_refused(with_header(std::string(100000, '[')), "out of place");
  check_refused(std::string(16, '\xff'), "limit");
  const std::string entry = R"({"w":{"dtype":"F32","shape":[2],"data_offsets":[0,8]}})";
  check_refused(with_header(replaced(entry, "[2]", "[-2]"), 8), "negative");
  check_refused(with_header(replaced(entry, "[2]", "[3]"), 8), "does not fit");
  check_refused(with_header(replaced(entry, "[0,8]", "[4,12]"), 12), "gap");
  check_refused(with_header(replaced(entry, "F32", "F8"), 8), "'F8'", WEFT_ERROR_UNSUPPORTED);
  for (const char* shape : {"[4294967296,4294967296]", "[1,1,1,1,1,1,1,1,2]"}) {
    folder.write("checkpoint", with_header(replaced(entry, "[2]", shape), 8));
    CHECK_THROWS_AS(variables.load(path), weft::Error);
  }
  check_throws([&] { variables.load(folder.path("missing")); }, {"missing"}, WEFT_ERROR_IO);
  check_throws([&] { variables.load(folder.path(".")); }, {"regular file"}, WEFT_ERROR_IO);
  CHECK(state_of(variables) == before);
}

TEST_CASE("a checkpoint of other variables is an error and changes nothing") {
  const TemporaryFolder folder;
  const auto set_with = [](double first, const char* name, const Data& value) {
    weft::Variables variables = sample_set(first);
    if (name != nullptr) variables.add(name, upload(main_context(), value), false);
    return variables;
  };
  set_with(1, "z", f32({2}, {1, 2})).save(folder.path("checkpoint"));
  const auto check_refused = [&](weft::Variables variables, const std::vector<std::string>& words) {
    const State before = state_of(variables);
    check_throws([&] { variables.load(folder.path("checkpoint")); }, words);
    CHECK(state_of(variables) == before);
  };
  check_refused(set_with(0, nullptr, {}), {"'z'", "no such variable"});
  check_refused(set_with(0, "y", f32({}, {0})), {"lacks", "'y'"});
  check_refused(set_with(0, "z", f32({1, 2}, {0, 0})), {"'z'", "f32[2]", "f32[1,2]"});
  check_refused(set_with(0, "z", Data(WEFT_I32, {2})), {"'z'", "f32[2]", "i32[2]"});
}

TEST_CASE("a save that fails leaves the old file whole, and no other") {
  const TemporaryFolder folder;
  const std::string path = folder.path("file");
  const weft::Variables variables = small_net_variables(main_context());
  weft::Scope s(main_context());
  const weft::Model model = weft::Model::compile(
      s, {s.keep(small_net(s, variables, input(s, "images", small_net_images(0)), false))});
  const std::function<void(const std::string&)> savers[] = {
      [&](const std::string& to) { variables.save(to); },
      [&](const std::string& to) { weft::save(model, to); }};
  for (const auto& save : savers) {
    save(path);
    [[maybe_unused]] const size_t size = fs::file_size(path);
    folder.write("file", "old");
#ifndef _WIN32  // which cannot limit the size of files
    for (const size_t room : {size_t{0}, size / 2, size - 1}) {
      check_throws([&] { with_file_size_limit(room, [&] { save(path); }); }, {"cannot write", path},
                   WEFT_ERROR_IO);
      CHECK_EQ(read_file(path), "old");
      CHECK_EQ(folder.file_count(), 1);
    }
#endif
    check_throws([&] { save(folder.path("missing/file")); }, {"missing/file"}, WEFT_ERROR_IO);
    check_throws([&] { save(folder.path(".")); }, {"regular file"}, WEFT_ERROR_IO);
  }

  weft::Variables unwritable = sample_set(0);
  unwritable.add("\xff", upload(main_context(), f32({}, {0})));
  check_throws([&] { unwritable.save(path); }, {"UTF-8"});
  CHECK_EQ(read_file(path), "old");
}

TEST_CASE("a save replaces a file's contents, and keeps its permissions and the links to it" *
          doctest::skip(kIsWindows)) {
  const TemporaryFolder folder;
  folder.write("file", "old");
  chmod(folder.path("file").c_str(), 0640);
  fs::create_symlink("file", folder.path("link"));
  sample_set(1).save(folder.path("link"));
  CHECK(fs::is_symlink(folder.path("link")));
  CHECK_EQ(static_cast<int>(fs::status(folder.path("file")).permissions()), 0640);
  weft::Variables loaded = sample_set(0);
  loaded.load(folder.path("file"));
  CHECK_EQ(value_of(loaded, "w").at(0), 1);
}

}  // namespace weft_test
