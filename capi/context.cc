// Devices and contexts.
#include "capi/context.h"

#include <algorithm>

#include "capi/guard.h"
#include "src/runtime/devices.h"

using namespace weft;
using namespace weft::capi;

namespace {

// The target is zeroed already; a longer text is cut.
template <size_t kSize>
void copy_text(const std::string& text, char (&target)[kSize]) {
  text.copy(target, kSize - 1);
}

ContextOptions convert(const char* op, const weft_context_options& given) {
  ContextOptions options;
  if (given.device != nullptr) options.device = given.device;
  if (given.cache_folder != nullptr) options.cache_folder = given.cache_folder;
  options.threads = given.threads;
  options.memory_limit_bytes =
      static_cast<int64_t>(std::min<uint64_t>(given.memory_limit_bytes, INT64_MAX));
  options.max_simd =
      to_enum<cpu::Simd>(op, "max_simd", given.max_simd, WEFT_SIMD_BEST, WEFT_SIMD_NEON);
  options.parallel_for = {given.parallel_for, given.parallel_for_data};
  options.allocator = {given.allocate, given.free, given.allocator_data};
  options.log = {given.log, given.log_data};
  options.release = given.release;
  options.release_data = given.release_data;
  return options;
}

}  // namespace

ContextOptions capi::read_context_options(const char* op, const weft_context_options* options) {
  return convert(op, read_options(op, options, weft_context_options_init));
}

weft_context* capi::create_context(const ContextOptions& options) {
  Owned<weft_context> handle = make_handle<weft_context>(std::make_shared<Context>(options));
  handle->context->call_when_done(options.release, options.release_data);
  return handle.release();
}

uint32_t weft_features(void) {
  return (WEFT_HAS_OPENCL ? WEFT_FEATURE_OPENCL : 0) | (WEFT_HAS_ONNX ? WEFT_FEATURE_ONNX : 0) |
         (WEFT_HAS_TRAINING ? WEFT_FEATURE_TRAINING : 0);
}

const char* weft_simd_name(weft_simd simd) {
  const bool known = simd >= WEFT_SIMD_BEST && simd <= WEFT_SIMD_NEON;
  return known ? name_of(static_cast<cpu::Simd>(simd)) : nullptr;
}

weft_error* weft_device_count(size_t* count) {
  return guard([&] { require("device_count", "count", count) = list_devices().size(); });
}

weft_error* weft_device_get_info(size_t index, weft_device_info* info) {
  return guard([&] {
    const char* op = "device_get_info";
    const std::vector<DeviceInfo> devices = list_devices();
    if (index >= devices.size()) {
      invalid(op, ": index ", index, " is out of range for ", devices.size(), " devices");
    }
    const DeviceInfo& device = devices[index];
    weft_device_info result{};
    result.compute_units = static_cast<uint32_t>(device.compute_units);
    result.memory_bytes = static_cast<uint64_t>(device.memory_bytes);
    copy_text(device.id, result.id);
    copy_text(device.name, result.name);
    copy_text(device.features, result.features);
    write_info(op, info, result);
  });
}

void weft_context_options_init(weft_context_options* options, size_t struct_size) {
  init_options(options, struct_size, {});
}

weft_error* weft_context_create(const weft_context_options* options, weft_context** context) {
  return guard([&] {
    const char* op = "context_create";
    weft_context*& result = output(op, "context", context);
    result = create_context(read_context_options(op, options));
  });
}

weft_context* weft_context_retain(weft_context* context) { return retain(context); }
void weft_context_release(weft_context* context) { release(context); }

weft_error* weft_context_get_info(const weft_context* context, weft_context_info* info) {
  return guard([&] {
    const char* op = "context_get_info";
    const Context& target = *require(op, "context", context).context;
    weft_context_info result{};
    result.threads = target.machine().pool.threads();
    result.simd = static_cast<weft_simd>(target.machine().simd);
    result.bytes_in_use = static_cast<uint64_t>(target.allocator()->bytes_in_use());
    result.peak_bytes = static_cast<uint64_t>(target.allocator()->peak_bytes());
    result.eager_conversions = target.engine().conversions->load(std::memory_order_relaxed);
    copy_text(target.engine().device.id(), result.device);
    write_info(op, info, result);
  });
}

weft_error* weft_context_sync(weft_context* context) {
  return guard(
      [&] { require("context_sync", "context", context).context->engine().queue.finish(); });
}
