// A fuzz target: it gives bytes to one of weft's parsers, and checks what must hold for any bytes.
#pragma once

#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace weft_fuzz {

using Seeds = std::vector<std::string>;

// A few random changes of bytes, or of a decimal number among them.
std::string mutate_bytes(std::string_view bytes, unsigned seed);

struct Target {
  const char* name;
  // False if the input is refused. Throws a Finding if a promise is broken.
  bool (*run)(std::string_view bytes);
  Seeds (*seeds)();
  // Makes an input that is likely to get past the parser.
  std::string (*mutate)(std::string_view bytes, unsigned seed) = mutate_bytes;
};

Target onnx_model_target();
Target onnx_tensor_target();
Target ops_target();
Target checkpoint_target();
Target npy_target();
Target ppm_target();
Target labels_target();
Target kernel_cache_target();

// Those that this build has.
std::span<const Target> all_targets();

// Not a runtime_error, so that no target takes it for a refusal.
struct Finding : std::logic_error {
  using std::logic_error::logic_error;
};

inline void require(bool holds, std::string_view promise) {
  if (!holds) throw Finding(std::string(promise));
}

// A message must say something, and be safe to print.
void check_message(std::string_view message);

// Replaces a file in a folder that lasts as long as the process, and gives its path.
std::string write_scratch_file(const std::string& name, std::string_view bytes);
std::string scratch_folder();
std::string read_whole_file(const std::string& path);

}  // namespace weft_fuzz
