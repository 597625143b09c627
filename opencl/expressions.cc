#include "opencl/expressions.h"

#include "opencl/source.h"

namespace weft::opencl {
namespace {

struct Expression {
  const char* for_floats = nullptr;
  const char* for_integers = nullptr;  // if it differs
};

Expression expression_of(ElementOp op) {
  switch (op) {
#define WEFT_OP(id, value, name, arity, dtypes, clauses) \
  case ElementOp::k##id: clauses break;
#define OPENCL(...) return {__VA_ARGS__};
#include "src/ir/elementwise_ops.inc"
    default: break;
  }
  return {};
}

// Writes the body of a step, in which `a` is the first operand.
class StepWriter {
 public:
  explicit StepWriter(int width) : lanes_(width > 1 ? cat(width) : "") {}

  std::string body(ElementOp op, DType operand, DType result) const {
    if (op == ElementOp::kCast) return cast(operand, result);
    if (op == ElementOp::kSelect) {
      return cat("return convert_", type(bits_of(result)), "(a) != (", type_of(bits_of(result)),
                 ")0 ? b : c;");
    }
    const Expression both = expression_of(op);
    if (both.for_floats == nullptr)
      fail(Code::kInternal, "opencl: ", info_of(op).name, " has no expression");
    const bool differs = !is_float(operand) && both.for_integers != nullptr;
    const std::string_view text = differs ? both.for_integers : both.for_floats;
    const size_t last = text.rfind(';') + 1;
    return cat(text.substr(0, last), give(text.substr(last), result));
  }

 private:
  std::string type(DType dtype) const { return type_of(dtype) + lanes_; }

  // A true comparison is 1 in a scalar and -1 in a vector; a bool is the lowest bit of either.
  std::string give(std::string_view value, DType result) const {
    if (result != DType::kBool) return cat("return ", value, ";");
    return cat("return convert_uchar", lanes_, "(", value, ") & (uchar)1;");
  }

  std::string cast(DType from, DType to) const {
    if (from == to) return "return a;";
    const DType wide = is_half(from) ? DType::kF32 : from;
    std::string value = "a";
    if (from == DType::kF16) value = cat("vload_half", lanes_, "(0, (const half*)&a)");
    if (from == DType::kBF16)
      value = cat("as_float", lanes_, "(convert_uint", lanes_, "(a) << 16)");
    const std::string start = cat("const ", type(wide), " x = ", value, ";\n");
    if (to == DType::kBool) return start + give(cat("x != (", type_of(wide), ")0"), to);
    if (is_half(to)) return start + to_float_for_half(wide) + float_to_half(to);
    if (!is_float(wide) || is_float(to)) return cat(start, "return convert_", type(to), "(x);");
    return cat(start, "return convert_", type(to), "_sat(isnan(x) ? (", type(wide), ")(0) : x);");
  }

  // Makes the float `f` of `x`. An inexact one is cut towards zero and made odd, so that rounding
  // it again to 16 bits gives what rounding `x` once would.
  std::string to_float_for_half(DType dtype) const {
    const std::string start = cat("float", lanes_, " f = convert_float", lanes_, "(x);\n");
    if (dtype == DType::kF32 || size_of(dtype) < 4) return start;
    const char* magnitude = is_float(dtype) ? "fabs" : "abs";
    return cat(start, "const ", type(dtype), " back = convert_", type(dtype),
               is_float(dtype) ? "" : "_sat", "(f);\nconst int", lanes_, " grew = convert_int",
               lanes_, "(", magnitude, "(back) > ", magnitude, "(x)) & 1;\nf = as_float", lanes_,
               "((as_int", lanes_, "(f) - grew) | (convert_int", lanes_, "(back != x) & 1));\n");
  }

  std::string float_to_half(DType dtype) const {
    if (dtype == DType::kF16) {
      return cat("ushort", lanes_, " bits;\nvstore_half", lanes_,
                 "_rte(f, 0, (half*)&bits);\nreturn bits;");
    }
    return cat("const uint", lanes_, " bits = as_uint", lanes_, "(f);\nreturn convert_ushort",
               lanes_,
               "((isnan(f) ? bits | 0x400000u : bits + 0x7fffu + (bits >> 16 & 1u)) >> 16);");
  }

  std::string lanes_;
};

}  // namespace

std::string vector_type(DType dtype, int width) {
  return width > 1 ? cat(type_of(dtype), width) : type_of(dtype);
}

std::string define_step(const std::string& name, ElementOp op, DType operand, DType result,
                        int width) {
  const int arity = info_of(op).arity;
  const std::string type = vector_type(operand, width);
  const std::string first = op == ElementOp::kSelect ? vector_type(DType::kBool, width) : type;
  return cat("#define OP_T ", type, "\n#define OP_U ", vector_type(bits_of(operand), width),
             "\n#define OP_LANE ", type_of(operand), "\nINLINE ", vector_type(result, width), " ",
             name, "(", first, " a, ", arity > 1 ? "OP_T b, " : "", arity > 2 ? "OP_T c, " : "",
             "float alpha, float beta) {\n", StepWriter(width).body(op, operand, result),
             "\n}\n#undef OP_T\n#undef OP_U\n#undef OP_LANE\n");
}

std::vector<DType> register_dtypes(const Elementwise& op, std::vector<DType> inputs) {
  for (const Instruction& step : op.instructions()) inputs.push_back(step.dtype);
  return inputs;
}

DType operand_dtype(const Instruction& step, const std::vector<DType>& registers) {
  return registers[step.operands[info_of(step.op).arity - 1]];
}

ChainText write_chain(const Elementwise& op, const std::vector<DType>& registers, int width,
                      FunctionRef<std::string(size_t input)> load, Fields& parameters) {
  ChainText text;
  size_t next = 0;
  const auto assign = [&](const std::string& value) {
    text.body +=
        cat("const ", vector_type(registers[next], width), " r", next, " = ", value, ";\n");
    ++next;
  };
  while (next < registers.size() - op.instructions().size()) {
    assign(registers[next] == DType::kBool ? cat("min(", load(next), ", (uchar)1)") : load(next));
  }
  for (const Instruction& step : op.instructions()) {
    const std::string name = cat("step_", next, "_", width);
    text.functions += define_step(name, step.op, operand_dtype(step, registers), step.dtype, width);
    std::string call = name + "(";
    for (int i = 0; i < info_of(step.op).arity; ++i) call += cat("r", step.operands[i], ", ");
    if (attributes_of(step.op)[0].name != nullptr) {
      call += cat("PARAMETER(", parameters.size(), "), PARAMETER(", parameters.size() + 1, "))");
      append(parameters, {step.alpha, step.beta});
    } else {
      call += "0, 0)";
    }
    assign(call);
  }
  return text;
}

}  // namespace weft::opencl
