#include "opencl/programs.h"

#include <algorithm>

#include "src/core/error.h"
#include "src/os/system.h"

namespace weft::opencl {
namespace {

constexpr const char* kExtension = "program";

// Keeps the lines apart, and anything else in the driver's words harmless.
std::string printable_lines(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const size_t end = std::min(text.find('\n'), text.size());
    result += "\n" + printable(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return result;
}

// A program has a binary for each device of its context, and a host's context may have several.
std::string binary_of(cl_program program, cl_device_id device) {
  const char* call = "clGetProgramInfo";
  const size_t count = query<cl_uint>(call, clGetProgramInfo, program, CL_PROGRAM_NUM_DEVICES);
  const auto fill = [&]<class Item>(cl_program_info what, std::vector<Item>& items) {
    check(clGetProgramInfo(program, what, count * sizeof(Item[1]), items.data(), nullptr), call);
  };
  std::vector<cl_device_id> devices(count);
  std::vector<size_t> sizes(count);
  fill(CL_PROGRAM_DEVICES, devices);
  fill(CL_PROGRAM_BINARY_SIZES, sizes);
  const auto index = static_cast<size_t>(std::ranges::find(devices, device) - devices.begin());
  if (index == count || sizes[index] == 0) fail(Code::kDevice, "the driver gives no binary");

  std::string binary(sizes[index], '\0');
  std::vector<char*> targets(count);
  targets[index] = binary.data();
  fill(CL_PROGRAM_BINARIES, targets);
  return binary;
}

}  // namespace

Programs::Programs(const DeviceFacts& device, cl_context context, const CacheFolder& folder,
                   Log log)
    : device_(device), context_(context), folder_(folder), log_(std::move(log)) {}

Program& Programs::find_or_build(const Hash& key, const std::string& kernel_name, bool is_extended,
                                 FunctionRef<std::string()> make_text) {
  require_unforked();
  std::unique_lock table_lock(mutex_);
  Program& program = programs_[key];
  table_lock.unlock();

  const std::lock_guard lock(program.mutex);
  if (program.max_group > 0) return program;
  program.name = kernel_name;
  load(program,
       cat("-cl-std=", is_extended ? device_.extended_standard : "CL1.2", " -w",
           device_.has_exact_division ? " -cl-fp32-correctly-rounded-divide-sqrt" : ""),
       make_text());
  return program;
}

void Programs::load(Program& program, const std::string& options, const std::string& text) const {
  const Hash key = Hash().add(device_.identity).add(options).add(text);
  const std::optional<std::string> binary = folder_.read(key, kExtension);
  program.kernel.reset();
  if (!binary || !load_binary(program, options, *binary)) {
    const int64_t start_ns = now_ns();
    build_source(program, options, text);
    if (folder_.is_set()) keep_binary(program.program.get(), key);
    log_(cat("opencl: built ", program.name, " in ", (now_ns() - start_ns) / 1000000, " ms"));
  }
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): both ways have made it
  cl_kernel kernel = program.kernel->handle();
  const auto limit = query<size_t>("clGetKernelWorkGroupInfo", clGetKernelWorkGroupInfo, kernel,
                                   device_.id, CL_KERNEL_WORK_GROUP_SIZE);
  program.max_group = static_cast<int>(std::clamp<size_t>(limit, 1, device_.max_group));
}

bool Programs::load_binary(Program& program, const std::string& options,
                           const std::string& binary) const {
  const size_t size = binary.size();
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  cl_int status = CL_SUCCESS;
  program.program.reset(
      clCreateProgramWithBinary(context_, 1, &device_.id, &size, &bytes, nullptr, &status));
  if (status != CL_SUCCESS) return false;
  status = clBuildProgram(program.program.get(), 1, &device_.id, options.c_str(), nullptr, nullptr);
  if (status != CL_SUCCESS) return false;
  try {
    program.kernel.emplace(program.program.get(), program.name);
  } catch (const Error&) {
    return false;
  }
  return true;
}

void Programs::build_source(Program& program, const std::string& options,
                            const std::string& text) const {
  const char* characters = text.c_str();
  cl_int status = CL_SUCCESS;
  ProgramHandle built(clCreateProgramWithSource(context_, 1, &characters, nullptr, &status));
  check(status, "clCreateProgramWithSource");
  status = clBuildProgram(built.get(), 1, &device_.id, options.c_str(), nullptr, nullptr);
  if (status == CL_BUILD_PROGRAM_FAILURE) {
    const std::string log = query_text("clGetProgramBuildInfo", clGetProgramBuildInfo, built.get(),
                                       device_.id, CL_PROGRAM_BUILD_LOG);
    fail(Code::kDevice, "opencl: ", program.name, " does not build on ", Quoted{device_.name}, ":",
         printable_lines(log));
  }
  check(status, "clBuildProgram");
  program.kernel.emplace(built.get(), program.name);
  program.program = std::move(built);
}

// A cache that cannot be written costs time, but is no reason to fail.
void Programs::keep_binary(cl_program program, const Hash& key) const {
  try {
    folder_.write(key, kExtension, binary_of(program, device_.id));
  } catch (const Error& error) {
    log_(cat("opencl: a program stays out of the cache: ", error.what()));
  }
}

}  // namespace weft::opencl
