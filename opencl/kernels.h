// The planner of each primitive. src/ir/primitives gives the operands' layouts.
//
// Beyond that contract, any f32 image, weight, residual or result of Conv, MatMul, Pool, Reduce and
// Resize may be stored as f16, each on its own. Sums are f32 all the same.
#pragma once

#include <string>
#include <vector>

#include "opencl/plan.h"

namespace weft::opencl {

// These three also serve batches, so they give independent jobs for the caller to add.
std::vector<Job> jobs_for(const Copy& op, Plan& plan);
std::vector<Job> jobs_for(const Elementwise& op, Plan& plan);
std::vector<Job> jobs_for(const Resize& op, Plan& plan);

// These add their jobs to the plan, and give the name of the variant, if there are several.
std::string add_jobs(const Conv& op, Plan& plan);
std::string add_jobs(const ConvBackpropInput& op, Plan& plan);
std::string add_jobs(const ConvBackpropFilter& op, Plan& plan);
std::string add_jobs(const QuantizedConv& op, Plan& plan);
std::string add_jobs(const ByteTable& op, Plan& plan);
std::string add_jobs(const DynamicQuantize& op, Plan& plan);
std::string add_jobs(const MatMul& op, Plan& plan);
std::string add_jobs(const Determinant& op, Plan& plan);
std::string add_jobs(const Pool& op, Plan& plan);
std::string add_jobs(const PoolGrad& op, Plan& plan);
std::string add_jobs(const Lrn& op, Plan& plan);
std::string add_jobs(const LrnGrad& op, Plan& plan);
std::string add_jobs(const Reduce& op, Plan& plan);
std::string add_jobs(const ArgReduce& op, Plan& plan);
std::string add_jobs(const Softmax& op, Plan& plan);
std::string add_jobs(const Scan& op, Plan& plan);
std::string add_jobs(const TopK& op, Plan& plan);
std::string add_jobs(const Gather& op, Plan& plan);
std::string add_jobs(const Scatter& op, Plan& plan);
std::string add_jobs(const WriteRows& op, Plan& plan);
std::string add_jobs(const CheckRange& op, Plan& plan);
std::string add_jobs(const Norm& op, Plan& plan);
std::string add_jobs(const Rotary& op, Plan& plan);
std::string add_jobs(const Attention& op, Plan& plan);

// False for sizes beyond any real model's.
bool can_attend(const KernelSpec& spec);

// What a kernel moves bits as. Words of 32 bits at most work on any device, and need fewer
// programs.
inline DType word_of(DType dtype) { return size_of(dtype) == 8 ? DType::kU32 : bits_of(dtype); }

inline int64_t words_in(DType dtype, DType word) { return size_of(dtype) / size_of(word); }

// As in kernels/combine.cl.
enum class Combine : uint8_t { kSum, kProduct, kMax, kMin };

// 0 along an axis that broadcasts, or that lies before the first.
inline int64_t stride_along(const TensorDesc& desc, int axis) {
  return axis >= 0 && desc.dims[axis] > 1 ? desc.strides[axis] : 0;
}

// A WindowAxis of kernels/common.cl.
inline void append(Fields& fields, const WindowAxis& axis, int64_t extent, int64_t out_extent) {
  append(fields, {extent, out_extent, axis.size, axis.stride, axis.dilation, axis.pad_before});
}

// Both axes of a window between images [N,H,W,C].
inline void append(Fields& fields, const Window& window, const Dims& input, const Dims& output) {
  append(fields, window.height, input[1], output[1]);
  append(fields, window.width, input[2], output[2]);
}

}  // namespace weft::opencl
