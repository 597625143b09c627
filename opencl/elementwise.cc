// Plans an elementwise program, as one generated kernel for the whole chain or, for a small call,
// as a table for the interpreter: a driver takes far longer to build a kernel than to run that.
#include <algorithm>
#include <map>

#include "opencl/expressions.h"
#include "opencl/kernels.h"
#include "opencl/nest.h"

namespace weft::opencl {
namespace {

// The output's axes from the fastest, merged where every operand allows it.
std::vector<Loop> merged_loops(const KernelSpec& spec) {
  const TensorDesc& output = spec.outputs[0];
  const Dims order = output.order();
  std::vector<Loop> loops;
  for (int i = order.size() - 1; i >= 0; --i) {
    Loop loop{output.dims[order[i]], {output.strides[order[i]]}};
    if (loop.count == 1) continue;
    bool merges = !loops.empty();
    for (size_t input = 1; input <= spec.inputs.size(); ++input) {
      loop.strides[input] = spec.inputs[input - 1].strides[order[i]];
      merges = merges && loop.strides[input] == loops.back().strides[input] * loops.back().count;
    }
    if (merges) {
      loops.back().count *= loop.count;
    } else {
      loops.push_back(loop);
    }
  }
  return loops;
}

bool is_product_of_rows(const Elementwise& op, const KernelSpec& spec) {
  const auto is_row = [](const TensorDesc& desc) {
    return desc.dtype == DType::kF32 && desc.rank() > 0 && desc.dims.back() == desc.count() &&
           desc.strides.back() == 1;
  };
  return op.length == 1 && op.code[0].op == ElementOp::kMul && spec.inputs.size() == 2 &&
         op.code[0].operands[0] != op.code[0].operands[1] &&
         std::ranges::all_of(spec.inputs, is_row);
}

// ---- Generated kernels ----

// Appends each step's parameters to the shape, and gives the text that follows elementwise.cl.
std::string generate_chain(const Elementwise& op, const std::vector<DType>& registers, int width,
                           Fields& parameters) {
  const char* output_type = type_of(registers.back());
  std::string functions;
  const auto need_access = [&](const char* type) {
    const std::string line = cat("DEFINE_ACCESS(", type, ")\n");
    if (functions.find(line) == std::string::npos) functions += line;
  };
  need_access(output_type);
  std::string arguments = cat("global ", output_type, "* y");
  const auto load = [&](size_t i) {
    return cat("LOAD(", type_of(registers[i]), ", x", i, ", ", i + 1, ")");
  };
  for (size_t i = 0; i < registers.size() - op.instructions().size(); ++i) {
    need_access(type_of(registers[i]));
    arguments += cat(", global const ", type_of(registers[i]), "* x", i);
  }
  const ChainText chain = write_chain(op, registers, width, load, parameters);
  return cat(functions, chain.functions,
             "BODY void elementwise(const Shape s, const Worker worker, ", arguments,
             ") {\nFOR_EACH(task) {\nconst Block block = find_block(&s.nest, task);\n",
             "FOR_EACH_VECTOR(block) {\n", chain.body, "STORE(", output_type, ", r",
             registers.size() - 1, ");\n}\n}\n}\n");
}

Job generated_job(const Elementwise& op, const Plan& plan, const std::vector<DType>& registers) {
  const KernelSpec& spec = plan.spec();
  const int width = plan.tuning().vector_width;
  Job job{plan.source("elementwise")};
  start_nest(job, plan, merged_loops(spec), spec.inputs.size() + 1, kMaxRank, width);
  Fields parameters = {0};  // an array cannot be empty
  job.source.generated = generate_chain(op, registers, width, parameters);
  job.source.define("VEC", width).define("PARAMETERS", parameters.size());
  job.source.include({"element_ops", "elementwise"});
  job.shape.insert(job.shape.end(), parameters.begin(), parameters.end());
  job.operands = {plan.output()};
  for (size_t i = 0; i < spec.inputs.size(); ++i) job.operands.push_back(plan.input(i));
  return job;
}

// ---- The interpreter ----

// Integers are computed in 64 bits and then cut to their size, which gives the same results.
DType widened(DType dtype) {
  return is_float(dtype) ? dtype : is_signed_integer(dtype) ? DType::kI64 : DType::kU64;
}

int case_code(ElementOp op, DType operand, DType result) {
  if (op == ElementOp::kSelect) return 0;
  return static_cast<int>(operand) << 12 | static_cast<int>(op) << 4 | static_cast<int>(result);
}

// Writes `apply`, which has a case for each op and widened dtype. Its switch has two levels, since
// Mesa turns a switch into nested branches, and llvmpipe goes wrong where those are deep.
class InterpreterWriter {
 public:
  std::string write(bool with_f64) {
    const std::initializer_list<DType> all = {DType::kF32,  DType::kF64, DType::kF16,
                                              DType::kBF16, DType::kI64, DType::kU64};
    for (const DType operand : all) {
      if (operand == DType::kF64 && !with_f64) continue;
      for (int code = 1; is_dtype(code); ++code) {
        const auto result = static_cast<DType>(code);
        if (result != DType::kF64 || with_f64) add_case(ElementOp::kCast, operand, result);
      }
      if (!is_half(operand)) add_arithmetic(operand);
    }
    std::string switches;
    for (const auto& [group, cases] : cases_) {
      switches += cat("case ", group, ": switch (code) {\n", cases, "}\nbreak;\n");
    }
    return cat(
        functions_,
        "INLINE ulong apply(int code, ulong a, ulong b, ulong c, float alpha, float beta) {\n"
        "switch (code >> 8) {\n",
        switches, "}\nreturn a != 0 ? b : c;\n}\n");
  }

 private:
  void add_arithmetic(DType operand) {
    for (int code = 1; code <= UINT8_MAX; ++code) {
      const auto op = static_cast<ElementOp>(code);
      const ElementOpInfo info = info_of(op);
      if (op == ElementOp::kCast || op == ElementOp::kSelect) continue;
      if (info.arity == 0 || !contains(info.dtypes, operand)) continue;
      add_case(op, operand, info.gives_bool ? DType::kBool : operand);
    }
  }

  void add_case(ElementOp op, DType operand, DType result) {
    const int code = case_code(op, operand, result);
    const std::string name = cat("step_", code);
    const std::string read = cat("as_", type_of(operand), "((", type_of(bits_of(operand)), ")");
    functions_ += define_step(name, op, operand, result, 1);
    cases_[code >> 8] +=
        cat("case ", code, ": return as_", type_of(bits_of(result)), "(", name, "(", read, "a), ",
            info_of(op).arity > 1 ? read + "b), " : "", "alpha, beta));\n");
  }

  std::string functions_;
  std::map<int, std::string> cases_;
};

std::string_view interpreter_cases(bool with_f64) {
  static const std::string kTexts[] = {InterpreterWriter().write(false),
                                       InterpreterWriter().write(true)};
  return kTexts[with_f64 ? 1 : 0];
}

void append_format(std::vector<int64_t>& table, DType dtype) {
  table.insert(table.end(), {size_of(dtype), is_signed_integer(dtype), dtype == DType::kBool});
}

Job interpreted_job(const Elementwise& op, Plan& plan, const std::vector<DType>& registers) {
  const KernelSpec& spec = plan.spec();
  const std::vector<Loop> loops = merged_loops(spec);
  std::vector<int64_t> table;
  for (const Loop& loop : loops) table.push_back(loop.count);
  for (size_t i = 0; i < spec.inputs.size(); ++i) {
    append_format(table, registers[i]);
    for (const Loop& loop : loops) table.push_back(loop.strides[i + 1]);
  }
  for (const Instruction& step : op.instructions()) {
    const bool keeps_dtype = step.op == ElementOp::kCast || info_of(step.op).gives_bool;
    table.push_back(case_code(step.op, widened(operand_dtype(step, registers)),
                              keeps_dtype ? step.dtype : widened(step.dtype)));
    for (int i = 0; i < 3; ++i) table.push_back(step.operands[i < info_of(step.op).arity ? i : 0]);
    table.insert(table.end(), {Field(step.alpha).value, Field(step.beta).value});
    append_format(table, step.dtype);
  }

  Job job{plan.source("interpret"),
          spec.outputs[0].count(),
          {loops.size(), spec.inputs.size(), op.length},
          {plan.table(table.data(), table.size() * sizeof(int64_t)), plan.output()}};
  job.source.define("REGISTERS", Elementwise::kMaxInputs + Elementwise::kMaxInstructions);
  job.source.include({"element_ops"});
  job.source.parts.push_back(interpreter_cases(std::ranges::count(registers, DType::kF64) > 0));
  job.source.include({"interpreter"});
  for (size_t i = 0; i < Elementwise::kMaxInputs; ++i) {
    job.operands.push_back(i < spec.inputs.size() ? plan.input(i) : Operand());
  }
  return job;
}

}  // namespace

std::vector<Job> jobs_for(const Elementwise& op, Plan& plan) {
  std::vector<DType> inputs;
  for (const TensorDesc& input : plan.spec().inputs) inputs.push_back(input.dtype);
  const std::vector<DType> registers = register_dtypes(op, std::move(inputs));
  if (is_product_of_rows(op, plan.spec())) plan.gives_row({plan.spec().outputs[0].count()});
  const bool is_small =
      plan.spec().outputs[0].count() <= plan.tuning().interpreted_work / op.length;
  if (is_small && plan.device().has_i64) return {interpreted_job(op, plan, registers)};
  return {generated_job(op, plan, registers)};
}

}  // namespace weft::opencl
