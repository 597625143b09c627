// The text of a program: definitions, files from kernels/, generated code, and an entry point.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "opencl/driver.h"
#include "src/core/error.h"
#include "src/core/hash.h"
#include "src/ir/elementwise.h"

namespace weft::opencl {

// The text of kernels/NAME.cl, which embed.py puts into the library.
std::string_view kernel_file(std::string_view name);

// The OpenCL type that holds a dtype: "float", "ulong". Bool is a uchar, and 16-bit floats ushorts.
const char* type_of(DType dtype);
// The unsigned integer of this size.
DType bits_of(DType dtype);

struct Source {
  const char* function = nullptr;
  std::vector<std::string_view> parts;  // with static storage, so that an address stands for a text
  std::string definitions;
  std::string generated;  // follows the parts
  int group = 1;
  bool is_cooperative = false;  // a work-group shares each task
  bool is_extended = false;     // it uses subgroups or dot products
  bool ends_in_image = false;   // the last operand is one; then a job cannot share a launch
  int vector_width = 0;
  ElementOp activation = ElementOp::kNone;  // the `activate` of kernels/epilogue.cl

  template <class T>
  Source& define(const char* name, const T& value) {
    definitions += cat("#define ", name, " ", value, "\n");
    return *this;
  }
  Source& include(std::initializer_list<const char*> files);
  // Includes vectors.cl for this type.
  Source& use_vectors(DType dtype, int width);
  // Marks an operand of vectors.cl ("X_TYPE") as stored in f16, if it is.
  Source& store_as(const char* operand, DType dtype);
  Hash key() const;
};

// How a function gets its arguments. With no slots, a launch runs one job: the kernel takes its
// task count and Shape, the operands' offsets, and their buffers. Otherwise it runs many jobs, on
// buffers in that many slots, and takes a table in place of the Shape:
//   the job count; each job's first work-group, and the total;
//   for each job its task count, each operand's slot and offset, and its Shape.
struct EntryPoint {
  size_t operands = 0;
  size_t fields = 0;
  size_t slots = 0;
  bool is_wide = false;  // 64-bit indices
  bool is_contiguous = false;
};

std::string kernel_name(const Source& source);
Hash program_key(const Source& source, const EntryPoint& entry);
std::string program_text(const Source& source, const EntryPoint& entry, const DeviceFacts& device);

}  // namespace weft::opencl
