#include "tests/fuzz/target.h"

#include <algorithm>
#include <fstream>
#include <iterator>

#include "tests/onnx/onnx_writer.h"

namespace weft_fuzz {
namespace {

const weft_test::TemporaryFolder& scratch() {
  static const weft_test::TemporaryFolder kFolder;
  return kFolder;
}

void replace_number(std::string& bytes, size_t from, weft_test::Random& random) {
  constexpr const char* kDigits = "0123456789";
  const size_t start = bytes.find_first_of(kDigits, from);
  if (start == std::string::npos) return;
  const uint64_t large = (uint64_t{1} << random.integer(0, 63)) - random.integer(0, 1);
  const uint64_t number = random.coin() ? random.integer(0, 9) : large;
  bytes.replace(start, bytes.find_first_not_of(kDigits, start) - start, std::to_string(number));
}

}  // namespace

std::span<const Target> all_targets() {
  static const Target kTargets[] = {
      onnx_model_target(),   onnx_tensor_target(), ops_target(),    checkpoint_target(),
#if WEFT_FUZZ_COMMAND
      npy_target(),          ppm_target(),         labels_target(),
#endif
#if WEFT_HAS_OPENCL
      kernel_cache_target(),
#endif
  };
  return kTargets;
}

void check_message(std::string_view message) {
  require(!message.empty(), "an error has no message");
  const auto is_control = [](unsigned char byte) { return byte < ' ' || byte == 0x7f; };
  require(std::ranges::none_of(message, is_control), "a message holds a control character");
}

std::string write_scratch_file(const std::string& name, std::string_view bytes) {
  // Some file systems flush a file that is written over.
  std::filesystem::remove(scratch().path(name));
  return scratch().write(name, std::string(bytes));
}

std::string scratch_folder() { return scratch().path(""); }

std::string read_whole_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

std::string mutate_bytes(std::string_view bytes, unsigned seed) {
  weft_test::Random random(seed);
  std::string result(bytes);
  for (int64_t left = random.integer(1, 2); left > 0; --left) {
    const auto place = [&] { return static_cast<size_t>(random.next() % (result.size() + 1)); };
    const size_t at = place();
    const auto length = static_cast<size_t>(random.coin() ? 1 : random.integer(1, 64));
    const auto byte = static_cast<char>(random.next());
    switch (random.integer(0, 5)) {
      case 0: result.erase(at, length); break;
      case 1: result.insert(at, result.substr(place(), length)); break;
      case 2: result.insert(at, 1, byte); break;
      case 3: replace_number(result, at, random); break;
      default: result.replace(at, 1, 1, byte); break;
    }
  }
  return result;
}

}  // namespace weft_fuzz
