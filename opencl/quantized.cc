// Plans the primitives of 8-bit models.
#include <algorithm>

#include "opencl/kernels.h"

namespace weft::opencl {
namespace {

int32_t weight_at(const Tensor& w, int64_t tap, int64_t channel, int64_t column) {
  const Dims& strides = w.desc.strides;
  const int64_t at = tap / w.dims()[1] * strides[0] + tap % w.dims()[1] * strides[1] +
                     channel * strides[2] + column * strides[3];
  return w.dtype() == DType::kI8 ? w.data<int8_t>()[at] : w.data<int16_t>()[at];
}

// As kernels/quantized_dense.cl describes them.
std::vector<uint32_t> pack_quads(const Tensor& w, int64_t groups, int64_t panel) {
  const int64_t taps = w.dims().product(0, 2);
  const int64_t depth = w.dims()[2];
  const int64_t columns = w.dims()[3] / groups;
  const int64_t tap_words = ceil_div(depth, 4);
  const int64_t column_words = 2 + taps * tap_words;
  std::vector<uint32_t> words(
      static_cast<size_t>(groups * round_up(columns, panel) * column_words));
  std::vector<int32_t> values(static_cast<size_t>(taps * depth));
  for (int64_t column = 0; column < w.dims()[3]; ++column) {
    for (int64_t tap = 0; tap < taps; ++tap) {
      for (int64_t k = 0; k < depth; ++k) values[tap * depth + k] = weight_at(w, tap, k, column);
    }
    const auto [lowest, highest] = std::ranges::minmax(values);
    const int32_t shift = lowest < INT8_MIN ? lowest - INT8_MIN : std::max(0, highest - INT8_MAX);
    const int64_t place = column / columns * round_up(columns, panel) + column % columns;
    uint32_t* const own = words.data() + (place - place % panel) * column_words + place % panel;
    own[panel] = static_cast<uint32_t>(shift);
    for (int64_t tap = 0; tap < taps; ++tap) {
      for (int64_t k = 0; k < depth; ++k) {
        const auto value = static_cast<uint32_t>(values[tap * depth + k] - shift);
        own[0] += value;
        own[(2 + tap * tap_words + k / 4) * panel] |= (value & 0xFF) << (k % 4 * 8);
      }
    }
  }
  return words;
}

// i32 [tap][channel], padded to whole vectors.
std::vector<uint32_t> pack_taps(const Tensor& w, int64_t width) {
  const int64_t taps = w.dims().product(0, 2);
  const int64_t pitch = round_up(w.dims()[3], width);
  std::vector<uint32_t> words(static_cast<size_t>(taps * pitch));
  for (int64_t tap = 0; tap < taps; ++tap) {
    for (int64_t column = 0; column < w.dims()[3]; ++column) {
      words[tap * pitch + column] = static_cast<uint32_t>(weight_at(w, tap, 0, column));
    }
  }
  return words;
}

// Kernels read bytes as signed, after flipping this.
int flip_of(DType dtype) { return dtype == DType::kU8 ? 0x80 : 0; }

// A job of kernels/quantized.cl, without its tasks and weights.
Job layer_job(const QuantizedConv& op, const Plan& plan, const char* function, int64_t block) {
  const KernelSpec& spec = plan.spec();
  const TensorDesc& x = spec.inputs[0];
  const TensorDesc& y = spec.outputs[0];
  const auto sum = op.residual.value_or(QuantizedConv::Residual());
  const int last_flip = flip_of(spec.inputs.back().dtype);
  Job job{plan.source(function)};
  job.source.use_vectors(DType::kF32, plan.width(DType::kF32)).include({"quantized", function});
  append(job.shape, op.window, x.dims, y.dims);
  append(job.shape, {y.dims.product(0, 3), op.groups, x.dims[3], y.dims[3], block, flip_of(x.dtype),
                     y.dtype == DType::kI32   ? 0
                     : y.dtype == DType::kF32 ? 1
                                              : 2,
                     op.range.low, op.range.high, op.zero_point, op.has_factor,
                     op.residual.has_value(), last_flip, sum.zero_point - last_flip, sum.own_scale,
                     sum.other_scale, sum.range.low, sum.range.high});
  for (size_t i = 0; i <= QuantizedConv::kResidualInput; ++i) {
    job.operands.push_back(i < spec.inputs.size() ? plan.input(i) : Operand());
  }
  job.operands.push_back(plan.output());
  return job;
}

std::string add_quantized_depthwise(const QuantizedConv& op, Plan& plan) {
  const Dims& y = plan.spec().outputs[0].dims;
  const int width = plan.width(DType::kF32);
  const int64_t block = plan.block(y[3], width);
  Job job = layer_job(op, plan, "quantized_depthwise", block);
  job.tasks = y.product(0, 3) * ceil_div(y[3], block);
  job.operands[1] = plan.packed_on_host(1, cat("taps ", width),
                                        [&](const Tensor& w) { return pack_taps(w, width); });
  plan.add(job);
  return "depthwise";
}

}  // namespace

std::string add_jobs(const QuantizedConv& op, Plan& plan) {
  const TensorDesc& w = plan.spec().inputs[1];
  if (op.groups > 1 && w.dims[2] == 1 && w.dims[3] == op.groups) {
    return add_quantized_depthwise(op, plan);
  }
  constexpr int kVectors = 2;
  const bool is_contiguous = plan.tuning().is_contiguous();
  const bool has_dots = plan.tuning().byte_dots != 0 && plan.device().has_byte_dots;
  const int rows = is_contiguous ? 6 : 4;
  const int64_t panel = int64_t{kVectors} * plan.width(DType::kF32);
  const int64_t block = is_contiguous ? 8 * rows : rows;
  Job job = layer_job(op, plan, "quantized_dense", block);
  job.source.is_extended = has_dots;
  job.source.define("ROWS", rows).define("VECTORS", kVectors).define("WANTS_DOTS", has_dots);
  job.source.define("SHIFTED", w.dtype != DType::kI8);
  job.tasks = op.groups * ceil_div(w.dims[3] / op.groups, panel) *
              ceil_div(plan.spec().outputs[0].dims.product(0, 3), block);
  job.operands[1] =
      plan.packed_on_host(1, cat("quads ", panel, " ", op.groups),
                          [&](const Tensor& host) { return pack_quads(host, op.groups, panel); });
  plan.add(job);
  return has_dots ? "dot" : "plain";
}

std::string add_jobs(const ByteTable& /*op*/, Plan& plan) {
  const int64_t count = plan.spec().outputs[0].count();
  const int64_t block = plan.block(count, 4);
  plan.add({plan.source("byte_table").include({"byte_table"}),
            ceil_div(count, block),
            {count, block},
            {plan.input(0), plan.input(1), plan.output()}});
  return {};
}

// Each work-group finds the range of a small input for itself, which saves a launch.
std::string add_jobs(const DynamicQuantize& /*op*/, Plan& plan) {
  constexpr int64_t kMaxReread = 1 << 16;
  constexpr int64_t kLeastPart = 4096;
  const int64_t count = plan.spec().inputs[0].count();
  const bool is_small = count <= kMaxReread;
  const int64_t units = plan.device().compute_units;
  const int64_t most = is_small ? std::min<int64_t>(units, 16) : 4 * units;
  const int64_t part = round_up(ceil_div(count, most), kLeastPart);
  const int64_t parts = ceil_div(count, part);
  const Operand candidates = is_small ? plan.input(0) : plan.scratch(2 * parts, DType::kF32);
  Source source = plan.team_source("dynamic_quantize");
  source.use_vectors(DType::kF32, plan.width(DType::kF32)).include({"team", "dynamic_quantize"});
  for (const int64_t candidate_count : {int64_t{0}, is_small ? count : 2 * parts}) {
    if (is_small && candidate_count == 0) continue;
    plan.add({source,
              parts,
              {count, part, candidate_count},
              {plan.input(0), candidates, plan.output(0), plan.output(1), plan.output(2)}});
  }
  return {};
}

}  // namespace weft::opencl
