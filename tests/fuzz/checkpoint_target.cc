// A checkpoint is loaded into a set of variables, which then trains for a step.
#include <algorithm>
#include <cstring>

#include "src/train/safetensors.h"
#include "tests/fuzz/library_calls.h"

namespace weft_fuzz {
namespace {

constexpr size_t kLengthBytes = 8;

weft::Variables make_variables() {
  weft::Variables variables(small_context(), 1);
  variables.add("w", make_tensor(weft_test::f32({2, 2}, {1, 2, 3, 4})));
  variables.add("flags", make_tensor({WEFT_BOOL, {3}, {1, 0, 1}}), false);
  return variables;
}

// It uses the state of the optimiser and of the random generator.
void train_one_step(weft::Variables& variables, weft_optimizer optimizer) {
  weft::Scope scope(small_context());
  weft_optimizer_options options = weft::optimizer_options();
  options.optimizer = optimizer;
  const weft_tensor* w = weft_variable(scope, variables, "w");
  weft_tensor* loss = weft_squared_error(scope, w, weft_dropout(scope, variables, w, 0.5F));
  weft_minimize(scope, variables, loss, weft_scalar(scope, WEFT_F32, 0.1), &options);
  weft::Model::compile(scope, {scope.keep(loss)}).run({});
}

std::vector<std::vector<unsigned char>> contents_of(const weft::Variables& variables) {
  std::vector<std::vector<unsigned char>> contents;
  for (size_t i = 0; i < variables.size(); ++i) {
    contents.push_back(read_tensor(variables.value(variables.info(i).name)).bytes);
  }
  return contents;
}

bool run_checkpoint(std::string_view bytes) {
  bool is_loaded = false;
  succeeds_without_leak([&] {
    weft::Variables variables = make_variables();
    const auto before = contents_of(variables);
    is_loaded = succeeds([&] { variables.load(write_scratch_file("checkpoint", bytes)); });
    const auto after = contents_of(variables);
    require(is_loaded || after == before, "a refused checkpoint has changed the variables");
    if (is_loaded) train_one_step(variables, bytes.size() % 16 < 8 ? WEFT_ADAMW : WEFT_SGD);
  });
  return is_loaded;
}

Seeds checkpoint_seeds() {
  const std::string path = scratch_folder() + "seed";
  Seeds seeds;
  weft::Variables variables = make_variables();
  for (const weft_optimizer optimizer : {WEFT_SGD, WEFT_ADAMW, WEFT_SGD}) {
    variables.save(path);
    seeds.push_back(read_whole_file(path));
    train_one_step(variables, optimizer);
  }
  return seeds;
}

uint32_t crc32_of(std::string_view bytes) {
  uint32_t rest = ~0U;
  for (const unsigned char byte : bytes) {
    rest ^= byte;
    for (int bit = 0; bit < 8; ++bit) rest = (rest >> 1) ^ ((rest & 1) * 0xedb88320);
  }
  return ~rest;
}

// Gives one tensor another dtype or shape, and lays out and signs the file anew.
void rewrite_entries(std::string& json, std::string& data, weft_test::Random& random) {
  weft::safetensors::Header header = weft::safetensors::parse_header(json, std::ssize(data));
  std::string values;
  std::string signed_bytes;
  for (auto& [name, entry] : header.entries) {
    std::string own = data.substr(std::min<uint64_t>(entry.offset_bytes, data.size()),
                                  static_cast<size_t>(entry.desc.bytes()));
    weft::TensorDesc& desc = entry.desc;
    if (random.integer(0, 15) == 0) desc.dtype = static_cast<weft::DType>(random.integer(1, 13));
    if (random.integer(0, 15) == 0)
      desc.dims = weft::Dims(random.shape(random.integer(0, 3), 0, 3));
    own.resize(static_cast<size_t>(desc.bytes()));
    entry.offset_bytes = std::ssize(values);
    values += own;
    signed_bytes.append(name).append(" ").append(weft::safetensors::dtype_code(desc.dtype));
    signed_bytes.append(weft_test::text_of({desc.dims.begin(), desc.dims.end()})).append(own);
  }
  header.metadata["weft.crc32"] = std::to_string(crc32_of(signed_bytes));
  json = weft::safetensors::format_header(header);
  data = values;
}

std::string mutate_checkpoint(std::string_view bytes, unsigned seed) {
  uint64_t length = UINT64_MAX;
  if (bytes.size() >= kLengthBytes) std::memcpy(&length, bytes.data(), kLengthBytes);
  if (length > bytes.size() - kLengthBytes || bytes.size() < kLengthBytes) {
    return mutate_bytes(bytes, seed);
  }
  weft_test::Random random(seed);
  std::string json(bytes.substr(kLengthBytes, static_cast<size_t>(length)));
  std::string data(bytes.substr(kLengthBytes + json.size()));
  if (random.coin()) {
    json = mutate_bytes(json, seed);
  } else if (!data.empty()) {
    data[random.next() % data.size()] = static_cast<char>(random.coin() ? -1 : random.next());
  }
  try {
    rewrite_entries(json, data, random);
  } catch (const std::exception&) {
    // A header that does not parse is an input too.
  }
  length = json.size();
  return std::string(reinterpret_cast<const char*>(&length), kLengthBytes) + json + data;
}

}  // namespace

Target checkpoint_target() {
  return {"checkpoint", run_checkpoint, checkpoint_seeds, mutate_checkpoint};
}

}  // namespace weft_fuzz
