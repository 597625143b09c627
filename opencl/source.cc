#include "opencl/source.h"

#include "opencl/expressions.h"

namespace weft::opencl {
namespace {

const char* lowest_of(DType dtype) {
  if (is_float(dtype)) return "-INFINITY";
  if (dtype == DType::kI8) return "(T)CHAR_MIN";
  if (dtype == DType::kU8) return "(T)0";
  return dtype == DType::kI32 ? "INT_MIN" : dtype == DType::kI64 ? "LONG_MIN" : "0";
}

const char* highest_of(DType dtype) {
  if (is_float(dtype)) return "INFINITY";
  return dtype == DType::kI32 ? "INT_MAX" : dtype == DType::kI64 ? "LONG_MAX" : "(T)-1";
}

std::string address_of(size_t buffer) { return cat("b", buffer, " + offsets.bytes[", buffer, "]"); }

std::string one_job(const Source& source, const EntryPoint& entry) {
  std::string text =
      cat("  const Shape shape = job.shape;\n  const Worker worker = share_of(job.tasks, ",
          source.is_cooperative ? "get_group_id(0), get_num_groups(0)"
                                : "get_global_id(0), get_global_size(0)",
          ");\n");
  for (size_t i = 0; i < entry.operands - (source.ends_in_image ? 1 : 0); ++i) {
    text += cat("  operands[", i, "] = ", address_of(i), ";\n");
  }
  return text;
}

// Every choice here is the same for a whole work-group.
std::string many_jobs(const Source& source, const EntryPoint& entry, const DeviceFacts& device) {
  std::string text = R"(
  global const Index* starts = table + 1;
  Index job = 0;
  for (Index end = table[0]; end - job > 1;) {
    const Index middle = (job + end) / 2;
    if (starts[middle] <= (Index)get_group_id(0)) job = middle; else end = middle;
  }
  global const Index* record = starts + table[0] + 1 + job * (1 + 2 * OPERAND_COUNT + FIELD_COUNT);
  const Shape shape = *(global const Shape*)(record + 1 + 2 * OPERAND_COUNT);
)";
  text +=
      cat("  const Worker worker = share_of(record[0], ",
          source.is_cooperative
              ? "get_group_id(0) - starts[job], starts[job + 1] - starts[job]"
              : "get_global_id(0) - starts[job] * GROUP, (starts[job + 1] - starts[job]) * GROUP",
          ");\n");
  // An array builds quicker, but on a GPU each work-item would have to write it to memory.
  std::string choice = device.is_cpu ? "bases[slot]" : "0";
  if (device.is_cpu) text += cat("  global uchar* bases[", entry.slots, "];\n");
  for (size_t slot = 0; slot < entry.slots; ++slot) {
    if (device.is_cpu) {
      text += cat("  bases[", slot, "] = ", address_of(slot), ";\n");
    } else {
      choice = cat("slot == ", slot, " ? ", address_of(slot), " : ", choice);
    }
  }
  return cat(text, "  UNROLL for (int i = 0; i < OPERAND_COUNT; ++i) {\n",
             "    const Index slot = record[1 + 2 * i];\n    operands[i] = (", choice,
             ") + record[2 + 2 * i];\n  }\n");
}

std::string entry_point(const Source& source, const EntryPoint& entry, const DeviceFacts& device) {
  const size_t buffers = entry.slots > 0 ? entry.slots : entry.operands;
  std::string text = cat(
      "#define OPERAND_COUNT ", entry.operands, "\n#define FIELD_COUNT ", entry.fields,
      "\ntypedef char host_agrees_on_shape[sizeof(Shape) == FIELD_COUNT * sizeof(Index) ? 1 : -1];",
      "\ntypedef struct { Index tasks; Shape shape; } Job;\ntypedef struct { ",
      device.has_i64 ? "ulong" : "uint", " bytes[", buffers, "]; } Offsets;\n",
      "kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void ", kernel_name(source), "(",
      entry.slots > 0 ? "global const Index* table" : "const Job job", ", const Offsets offsets");
  const size_t image = source.ends_in_image ? buffers - 1 : SIZE_MAX;
  for (size_t i = 0; i < buffers; ++i) {
    text += cat(i == image ? ", read_only image1d_buffer_t b" : ", global uchar* b", i);
  }
  text += R"() {
#ifdef SHARED
  LOCAL SHARED;
#define AND_SHARED , shared
#else
#define AND_SHARED
#endif
  global void* operands[OPERAND_COUNT];
)";
  text += entry.slots > 0 ? many_jobs(source, entry, device) : one_job(source, entry);
  text += cat("  ", source.function, "(shape, worker");
  for (size_t i = 0; i < entry.operands; ++i) {
    text += i == image ? cat(", b", i) : cat(", operands[", i, "]");
  }
  return text + " AND_SHARED);\n}\n";
}

}  // namespace

const char* type_of(DType dtype) {
  static constexpr const char* kNames[] = {"",     "float", "double", "ushort", "ushort",
                                           "char", "uchar", "short",  "ushort", "int",
                                           "uint", "long",  "ulong",  "uchar"};
  return kNames[static_cast<size_t>(dtype)];
}

DType bits_of(DType dtype) {
  const int64_t size = size_of(dtype);
  return size == 1 ? DType::kU8 : size == 2 ? DType::kU16 : size == 4 ? DType::kU32 : DType::kU64;
}

Source& Source::include(std::initializer_list<const char*> files) {
  for (const char* file : files) parts.push_back(kernel_file(file));
  return *this;
}

Source& Source::use_vectors(DType dtype, int width) {
  vector_width = width;
  define("T", type_of(dtype)).define("VEC", width).define("IS_FLOAT", is_float(dtype));
  define("SIGNED", type_of(bits_of(dtype)) + 1);  // without its "u"
  define("LOWEST", lowest_of(dtype)).define("HIGHEST", highest_of(dtype));
  return include({"vectors"});
}

Source& Source::store_as(const char* operand, DType dtype) {
  return dtype == DType::kF16 ? define(operand, "half") : *this;
}

Hash Source::key() const {
  Hash hash;
  hash.add(function).add(definitions).add(generated).add(group).add(is_cooperative);
  hash.add(static_cast<uint64_t>(activation));
  for (const std::string_view part : parts) hash.add(reinterpret_cast<uintptr_t>(part.data()));
  return hash;
}

std::string kernel_name(const Source& source) { return cat("weft_", source.function); }

Hash program_key(const Source& source, const EntryPoint& entry) {
  return source.key().add(entry.slots).add(entry.is_wide).add(entry.is_contiguous);
}

std::string program_text(const Source& source, const EntryPoint& entry, const DeviceFacts& device) {
  Source settings;
  settings.define("INDEX", entry.is_wide ? "long" : "int").define("GROUP", source.group);
  settings.define("CONTIGUOUS", entry.is_contiguous).define("HAS_FMA", device.has_fma);
  settings.define("OUT_OF_LINE", device.is_cpu && (source.group == 1 || !source.is_cooperative));
  settings.define("HAS_F64", device.has_f64).define("HAS_I64", device.has_i64);
  const bool activates = source.activation != ElementOp::kNone;
  settings.define("ANY_ACTIVATION", activates);
  std::string text = cat(settings.definitions, source.definitions, kernel_file("common"));
  for (const std::string_view part : source.parts) text += part;
  if (activates) {
    text += kernel_file("element_ops");
    text +=
        define_step("activate", source.activation, DType::kF32, DType::kF32, source.vector_width);
  }
  return text + source.generated + entry_point(source, entry, device);
}

}  // namespace weft::opencl
