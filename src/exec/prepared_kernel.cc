#include "src/exec/prepared_kernel.h"

#include <algorithm>

#include "src/core/error.h"
#include "src/exec/eager.h"

namespace weft {
namespace {

class Packer final : public ConstantInputs {
 public:
  Packer(std::span<const Constant* const> constants, const Engine& engine, WeightCache& cache,
         PreparedKernel& result)
      : constants_(constants), engine_(engine), cache_(cache), result_(result) {}

  bool is_constant(size_t input) const override { return constants_[input] != nullptr; }

  BufferPtr packed(size_t input, std::string_view format,
                   FunctionRef<BufferPtr(const Tensor&)> pack) override {
    const Constant& constant = *constants_[input];
    return keep(input, Hash(constant.key).add(format),
                [&] { return pack(evaluate(engine_, constant)); });
  }

  std::optional<StoredMatrix> stored_matrix(size_t input) const override {
    return find_stored_matrix(*constants_[input]);
  }

  BufferPtr packed_matrix(size_t input, std::string_view format,
                          FunctionRef<BufferPtr(std::span<const Tensor>)> pack) override {
    const StoredMatrix matrix = stored_matrix(input).value_or(StoredMatrix());
    return keep(input, Hash(matrix.key).add(format), [&] {
      std::vector<Tensor> parts;
      for (const Constant* part : matrix.parts) {
        parts.push_back(row_major_on_host(engine_, evaluate(engine_, *part)));
      }
      return pack(parts);
    });
  }

 private:
  BufferPtr keep(size_t input, const Hash& key, FunctionRef<BufferPtr()> make) {
    return result_.packed.emplace_back(input, cache_.find_or_make<Buffer>(key, make)).second;
  }

  std::span<const Constant* const> constants_;
  const Engine& engine_;
  WeightCache& cache_;
  PreparedKernel& result_;
};

Workload workload_of(const KernelSpec& spec) {
  constexpr size_t kMaxListed = 4;
  Workload result;
  for (size_t i = 0; i < spec.inputs.size(); ++i) {
    const TensorDesc& input = spec.inputs[i];
    result.bytes += std::min(input.bytes(), byte_range(input).count);
    if (i < kMaxListed) result.types += cat(input, " ");
    if (i == kMaxListed) result.types += "... ";
  }
  result.types += "->";
  for (const TensorDesc& output : spec.outputs) {
    result.bytes += output.bytes();
    result.types += cat(" ", output);
  }
  result.flops = flops_of(spec.op, spec.inputs, spec.outputs[0]);
  return result;
}

Hash key_of(const KernelSpec& spec) {
  Hash key = hash_of(spec.op).add(spec.inputs.size());
  for (const std::span<const TensorDesc> operands : {spec.inputs, spec.outputs}) {
    for (const TensorDesc& desc : operands) {
      key.add(static_cast<uint64_t>(desc.dtype) << 8 | static_cast<uint64_t>(desc.rank()));
      for (int axis = 0; axis < desc.rank(); ++axis)
        key.add(desc.dims[axis]).add(desc.strides[axis]);
    }
  }
  return key;
}

}  // namespace

std::shared_ptr<const PreparedKernel> prepare_kernel(const KernelSpec& spec,
                                                     std::span<const Constant* const> constants,
                                                     std::string_view role, const Engine& engine,
                                                     WeightCache& cache) {
  const Hash work_key = key_of(spec);
  Hash key = Hash(work_key).add(role);
  for (size_t input = 0; input < constants.size(); ++input) {
    if (constants[input] != nullptr) key.add(input).add(constants[input]->key);
  }
  return cache.find_or_make<PreparedKernel>(key, [&] {
    auto result = std::make_shared<PreparedKernel>();
    Packer packer(constants, engine, cache, *result);
    result->kernel = engine.device.prepare_or_fail({spec.op, spec.inputs, spec.outputs, &packer});
    result->name = role.empty() ? name_of(spec.op) : role;
    if (const std::string variant = result->kernel->variant(); !variant.empty()) {
      result->name.append("/").append(variant);
    }
    result->name += epilogue_name(spec.op);
    result->work = cache.find_or_make<Workload>(
        work_key, [&] { return std::make_shared<Workload>(workload_of(spec)); });
    return result;
  });
}

}  // namespace weft
