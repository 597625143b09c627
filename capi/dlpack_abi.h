// The memory layout of DLPack's structs. Its own header is not used, because distributions ship
// versions from before the read-only flag; the tests exchange tensors with numpy.
#pragma once

#include <cstdint>

namespace weft::capi::dl {

constexpr uint32_t kMajorVersion = 1;

// Kinds of device whose memory the CPU reads: its own, and what CUDA or ROCm has pinned.
constexpr int32_t kCpu = 1;
constexpr int32_t kCudaHost = 3;
constexpr int32_t kRocmHost = 11;

enum TypeCode : uint8_t { kInt = 0, kUnsigned = 1, kFloat = 2, kBfloat = 4, kBool = 6 };

constexpr uint64_t kReadOnly = 1;
constexpr uint64_t kIsCopy = 2;

struct View {
  void* data;
  int32_t device_kind;
  int32_t device_index;
  int32_t rank;
  uint8_t type_code;
  uint8_t bits;
  uint16_t lanes;
  const int64_t* shape;
  const int64_t* strides;  // in elements; null means row-major
  uint64_t byte_offset;
};

struct Legacy {
  View view;
  void* owner;
  void (*deleter)(Legacy*);
};

struct Versioned {
  uint32_t major_version;
  uint32_t minor_version;
  void* owner;
  void (*deleter)(Versioned*);
  uint64_t flags;
  View view;
};

}  // namespace weft::capi::dl
