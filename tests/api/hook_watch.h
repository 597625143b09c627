// Hooks that count their calls, and those that came with subnormals flushed to zero. The host's
// code may assume the default mode, and a thread that it starts would keep the wrong one for good.
#pragma once

#include <weft/weft.h>

#include <atomic>
#include <cstdlib>

namespace weft_test {

class HookWatch {
 public:
  struct Calls {
    std::atomic<int> all = 0;
    std::atomic<int> flushing = 0;

    void note() {
      const volatile float tiny = 1e-40F;
      const volatile float doubled = tiny * 2;
      ++all;
      if (doubled == 0) ++flushing;
    }
  };

  weft_context_options install(weft_context_options options) {
    options.log_data = options.parallel_for_data = options.allocator_data = this;
    options.log = [](void* self, const char* /*message*/) { of(self).log.note(); };
    options.parallel_for = [](void* self, size_t count, void (*task)(void*, size_t), void* job) {
      for (size_t i = 0; i < count; ++i) task(job, i);
      of(self).parallel_for.note();
    };
    options.allocate = [](void* self, size_t bytes, size_t alignment) {
      of(self).allocate.note();
      void* memory = nullptr;
      return posix_memalign(&memory, alignment, bytes) == 0 ? memory : nullptr;
    };
    options.free = [](void* self, void* memory, size_t /*bytes*/, size_t /*alignment*/) {
      of(self).free.note();
      std::free(memory);
    };
    return options;
  }

  Calls log;
  Calls parallel_for;
  Calls allocate;
  Calls free;

 private:
  static HookWatch& of(void* self) { return *static_cast<HookWatch*>(self); }
};

}  // namespace weft_test
