// Tensors.
#include <algorithm>

#include "capi/guard.h"
#include "src/onnx/import/import.h"
#include "src/os/fork_safe.h"
#include "src/runtime/literal.h"
#include "src/runtime/tensor_text.h"

using namespace weft;
using namespace weft::capi;

namespace {

// Guards every tensor's list of mappings, which only device tensors use.
Mutex mappings_mutex;

weft_tensor* make_writable(const ContextPtr& context, Tensor tensor) {
  tensor.buffer->mark_mutable();
  return make_handle<weft_tensor>(context, std::move(tensor), true).release();
}

}  // namespace

size_t weft_dtype_size(weft_dtype dtype) {
  return is_dtype(dtype) ? static_cast<size_t>(size_of(static_cast<DType>(dtype))) : 0;
}

const char* weft_dtype_name(weft_dtype dtype) {
  return is_dtype(dtype) ? name_of(static_cast<DType>(dtype)) : nullptr;
}

weft_error* weft_tensor_create(weft_context* context, weft_dtype dtype, const int64_t* shape,
                               size_t rank, const void* data, size_t bytes, weft_tensor** tensor) {
  return weft_tensor_create_with_layout(context, dtype, shape, rank, nullptr, data, bytes, tensor);
}

weft_error* weft_tensor_create_with_layout(weft_context* context, weft_dtype dtype,
                                           const int64_t* shape, size_t rank,
                                           const int32_t* minor_to_major, const void* data,
                                           size_t bytes, weft_tensor** tensor) {
  return guard([&] {
    const char* op = "tensor_create";
    weft_tensor*& result = output(op, "tensor", tensor);
    const ContextPtr& owner = require(op, "context", context).context;
    const TensorDesc desc = to_desc(op, dtype, shape, rank, minor_to_major);
    result = make_writable(owner, make_tensor(op, owner->engine(), desc, data, bytes));
  });
}

void weft_wrap_options_init(weft_wrap_options* options, size_t struct_size) {
  init_options(options, struct_size, {});
}

weft_error* weft_tensor_wrap(weft_context* context, weft_dtype dtype, const int64_t* shape,
                             size_t rank, void* data, size_t bytes,
                             const weft_wrap_options* options, weft_tensor** tensor) {
  return guard([&] {
    const char* op = "tensor_wrap";
    weft_tensor*& result = output(op, "tensor", tensor);
    const ContextPtr& owner = require(op, "context", context).context;
    const weft_wrap_options given = read_options(op, options, weft_wrap_options_init);
    const Dims dims = to_dims(op, "shape", shape, rank);
    const Dims strides =
        to_dims(op, "byte_strides", given.byte_strides, given.byte_strides ? rank : 0);
    const TensorDesc desc = describe_memory(op, to_dtype(op, dtype), dims, strides, data, bytes);
    if (given.read_only == 0 && may_alias_itself(desc)) {
      invalid(op, ": byte_strides ", strides, " make elements of ", dims,
              " share memory, so the tensor must be read_only");
    }
    const auto buffer = std::make_shared<BorrowedBuffer>(data, static_cast<int64_t>(bytes));
    result =
        make_handle<weft_tensor>(owner, Tensor{desc, buffer, 0}, given.read_only == 0).release();
    buffer->call_when_done(given.release, given.release_data);
  });
}

weft_error* weft_tensor_parse_onnx(weft_context* context, const void* data, size_t bytes,
                                   weft_tensor** tensor, weft_string** name) {
  return guard([&] {
    const char* op = "tensor_parse_onnx";
    if (name != nullptr) *name = nullptr;
    weft_tensor*& result = output(op, "tensor", tensor);
    const ContextPtr& owner = require(op, "context", context).context;
    const auto proto = require_array(op, "data", static_cast<const std::byte*>(data), bytes);
    onnx::NamedTensor parsed = onnx::parse_tensor(proto, *owner->allocator());
    Owned<weft_string> text = make_handle<weft_string>(std::move(parsed.name));
    result = make_writable(owner, to_device(owner->engine(), parsed.tensor));
    if (name != nullptr) *name = text.release();
  });
}

weft_tensor* weft_tensor_retain(weft_tensor* tensor) { return retain(tensor); }
void weft_tensor_release(weft_tensor* tensor) { release(tensor); }

weft_dtype weft_tensor_dtype(const weft_tensor* tensor) {
  return tensor ? static_cast<weft_dtype>(tensor->value.dtype()) : 0;
}

size_t weft_tensor_rank(const weft_tensor* tensor) {
  return tensor ? static_cast<size_t>(tensor->value.rank()) : 0;
}

const int64_t* weft_tensor_shape(const weft_tensor* tensor) {
  return tensor ? tensor->value.tensor.dims().begin() : nullptr;
}

int64_t weft_tensor_element_count(const weft_tensor* tensor) {
  return tensor ? tensor->value.tensor.count() : 0;
}

size_t weft_tensor_byte_size(const weft_tensor* tensor) {
  return tensor ? static_cast<size_t>(tensor->value.type().bytes()) : 0;
}

int weft_tensor_is_symbolic(const weft_tensor* tensor) {
  return tensor != nullptr && tensor->recording_id != 0 ? 1 : 0;
}

int weft_tensor_is_writable(const weft_tensor* tensor) {
  return tensor != nullptr && tensor->is_writable ? 1 : 0;
}

weft_error* weft_tensor_layout(const weft_tensor* tensor, int32_t* minor_to_major, size_t rank) {
  return guard([&] {
    const char* op = "tensor_layout";
    const TensorDesc& desc = data_of(op, "tensor", tensor).desc;
    if (rank != static_cast<size_t>(desc.rank())) {
      invalid(op, ": there is room for ", rank, " axes, but ", desc, " has rank ", desc.rank());
    }
    std::ranges::transform(minor_to_major_of(desc),
                           require_array(op, "minor_to_major", minor_to_major, rank).begin(),
                           [](int64_t axis) { return static_cast<int32_t>(axis); });
  });
}

weft_error* weft_tensor_read(const weft_tensor* tensor, void* data, size_t bytes) {
  return guard([&] {
    const Tensor& source = data_of("tensor_read", "tensor", tensor);
    read_tensor("tensor_read", tensor->engine(), source, data, bytes);
  });
}

weft_error* weft_tensor_write(weft_tensor* tensor, const void* data, size_t bytes) {
  return guard([&] {
    const Tensor& target = writable_data_of("tensor_write", "tensor", tensor);
    write_tensor("tensor_write", tensor->engine(), target, data, bytes);
  });
}

weft_error* weft_tensor_get(const weft_tensor* tensor, const int64_t* index, size_t rank,
                            weft_dtype dtype, void* value) {
  return guard([&] {
    const char* op = "tensor_get";
    const Tensor& source = data_of(op, "tensor", tensor);
    const Tensor element =
        element_at(op, source, to_dims(op, "index", index, rank), to_dtype(op, dtype));
    read_tensor(op, tensor->engine(), element, value, weft_dtype_size(dtype));
  });
}

weft_error* weft_tensor_set(weft_tensor* tensor, const int64_t* index, size_t rank,
                            weft_dtype dtype, const void* value) {
  return guard([&] {
    const char* op = "tensor_set";
    const Tensor& target = writable_data_of(op, "tensor", tensor);
    const Tensor element =
        element_at(op, target, to_dims(op, "index", index, rank), to_dtype(op, dtype));
    write_tensor(op, tensor->engine(), element, value, weft_dtype_size(dtype));
  });
}

weft_error* weft_tensor_visit(const weft_tensor* tensor, weft_visit_fn visit, void* user_data) {
  return guard([&] {
    const char* op = "tensor_visit";
    const Tensor& source = data_of(op, "tensor", tensor);
    require(op, "visit", visit);
    const Tensor host = to_host(tensor->engine(), source);
    Dims index = Dims::filled(host.rank(), 0);
    for (bool more = host.count() > 0; more; more = next_index(index, host.dims())) {
      const std::byte* element = host.data() + host.desc.offset_of(index) * size_of(host.dtype());
      if (visit(user_data, index.begin(), static_cast<size_t>(index.size()), element) != 0) return;
    }
  });
}

weft_error* weft_tensor_map(weft_tensor* tensor, weft_access access, void** data,
                            int64_t* byte_strides) {
  return guard([&] {
    const char* op = "tensor_map";
    void*& address = output(op, "data", data);
    const bool writes = to_enum<weft_access>(op, "access", access, WEFT_ACCESS_READ,
                                             WEFT_ACCESS_READ_WRITE) == WEFT_ACCESS_READ_WRITE;
    const Tensor& source =
        writes ? writable_data_of(op, "tensor", tensor) : data_of(op, "tensor", tensor);
    const Tensor host = to_host(tensor->engine(), source);
    if (!source.buffer->on_host()) {
      const std::lock_guard lock(mappings_mutex);
      tensor->mappings.push_back({host, writes});
    }
    for (int axis = 0; byte_strides != nullptr && axis < host.rank(); ++axis) {
      byte_strides[axis] = host.desc.strides[axis] * size_of(host.dtype());
    }
    address = host.data();
  });
}

weft_error* weft_tensor_unmap(weft_tensor* tensor, void* data) {
  return guard([&] {
    const char* op = "tensor_unmap";
    const Tensor& target = data_of(op, "tensor", tensor);
    if (target.buffer->on_host() && data == target.data()) return;
    std::unique_lock lock(mappings_mutex);
    const auto found = std::ranges::find(
        tensor->mappings, data, [](const auto& mapping) -> void* { return mapping.host.data(); });
    if (found == tensor->mappings.end()) invalid(op, ": data is no mapped address of this tensor");
    const weft_tensor::Mapping mapping = std::move(*found);
    tensor->mappings.erase(found);
    lock.unlock();
    if (mapping.writes_back) copy_bytes(tensor->engine(), mapping.host, target);
  });
}

weft_error* weft_tensor_equal(const weft_tensor* a, const weft_tensor* b, int* equal) {
  return guard([&] {
    const char* op = "tensor_equal";
    const Tensor& first = data_of(op, "a", a);
    const Tensor& second = data_of(op, "b", b);
    // Each comes through its own context, so tensors of different devices compare too.
    require(op, "equal", equal) =
        tensors_equal(a->engine(), first, to_host(b->engine(), second)) ? 1 : 0;
  });
}

weft_error* weft_tensor_hash(const weft_tensor* tensor, uint64_t* hash) {
  return guard([&] {
    const Tensor& source = data_of("tensor_hash", "tensor", tensor);
    require("tensor_hash", "hash", hash) = hash_tensor(tensor->engine(), source);
  });
}

weft_error* weft_tensor_format(const weft_tensor* tensor, uint32_t flags, weft_string** text) {
  return guard([&] {
    const char* op = "tensor_format";
    weft_string*& result = output(op, "text", text);
    require_part("text");
    const Tensor& source = data_of(op, "tensor", tensor);
    if (flags > WEFT_FORMAT_LAYOUT) invalid(op, ": flags has the unknown value ", flags);
    const int64_t max_bytes = tensor->context->allocator()->limit_bytes();
    result =
        make_handle<weft_string>(format_tensor(tensor->engine(), source, flags != 0, max_bytes))
            .release();
  });
}
