// Plans attention, with the program over its scores and masks as part of the kernel.
#include <algorithm>

#include "opencl/expressions.h"
#include "opencl/kernels.h"

namespace weft::opencl {
namespace {

constexpr int kUsualBatchRank = 3;
constexpr int64_t kMaxFewQueries = 4;
// Of a key and a value together: what a lane keeps, and what a work-group does.
constexpr int64_t kMaxLaneFeatures = 256;
constexpr int64_t kMaxFeatures = 2048;
constexpr int kMaxTeam = 64;

int64_t features_of(const KernelSpec& spec) {
  return spec.inputs[0].dims.back() + spec.outputs[0].dims.back();
}

// `adjust_one` or `adjust_lanes` of the kernels; `load` is the macro that reads a mask.
std::string write_adjusting(const char* name, const char* load, const Elementwise& op,
                            std::span<const TensorDesc> masks, int width, Fields& parameters) {
  std::vector<DType> inputs = {DType::kF32};
  for (const TensorDesc& mask : masks) inputs.push_back(mask.dtype);
  const std::vector<DType> registers = register_dtypes(op, inputs);
  const auto input = [&](size_t i) -> std::string {
    return i == 0 ? "score" : cat(load, "(", type_of(inputs[i]), ", ", i - 1, ")");
  };
  const ChainText chain = write_chain(op, registers, width, input, parameters);
  const std::string type = vector_type(DType::kF32, width);
  return cat(chain.functions, "INLINE ", type, " ", name, "(const Shape* s, const Head* head, ",
             type, " score, Index query, Index key) {\n", chain.body, "return r",
             op.length > 0 ? registers.size() - 1 : 0, ";\n}\n");
}

std::string write_adjustings(const Elementwise& op, std::span<const TensorDesc> masks, int lanes,
                             Fields& parameters) {
  std::string text = write_adjusting("adjust_one", "*MASK_AT", op, masks, 1, parameters);
  if (lanes == 1) {
    text +=
        "INLINE float adjust_lanes(const Shape* s, const Head* head, float score, Index query, "
        "Index key) { return adjust_one(s, head, score, query, key); }\n";
  }
  if (lanes <= 1) return text;
  for (const TensorDesc& mask : masks) {
    const std::string line = cat("DEFINE_SPREAD(", type_of(mask.dtype), ")\n");
    if (mask.dtype != DType::kF32 && text.find(line) == std::string::npos) text += line;
  }
  return text + write_adjusting("adjust_lanes", "MASK_LANES", op, masks, lanes, parameters);
}

}  // namespace

bool can_attend(const KernelSpec& spec) {
  return features_of(spec) <= kMaxFeatures && spec.inputs[0].dims.back() > 0 &&
         spec.inputs[1].dims.back() < INT32_MAX / 2;
}

std::string add_jobs(const Attention& op, Plan& plan) {
  const KernelSpec& spec = plan.spec();
  const TensorDesc& y = spec.outputs[0];
  const int row_axis = y.rank() - 2;
  const int64_t queries = y.dims[row_axis];
  const int width = plan.width(DType::kF32);
  const bool has_many = queries > kMaxFewQueries && features_of(spec) <= kMaxLaneFeatures;
  const int lanes = !has_many ? 0 : plan.tuning().is_contiguous() ? width : 1;
  const int batch_rank = row_axis <= kUsualBatchRank ? kUsualBatchRank : kMaxRank - 2;
  const size_t masks_end = spec.inputs.size() - (op.has_ranges ? 1 : 0);
  const auto masks = spec.inputs.first(masks_end).subspan(Attention::kFirstMask);

  Job job{has_many ? plan.source("attend_many") : plan.team_source("attend_few")};
  Source& source = job.source;
  source.is_cooperative = true;
  if (has_many) source.group = std::min(source.group, kMaxTeam);
  job.tasks = y.dims.product(0, row_axis) * ceil_div(queries, has_many ? source.group * lanes : 1);

  for (int i = 1; i <= batch_rank; ++i)
    job.shape.emplace_back(i <= row_axis ? y.dims[row_axis - i] : 1);
  // A factor that shrinks the keys may as well shrink the queries.
  const double moved = std::abs(op.key_scale) <= 1 ? op.key_scale : 1;
  append(job.shape, {queries, spec.inputs[1].dims.back(), static_cast<float>(op.scale),
                     static_cast<float>(op.query_scale * moved),
                     static_cast<float>(std::abs(op.key_scale) <= 1 ? 1 : op.key_scale),
                     static_cast<int>(op.guard), op.has_ranges});
  const auto add_operand = [&](Operand operand, const TensorDesc& desc) {
    job.operands.push_back(operand);
    for (int i = 1; i <= batch_rank; ++i) job.shape.emplace_back(stride_along(desc, row_axis - i));
    append(job.shape, {stride_along(desc, row_axis), stride_along(desc, row_axis + 1)});
  };
  for (size_t i = 0; i < Attention::kFirstMask; ++i) add_operand(plan.input(i), spec.inputs[i]);
  add_operand(plan.output(), y);
  add_operand(op.has_ranges ? plan.input(masks_end) : Operand(), spec.inputs.back());
  std::string declared;
  std::string listed;
  for (size_t i = 0; i < masks.size(); ++i) {
    add_operand(plan.input(Attention::kFirstMask + i), masks[i]);
    declared += cat(", global const void* mask", i);
    listed += cat("mask", i, ", ");
  }
  Fields parameters = {0};  // an array cannot be empty
  source.generated = write_adjustings(op.adjust, masks, lanes, parameters);
  job.shape.insert(job.shape.end(), parameters.begin(), parameters.end());

  source.define("DEPTH", spec.inputs[0].dims.back()).define("WIDTH", y.dims.back());
  source.define("BATCH_RANK", batch_rank).define("LANES", lanes).define("MASKS", masks.size());
  source.define("MASK_OPERANDS", declared).define("MASK_LIST", listed);
  source.define("PARAMETERS", parameters.size());
  source.store_as("X_TYPE", spec.inputs[1].dtype).store_as("W_TYPE", spec.inputs[2].dtype);
  source.use_vectors(DType::kF32, width).include({"element_ops", "attention"});
  has_many ? source.include({"attention_many"}) : source.include({"team", "attention_few"});
  plan.add(job);
  return has_many ? "many" : "few";
}

}  // namespace weft::opencl
