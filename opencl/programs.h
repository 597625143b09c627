// Builds programs when they are first needed, and keeps them in memory and in the cache folder.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "opencl/bound_kernel.h"
#include "opencl/cache_folder.h"
#include "src/core/function_ref.h"

namespace weft::opencl {

using Log = std::function<void(const std::string&)>;

// Each program holds one kernel.
struct Program {
  ProgramHandle program;
  std::string name;
  int max_group = 0;
  // For queues that threads share. Hold the mutex from setting its arguments until it is enqueued.
  std::optional<BoundKernel> kernel;
  std::mutex mutex;
};

// Thread-safe.
class Programs {
 public:
  Programs(const DeviceFacts& device, cl_context context, const CacheFolder& folder, Log log);

  // `key` stands for the text, which is only made if the program is new to this process.
  Program& find_or_build(const Hash& key, const std::string& kernel_name, bool is_extended,
                         FunctionRef<std::string()> make_text);

 private:
  void load(Program& program, const std::string& options, const std::string& text) const;
  bool load_binary(Program& program, const std::string& options, const std::string& binary) const;
  void build_source(Program& program, const std::string& options, const std::string& text) const;
  void keep_binary(cl_program program, const Hash& key) const;

  const DeviceFacts& device_;
  cl_context context_;
  const CacheFolder& folder_;
  Log log_;
  std::mutex mutex_;
  std::map<Hash, Program> programs_;
};

}  // namespace weft::opencl
