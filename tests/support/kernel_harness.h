// Runs one primitive's kernel on any back end, and compares it with a plain reference.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "src/ir/device.h"
#include "tests/support/backends.h"
#include "tests/support/effort.h"

namespace weft::test {

using weft_test::scaled_rounds;

// Seeded, and the same on every platform.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}
  uint64_t next();
  int64_t integer(int64_t low, int64_t high);  // both included
  double real(double low, double high);
  bool coin() { return (next() & 1) != 0; }
  Dims permutation(int rank);

 private:
  uint64_t state_;
};

// A host tensor with any strides, filled with a poison pattern. Its memory ends at a guard page, so
// touching a byte past it is a crash.
Tensor guarded_tensor(const TensorDesc& desc);
// Guarded too. Integers are truncated from the range; bools are half true.
Tensor random_tensor(Random& random, const TensorDesc& desc, double low = -1, double high = 1);
Tensor tensor_of(DType dtype, const Dims& dims, const std::vector<double>& row_major_values);

// One element of a host tensor of any dtype.
std::byte* address(const Tensor& tensor, const Dims& index);
double get(const Tensor& tensor, const Dims& index);
void set(const Tensor& tensor, const Dims& index, double value);

struct KernelResult {
  std::vector<Tensor> outputs;  // on the host
  std::string variant;
  int64_t scratch_bytes = 0;
  bool is_fallback = false;
};
// Prepares and runs a kernel, with guarded outputs and scratch. Bit i of `constant_inputs` offers
// input i for packing.
KernelResult run_kernel(Device& device, const Primitive& op, const std::vector<Tensor>& inputs,
                        const std::vector<TensorDesc>& outputs, uint32_t constant_inputs = 0);

// Each gives "" if the tensors agree, and otherwise describes the first element that does not:
//   CHECK_EQ(mismatch(got, want, 1e-5, 1e-5), "");
// NaN matches NaN only, and an infinity only itself.
std::string mismatch(const Tensor& got, const Tensor& want, double absolute, double relative);
std::string bit_mismatch(const Tensor& got, const Tensor& want);

}  // namespace weft::test
