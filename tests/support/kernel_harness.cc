#include "tests/support/kernel_harness.h"

#include <cmath>
#include <cstring>

#include "src/core/error.h"
#include "tests/support/guarded_memory.h"

namespace weft::test {
namespace {

class GuardedBuffer final : private weft_test::GuardedMemory, public Buffer {
 public:
  explicit GuardedBuffer(int64_t bytes)
      : GuardedMemory(static_cast<size_t>(bytes)), Buffer(data(), bytes) {}
};

class OfferedConstants final : public ConstantInputs {
 public:
  OfferedConstants(const std::vector<Tensor>& inputs, uint32_t offered)
      : inputs_(inputs), offered_(offered) {}

  bool is_constant(size_t input) const override { return input < 32 && has_axis(offered_, input); }
  BufferPtr packed(size_t input, std::string_view /*format*/,
                   FunctionRef<BufferPtr(const Tensor&)> pack) override {
    packed_ |= axis_bit(input);
    return pack(inputs_[input]);
  }
  bool was_packed(size_t input) const { return input < 32 && has_axis(packed_, input); }

 private:
  const std::vector<Tensor>& inputs_;
  uint32_t offered_;
  uint32_t packed_ = 0;
};

Tensor to_device(Device& device, Queue& queue, const Tensor& host) {
  if (device.is_host()) return host;
  Tensor copy{host.desc, device.allocate(host.buffer->bytes()), host.offset_bytes};
  queue.upload(host.buffer->host(), {copy.buffer.get(), 0}, host.buffer->bytes());
  return copy;
}

std::string first_mismatch(const Tensor& got, const Tensor& want,
                           FunctionRef<bool(const Dims&)> agree) {
  if (got.dtype() != want.dtype() || got.dims() != want.dims()) {
    return cat("got ", got.desc, ", want ", want.desc);
  }
  Dims index = Dims::filled(got.rank(), 0);
  for (int64_t i = 0; i < got.count(); ++i, next_index(index, got.dims())) {
    if (agree(index)) continue;
    return cat("at ", index, " of ", got.desc, ": got ", get(got, index), ", want ",
               get(want, index));
  }
  return "";
}

}  // namespace

uint64_t Random::next() { return Hash().add(state_++).high; }

int64_t Random::integer(int64_t low, int64_t high) {
  return low + static_cast<int64_t>(next() % static_cast<uint64_t>(high - low + 1));
}

double Random::real(double low, double high) {
  return low + (high - low) * static_cast<double>(next() >> 11) * 0x1p-53;
}

Dims Random::permutation(int rank) {
  Dims axes = Dims::iota(rank);
  for (int i = rank - 1; i > 0; --i) std::swap(axes[i], axes[integer(0, i)]);
  return axes;
}

Tensor guarded_tensor(const TensorDesc& desc) {
  if (desc.count() == 0) return {desc, std::make_shared<GuardedBuffer>(0), 0};
  const int64_t elements = desc.max_offset() - desc.min_offset() + 1;
  const int64_t size = size_of(desc.dtype);
  return {desc, std::make_shared<GuardedBuffer>(elements * size), -desc.min_offset() * size};
}

Tensor random_tensor(Random& random, const TensorDesc& desc, double low, double high) {
  Tensor tensor = guarded_tensor(desc);
  Dims index = Dims::filled(desc.rank(), 0);
  for (int64_t i = 0; i < desc.count(); ++i, next_index(index, desc.dims)) {
    const bool is_bool = desc.dtype == DType::kBool;
    set(tensor, index, is_bool ? static_cast<double>(random.coin()) : random.real(low, high));
  }
  return tensor;
}

Tensor tensor_of(DType dtype, const Dims& dims, const std::vector<double>& row_major_values) {
  Tensor tensor = guarded_tensor(TensorDesc::row_major(dtype, dims));
  for (int64_t i = 0; i < tensor.count(); ++i) {
    store_double(dtype, row_major_values.at(i), tensor.data() + i * size_of(dtype));
  }
  return tensor;
}

std::byte* address(const Tensor& tensor, const Dims& index) {
  return tensor.data() + tensor.desc.offset_of(index) * size_of(tensor.dtype());
}

double get(const Tensor& tensor, const Dims& index) {
  return load_as_double(tensor.dtype(), address(tensor, index));
}

void set(const Tensor& tensor, const Dims& index, double value) {
  store_double(tensor.dtype(), value, address(tensor, index));
}

KernelResult run_kernel(Device& device, const Primitive& op, const std::vector<Tensor>& inputs,
                        const std::vector<TensorDesc>& outputs, uint32_t constant_inputs) {
  std::vector<TensorDesc> input_descs;
  for (const Tensor& input : inputs) input_descs.push_back(input.desc);
  OfferedConstants constants(inputs, constant_inputs);
  const KernelPtr kernel =
      device.prepare({op, input_descs, outputs, constant_inputs != 0 ? &constants : nullptr});
  if (!kernel) fail(Code::kUnsupported, "no kernel for ", name_of(op), " on ", device.id());

  KernelResult result{{}, kernel->variant(), kernel->scratch_bytes(), kernel->is_fallback()};
  const std::unique_ptr<Queue> queue = device.create_queue();
  std::vector<Tensor> held;
  const auto bind = [&](const Tensor& host) {
    return binding_of(held.emplace_back(to_device(device, *queue, host)));
  };
  std::vector<Binding> input_bindings;
  for (size_t i = 0; i < inputs.size(); ++i) {
    input_bindings.push_back(constants.was_packed(i) ? Binding() : bind(inputs[i]));
  }
  std::vector<Binding> output_bindings;
  for (const TensorDesc& desc : outputs) {
    output_bindings.push_back(bind(result.outputs.emplace_back(guarded_tensor(desc))));
  }
  const Dims scratch_dims = {round_up(result.scratch_bytes, Allocator::kAlignment)};
  const Binding scratch = bind(guarded_tensor(TensorDesc::row_major(DType::kU8, scratch_dims)));

  kernel->run({input_bindings, output_bindings, scratch, *queue});
  queue->finish();
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Buffer& host = *result.outputs[i].buffer;
    queue->download({output_bindings[i].buffer, 0}, host.host(), host.bytes());
  }
  return result;
}

std::string mismatch(const Tensor& got, const Tensor& want, double absolute, double relative) {
  return first_mismatch(got, want, [&](const Dims& index) {
    const double a = get(got, index);
    const double b = get(want, index);
    if (std::isnan(b)) return std::isnan(a);
    return std::isinf(b) ? a == b : std::abs(a - b) <= absolute + relative * std::abs(b);
  });
}

std::string bit_mismatch(const Tensor& got, const Tensor& want) {
  return first_mismatch(got, want, [&](const Dims& index) {
    return std::memcmp(address(got, index), address(want, index), size_of(got.dtype())) == 0;
  });
}

}  // namespace weft::test
