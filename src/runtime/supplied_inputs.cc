#include "src/runtime/supplied_inputs.h"

#include "src/core/error.h"

namespace weft {
namespace {

void store_at(const Tensor& tensor, int64_t index, int64_t value) {
  store_double(tensor.dtype(), static_cast<double>(value),
               tensor.data() + index * size_of(tensor.dtype()));
}

}  // namespace

std::pair<int64_t, int64_t> SuppliedInputs::step_shape(
    std::span<const Tensor* const> inputs) const {
  const Quoted name{ports_[*roles_.tokens].name};
  const Tensor* tokens = inputs[*roles_.tokens];
  if (tokens == nullptr) invalid("input ", name, " is NULL");
  if (tokens->rank() < 2) {
    invalid("input ", name, " must have axes for the batch and the positions, but has shape ",
            tokens->dims());
  }
  return {tokens->dims()[0], tokens->dims()[1]};
}

bool SuppliedInputs::reshape(Device& host, size_t input, Tensor& tensor, DType usual,
                             const Dims& dims) const {
  tensor.desc = TensorDesc::row_major(ports_[input].dtype.value_or(usual), dims);
  if (tensor.buffer && tensor.buffer->bytes() >= tensor.desc.bytes()) return false;
  tensor.buffer = host.allocate(checked_mul(tensor.desc.bytes(), 2, "a supplied input"));
  tensor.buffer->mark_mutable();
  return true;
}

// A token's position is the number of tokens before it that the mask does not hide.
void SuppliedInputs::count_positions(const Engine& engine, const Tensor* mask,
                                     int64_t length) const {
  const int64_t batch = position_ids_.dims()[0];
  const int64_t count = position_ids_.dims()[1];
  const bool is_padded = mask != nullptr && mask->dims() == Dims{batch, length + count};
  const Tensor seen = is_padded ? to_host(engine, *mask) : Tensor();
  for (int64_t row = 0; row < batch; ++row) {
    int64_t position = is_padded ? 0 : length;
    for (int64_t column = position; column < length + count; ++column) {
      if (column >= length) store_at(position_ids_, row * count + column - length, position);
      const int64_t offset = row * seen.desc.strides[0] + column * seen.desc.strides[1];
      if (!is_padded ||
          load_as_double(seen.dtype(), seen.data() + offset * size_of(seen.dtype())) != 0) {
        ++position;
      }
    }
  }
}

void SuppliedInputs::fill(const Engine& engine, std::span<const Tensor*> inputs, int64_t length,
                          bool has_past) {
  const auto [batch, count] = step_shape(inputs);
  const Tensor* given_mask = roles_.mask ? inputs[*roles_.mask] : nullptr;
  const auto supplies = [&](const std::optional<size_t>& input, const Tensor& tensor) {
    if (!input || inputs[*input] != nullptr) return false;
    inputs[*input] = &tensor;
    return true;
  };
  if (supplies(roles_.mask, mask_) &&
      reshape(engine.host, *roles_.mask, mask_, DType::kI64, {batch, length + count})) {
    for (int64_t i = 0; i < mask_.buffer->bytes() / size_of(mask_.dtype()); ++i) {
      store_at(mask_, i, 1);
    }
  }
  if (supplies(roles_.position_ids, position_ids_)) {
    reshape(engine.host, *roles_.position_ids, position_ids_, DType::kI64, {batch, count});
    count_positions(engine, given_mask, length);
  }
  if (supplies(roles_.cache_position, cache_position_)) {
    reshape(engine.host, *roles_.cache_position, cache_position_, DType::kI64, {count});
    for (int64_t i = 0; i < count; ++i) store_at(cache_position_, i, length + i);
  }
  if (supplies(roles_.use_cache_branch, use_cache_branch_)) {
    reshape(engine.host, *roles_.use_cache_branch, use_cache_branch_, DType::kBool, {1});
    store_at(use_cache_branch_, 0, has_past ? 1 : 0);
  }
}

}  // namespace weft
