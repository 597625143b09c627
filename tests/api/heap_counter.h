// Counts the heap allocations of the whole process, the library's included.
#pragma once

#include <cstdint>

namespace weft_test {

// False where malloc cannot be replaced: under a sanitizer, or without glibc.
bool counts_heap();
int64_t heap_allocations();
int64_t heap_frees();
// From now on an allocation fails if `fails`, unless it is null, says so.
void set_heap_fault(bool (*fails)());

}  // namespace weft_test
