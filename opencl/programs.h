// Builds programs when they are first needed, and keeps them in memory and in the cache folder.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "opencl/cache_folder.h"
#include "opencl/driver.h"
#include "src/core/function_ref.h"

namespace weft::opencl {

using Log = std::function<void(const std::string&)>;

// Each program holds one kernel.
struct Program {
  ProgramHandle program;
  KernelHandle kernel;
  int max_group = 0;
  // A kernel's arguments are shared state: hold this from setting them until it is enqueued.
  std::mutex mutex;
};

// Thread-safe.
class Programs {
 public:
  Programs(const DeviceFacts& device, cl_context context, const CacheFolder& folder, Log log);

  // `key` stands for the text, which is only made if the program is new to this process.
  Program& find_or_build(const Hash& key, const std::string& kernel_name,
                         FunctionRef<std::string()> make_text);

 private:
  void load(Program& program, const std::string& kernel_name, const std::string& text) const;
  bool load_binary(Program& program, const std::string& kernel_name,
                   const std::string& binary) const;
  ProgramHandle build_source(const std::string& kernel_name, const std::string& text) const;
  void keep_binary(cl_program program, const Hash& key) const;

  const DeviceFacts& device_;
  cl_context context_;
  const CacheFolder& folder_;
  Log log_;
  std::string options_;
  std::mutex mutex_;
  std::map<Hash, Program> programs_;
};

}  // namespace weft::opencl
