// Stands between the library and the OpenCL loader, to count the calls and
// to make the driver misbehave. For one thread at a time.
#pragma once

#include <cstdint>
#include <string>

#include "opencl/calls.h"

namespace weft_test {

// It watches for as long as it lives.
struct Spy {
  Spy();
  Spy(const Spy&) = delete;
  Spy& operator=(const Spy&) = delete;
  ~Spy();

  int references = 0;  // to OpenCL objects: those taken, less those released
  int builds = 0;      // from source
  int calls_in_progress = 0;
  int launches = 0;
  int transfers = 0;
  int arguments = 0;  // that were set
  int buffers = 0;    // that were made
  size_t largest_group = 0;

  // Asked before each call but a release, which then fails unless this gives CL_SUCCESS.
  cl_int (*next_status)() = [] { return CL_SUCCESS; };

  std::string spoiler;  // is added to the source of each program
  std::string misread;  // in such a source, unless it is empty, is taken for `misread_as`
  std::string misread_as;
  std::string driver_version;  // unless it is empty
  bool drops_launches = false;
  bool has_broken_twin = false;  // a platform that comes before the real one
  bool hides_f64 = false;
  bool poses_as_gpu = false;
  bool rejects_binaries = false;
  size_t kernel_group_limit = SIZE_MAX;
};

}  // namespace weft_test
