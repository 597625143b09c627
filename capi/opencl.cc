// The functions of <weft/opencl.h>.
#include <weft/opencl.h>

#include "capi/context.h"
#include "capi/guard.h"

using namespace weft;
using namespace weft::capi;

#if WEFT_HAS_OPENCL

#include "opencl/tuner.h"
#include "src/runtime/fallback_device.h"

namespace {

opencl::OpenClDevice& device_of(const char* op, const Context& context) {
  Device& device = context.engine().device;
  if (device.is_host()) invalid(op, ": the context's device is the CPU, not an OpenCL device");
  return static_cast<opencl::OpenClDevice&>(static_cast<FallbackDevice&>(device).accelerator());
}

}  // namespace

weft_error* weft_opencl_context_create(cl_command_queue queue, const weft_context_options* options,
                                       weft_context** context) {
  return guard([&] {
    const char* op = "opencl_context_create";
    weft_context*& result = output(op, "context", context);
    if (queue == nullptr) invalid(op, ": queue is NULL");
    ContextOptions chosen = read_context_options(op, options);
    chosen.device = "opencl";
    chosen.opencl_queue = queue;
    result = create_context(chosen);
  });
}

weft_error* weft_opencl_context_queue(const weft_context* context, cl_command_queue* queue) {
  return guard([&] {
    const char* op = "opencl_context_queue";
    cl_command_queue& result = output(op, "queue", queue);
    const Context& target = *require(op, "context", context).context;
    device_of(op, target);
    result = static_cast<opencl::CommandQueue&>(target.engine().queue).handle();
  });
}

weft_error* weft_opencl_tensor_wrap(weft_context* context, weft_dtype dtype, const int64_t* shape,
                                    size_t rank, cl_mem memory, size_t offset_bytes,
                                    weft_tensor** tensor) {
  return guard([&] {
    const char* op = "opencl_tensor_wrap";
    weft_tensor*& result = output(op, "tensor", tensor);
    const ContextPtr& owner = require(op, "context", context).context;
    const TensorDesc desc = to_desc(op, dtype, shape, rank);
    if (memory == nullptr) invalid(op, ": memory is NULL");
    BufferPtr buffer = device_of(op, *owner).memory().adopt(memory);
    const auto available = static_cast<uint64_t>(buffer->bytes());
    if (offset_bytes > available ||
        static_cast<uint64_t>(desc.bytes()) > available - offset_bytes) {
      invalid(op, ": ", desc, " at offset ", offset_bytes, " does not fit a buffer of ", available,
              " bytes");
    }
    const auto offset = static_cast<int64_t>(offset_bytes);
    if (offset % size_of(desc.dtype) != 0) {
      invalid(op, ": offset ", offset, " is not a multiple of the size of ", desc.dtype);
    }
    const auto flags = opencl::query<cl_mem_flags>("clGetMemObjectInfo", opencl::clGetMemObjectInfo,
                                                   memory, CL_MEM_FLAGS);
    const bool is_writable = (flags & CL_MEM_READ_ONLY) == 0;
    result = make_handle<weft_tensor>(owner, Tensor{desc, std::move(buffer), offset}, is_writable)
                 .release();
  });
}

weft_error* weft_opencl_tensor_memory(const weft_tensor* tensor, cl_mem* memory,
                                      size_t* offset_bytes, int64_t* byte_strides) {
  return guard([&] {
    const char* op = "opencl_tensor_memory";
    cl_mem& result = output(op, "memory", memory);
    const Tensor& data = data_of(op, "tensor", tensor);
    device_of(op, *tensor->context);
    if (data.buffer->on_host()) invalid(op, ": the tensor lies in host memory");
    require(op, "offset_bytes", offset_bytes) = static_cast<size_t>(data.offset_bytes);
    for (int axis = 0; byte_strides != nullptr && axis < data.rank(); ++axis) {
      byte_strides[axis] = data.desc.strides[axis] * size_of(data.dtype());
    }
    result = opencl::expose(*data.buffer);
  });
}

weft_error* weft_opencl_tune(weft_context* context, weft_string** report) {
  return guard([&] {
    const char* op = "opencl_tune";
    if (report != nullptr) *report = nullptr;
    std::string text = opencl::tune(device_of(op, *require(op, "context", context).context));
    if (report != nullptr) *report = make_handle<weft_string>(std::move(text)).release();
  });
}

#else

namespace {

template <class Handle>
weft_error* unsupported(const char* op, Handle** result) {
  if (result != nullptr) *result = nullptr;
  return guard(
      [&] { fail(Code::kUnsupported, op, ": this build has no OpenCL (-Dopencl=disabled)"); });
}

}  // namespace

weft_error* weft_opencl_context_create(_cl_command_queue*, const weft_context_options*,
                                       weft_context** context) {
  return unsupported("opencl_context_create", context);
}

weft_error* weft_opencl_context_queue(const weft_context*, _cl_command_queue** queue) {
  return unsupported("opencl_context_queue", queue);
}

weft_error* weft_opencl_tensor_wrap(weft_context*, weft_dtype, const int64_t*, size_t, _cl_mem*,
                                    size_t, weft_tensor** tensor) {
  return unsupported("opencl_tensor_wrap", tensor);
}

weft_error* weft_opencl_tensor_memory(const weft_tensor*, _cl_mem** memory, size_t*, int64_t*) {
  return unsupported("opencl_tensor_memory", memory);
}

weft_error* weft_opencl_tune(weft_context*, weft_string** report) {
  return unsupported("opencl_tune", report);
}

#endif
