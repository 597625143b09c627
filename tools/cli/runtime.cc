#include "runtime.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "files.h"
#include "text.h"

namespace weft::cli {
namespace {

// The XDG base directory rules, under which a relative path counts as unset.
std::string default_cache_folder() {
  const char* cache_home = std::getenv("XDG_CACHE_HOME");
  if (cache_home && cache_home[0] == '/') return join_path(cache_home, "weft");
  const char* home = std::getenv("HOME");
  return home && home[0] == '/' ? join_path(home, ".cache/weft") : "";
}

// Indexed by weft_simd.
std::vector<std::string> simd_names() {
  std::vector<std::string> names = {"best"};
  for (weft_simd simd = WEFT_SIMD_FALLBACK; weft_simd_name(simd); ++simd) {
    names.emplace_back(weft_simd_name(simd));
  }
  return names;
}

// Indexed by weft_precision.
std::vector<std::string> precision_names() { return {"default", "exact", "fast"}; }

int32_t index_in(const std::vector<std::string>& names, const std::string& name) {
  return static_cast<int32_t>(std::ranges::find(names, name) - names.begin());
}

std::vector<const char*> c_strings(const std::vector<std::string>& texts) {
  std::vector<const char*> pointers;
  pointers.reserve(texts.size());
  for (const std::string& text : texts) pointers.push_back(text.c_str());
  return pointers;
}

void print_note(void*, const char* message) {
  std::fprintf(stderr, "weft: %s\n", printable_lines(message).c_str());
}

}  // namespace

void RuntimeSettings::declare(Options& options) {
  options.group("Device options");
  options.text("--device", "D", device,
               "cpu (the default), opencl or opencl:N; see 'weft devices'");
  options.count("--threads", "N", 0, threads,
                "CPU threads (default: 0, for one on each fast core)");
  options.choice("--simd", simd_names(), simd, "The highest instruction set to use");
  options.count("--memory-limit", "MIB", 1, memory_limit_mib,
                "Fail rather than take more than this for tensors and weights");
  options.choice("--precision", precision_names(), precision,
                 "exact keeps f32 whatever the file allows; fast multiplies in 16 bits");
  options.flag("--no-optimize", no_optimize, "Rewrite and fuse no op");
  options.flag("--direct-convolution", direct_convolution, "Use plain sums, never Winograd");
  options.flag("--half-storage", half_storage, "On OpenCL, keep activations and weights as f16");
  options.text("--cache", "DIR", cache_folder,
               "Where built device programs are kept (default: $XDG_CACHE_HOME/weft or "
               "~/.cache/weft)");
  options.flag("--no-cache", no_cache, "Keep none");
  options.flag("-v,--verbose", verbose, "Print the library's notes, such as each compilation");
  options.group("Language model options");
  options.flag("--half-cache", half_cache, "Keep a decoder's cache as f16");
  options.flag("--last-logits", last_logits_only, "Compute only the last position's logits");
}

Context RuntimeSettings::create_context() const {
  if (no_cache && !cache_folder.empty()) throw UsageError("--cache and --no-cache conflict");
  const std::string cache = cache_folder.empty() ? default_cache_folder() : cache_folder;
  weft_context_options options = context_options();
  options.device = device.c_str();
  options.threads = threads;
  options.memory_limit_bytes = static_cast<uint64_t>(memory_limit_mib) << 20;
  if (!no_cache && !cache.empty()) options.cache_folder = cache.c_str();
  if (verbose) options.log = print_note;
  options.max_simd = index_in(simd_names(), simd);
  return Context::create(options);
}

Model RuntimeSettings::load_model(const Context& context, const std::string& path,
                                  const PortChoice& ports) const {
  const std::vector<const char*> outputs = c_strings(ports.outputs);
  const std::vector<const char*> fed = c_strings(ports.fed_initializers);
  weft_model_options options = model_options();
  options.optimize = !no_optimize;
  options.direct_convolution = direct_convolution;
  options.half_storage = half_storage;
  options.precision = index_in(precision_names(), precision);
  options.half_cache = half_cache;
  options.last_logits_only = last_logits_only;
  options.output_names = outputs.data();
  options.output_count = outputs.size();
  options.fed_initializers = fed.data();
  options.fed_initializer_count = fed.size();
  return Model::load(context, path, options);
}

}  // namespace weft::cli
