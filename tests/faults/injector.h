// Stands between the library and all that can fail under it, and asks a test whether it should.
#pragma once

#include <weft/weft.h>

#include <cstdint>

namespace weft_test {

enum class Source {
  kHeap,           // operator new and malloc
  kHostAllocator,  // the callback that `use_host_allocator` sets
  kSystem,         // files, mappings and new threads
  kDriver,         // OpenCL
};
constexpr int kSourceCount = 4;

// Called from any thread, and must not allocate.
using Decider = bool (*)(Source source);

// How far kHeap reaches. An OpenCL driver does not survive a failing malloc, and a sanitizer has
// its own.
enum class Reach { kLinkedCode, kWholeProcess };

// While it lives, a call fails if `fails` says so.
class Injector {
 public:
  explicit Injector(Decider fails, Reach reach = Reach::kLinkedCode);
  Injector(const Injector&) = delete;
  Injector& operator=(const Injector&) = delete;
  ~Injector();
};

// For wrappers that are defined elsewhere.
bool must_fail(Source source);
void use_host_allocator(weft_context_options& options);

// What has been taken and not given back.
int64_t host_allocator_bytes();
int open_files();

}  // namespace weft_test
