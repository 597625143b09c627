#include "opencl/calls.h"

#include "src/os/system.h"

namespace weft::opencl {

bool load_calls() {
  static bool is_loaded = false;
  if (is_loaded) return true;
#if WEFT_LINKS_OPENCL
#define WEFT_LOAD_CALL(name) (name) = &::name;
#else
  // A program that has OpenCL already may hand weft its objects, so its functions come first.
  void* library = nullptr;
  if (find_function(library, "clGetPlatformIDs") == nullptr) {
    // It stays open, since drivers keep threads and exit handlers.
    library = open_opencl_library();
    if (library == nullptr) return false;
  }
#define WEFT_LOAD_CALL(name)                                                \
  (name) = reinterpret_cast<decltype(name)>(find_function(library, #name)); \
  if ((name) == nullptr) return false;
#endif
  WEFT_OPENCL_CALLS(WEFT_LOAD_CALL)
#undef WEFT_LOAD_CALL
  is_loaded = true;
  return true;
}

}  // namespace weft::opencl
