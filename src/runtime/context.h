// A context: the memory, the threads and the device that everything made from it uses.
#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "src/cpu/cpu_device.h"
#include "src/exec/engine.h"
#include "src/ir/custom_ops.h"

namespace weft {

struct LogHook {
  void (*write)(void* user_data, const char* message) = nullptr;
  void* user_data = nullptr;

  void operator()(const std::string& message) const;
};

struct ContextOptions {
  std::string device = "cpu";
  std::string cache_folder;
  int threads = 0;                 // 0: all that are usable
  int64_t memory_limit_bytes = 0;  // 0: all that is usable
  cpu::Simd max_simd = cpu::Simd::kBest;
  cpu::ParallelForHook parallel_for;
  AllocatorHooks allocator;
  LogHook log;
  void (*release)(void* user_data) = nullptr;  // for call_when_done, once nothing can fail
  void* release_data = nullptr;
  void* opencl_queue = nullptr;  // the host's cl_command_queue
};

// Thread-safe.
class Context {
 public:
  explicit Context(const ContextOptions& options);

  // With the queue that eager calls share.
  const Engine& engine() const { return engine_; }
  const cpu::Machine& machine() const { return cpu_.machine(); }
  const std::shared_ptr<Allocator>& allocator() const { return allocator_; }
  const LogHook& log() const { return log_; }
  CustomOps& custom_ops() { return custom_ops_; }

  // `release` is called when the context and all of its buffers are gone.
  void call_when_done(void (*release)(void*), void* data);

 private:
  LogHook log_;
  std::shared_ptr<Allocator> allocator_;
  cpu::CpuDevice cpu_;
  std::unique_ptr<Device> accelerator_;  // null on the CPU
  std::unique_ptr<Queue> host_queue_;
  std::unique_ptr<Queue> queue_;
  std::atomic<uint64_t> conversions_ = 0;
  Engine engine_;
  CustomOps custom_ops_;
};

using ContextPtr = std::shared_ptr<Context>;

}  // namespace weft
