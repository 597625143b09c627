// The CPU's kernel for each primitive. Each function prepares one, or returns null for dtypes that
// it lacks. src/ir/primitives gives the operands' layouts.
#pragma once

#include "src/cpu/simd.h"
#include "src/cpu/thread_pool.h"
#include "src/ir/device.h"
#include "src/os/allocator.h"

namespace weft::cpu {

// What kernels are prepared for. It outlives them.
struct Machine {
  Simd simd;
  ThreadPool& pool;
  Allocator& allocator;  // for packed weights and large tables
};

KernelPtr prepare(const Copy& op, const KernelSpec& spec, const Machine& machine);
KernelPtr prepare(const Elementwise& op, const KernelSpec& spec, const Machine& machine);
KernelPtr prepare(const ByteTable& op, const KernelSpec& spec, const Machine& machine);
KernelPtr prepare(const Conv& op, const KernelSpec& spec, const Machine& machine);
KernelPtr prepare(const ConvBackpropInput& op, const KernelSpec& spec, const Machine& machine);
KernelPtr prepare(const ConvBackpropFilter& op, const KernelSpec& spec, const Machine& machine);
KernelPtr prepare(const ConvChain& op, const KernelSpec& spec, const Machine& machine);
KernelPtr prepare(const QuantizedConv& op, const KernelSpec& spec, const Machine& machine);
KernelPtr prepare(const MatMul& op, const KernelSpec& spec, const Machine& machine);
KernelPtr prepare(const Determinant& op, const KernelSpec& spec, const Machine& machine);
KernelPtr prepare(const Pool& op, const KernelSpec& spec, const Machine& machine);
KernelPtr prepare(const PoolGrad& op, const KernelSpec& spec, const Machine& machine);
KernelPtr prepare(const Lrn& op, const KernelSpec& spec, const Machine& machine);
KernelPtr prepare(const LrnGrad& op, const KernelSpec& spec, const Machine& machine);
KernelPtr prepare(const Moments& op, const KernelSpec& spec, const Machine& machine);
KernelPtr prepare(const BatchNorm& op, const KernelSpec& spec, const Machine& machine);
KernelPtr prepare(const BatchNormGrad& op, const KernelSpec& spec, const Machine& machine);
KernelPtr prepare(const Reduce& op, const KernelSpec& spec, const Machine& machine);
KernelPtr prepare(const ArgReduce& op, const KernelSpec& spec, const Machine& machine);
KernelPtr prepare(const Softmax& op, const KernelSpec& spec, const Machine& machine);
KernelPtr prepare(const Scan& op, const KernelSpec& spec, const Machine& machine);
KernelPtr prepare(const TopK& op, const KernelSpec& spec, const Machine& machine);
KernelPtr prepare(const Norm& op, const KernelSpec& spec, const Machine& machine);
KernelPtr prepare(const Rotary& op, const KernelSpec& spec, const Machine& machine);
KernelPtr prepare(const Attention& op, const KernelSpec& spec, const Machine& machine);
KernelPtr prepare(const Gather& op, const KernelSpec& spec, const Machine& machine);
KernelPtr prepare(const Scatter& op, const KernelSpec& spec, const Machine& machine);
KernelPtr prepare(const WriteRows& op, const KernelSpec& spec, const Machine& machine);
KernelPtr prepare(const CheckRange& op, const KernelSpec& spec, const Machine& machine);
KernelPtr prepare(const Resize& op, const KernelSpec& spec, const Machine& machine);
KernelPtr prepare(const Frame& op, const KernelSpec& spec, const Machine& machine);
KernelPtr prepare(const Trees& op, const KernelSpec& spec, const Machine& machine);
KernelPtr prepare(const CouplePairs& op, const KernelSpec& spec, const Machine& machine);
inline KernelPtr prepare(const Custom& op, const KernelSpec& /*spec*/, const Machine& /*machine*/) {
  return op.function->prepare(op);
}

}  // namespace weft::cpu
