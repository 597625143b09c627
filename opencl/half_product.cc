// Products in f16, for the fast precision. Each panel of weights starts with a row of f32 scales:
// powers of two that bring each column's largest weight into [4, 8).
#include <algorithm>
#include <cmath>
#include <cstring>

#include "opencl/product.h"

namespace weft::opencl {
namespace {

// A smaller layer mostly waits for memory, and so gains little. And a network amplifies the
// rounding of its narrow layers: with those in f16, MobileNetV2's error is 20 times as large.
constexpr int64_t kLeastHalfTerms = 256;
constexpr int64_t kLeastHalfColumns = 128;
constexpr int64_t kLeastHalfPixels = 16;

std::vector<float> column_of(const Tensor& w, const Product& product, int64_t column) {
  std::vector<float> values;
  for (int64_t u = 0; u < product.vertical.window.size; ++u) {
    for (int64_t v = 0; v < product.horizontal.window.size; ++v) {
      int64_t at = u * product.vertical.w_stride + v * product.horizontal.w_stride +
                   column * product.columns.stride;
      for (int64_t k = 0; k < product.depth.count; ++k, at += product.depth.stride) {
        values.push_back(w.dtype() == DType::kF16 ? f16_to_float(w.data<uint16_t>()[at])
                                                  : w.data<float>()[at]);
      }
    }
  }
  return values;
}

std::vector<uint32_t> pack_halves(const Tensor& w, const Product& product, int64_t panel) {
  const int64_t column_halves = product.taps() * product.depth.count + 2;
  std::vector<uint32_t> words(
      static_cast<size_t>(round_up(product.columns.count, panel) * column_halves / 2));
  for (int64_t column = 0; column < product.columns.count; ++column) {
    const std::vector<float> values = column_of(w, product, column);
    float largest = 0x1p-120F;
    for (const float value : values) {
      if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
    }
    const float scale = std::ldexp(1.0F, std::ilogb(largest) - 2);
    const int64_t lane = column % panel;
    uint32_t* const start = words.data() + (column - lane) * column_halves / 2;
    start[lane] = std::bit_cast<uint32_t>(scale);
    std::byte* target = reinterpret_cast<std::byte*>(start + panel) + 2 * lane;
    for (const float value : values) {
      uint16_t half = to_f16(value / scale);
      // A zero would make NaN of an infinite input.
      if (std::isnormal(value) && (half & 0x7FFF) == 0) half |= 1;
      std::memcpy(target, &half, sizeof half);
      target += 2 * panel;
    }
  }
  return words;
}

}  // namespace

std::string add_half_product(Plan& plan, const Epilogue& epilogue,
                             FunctionRef<Product(const TensorDesc& w)> describe) {
  const KernelSpec& spec = plan.spec();
  Product product = describe(spec.inputs[1]);
  const Tile& tile = choose_tile(plan, product);
  if (plan.tuning().half_products == 0 || !plan.device().has_f16 || tile.uses_local_memory() ||
      !spec.is_constant(1) || computed_as(product.x_dtype) != DType::kF32 || product.is_depthwise ||
      product.group_count() > 1 || product.taps() * product.depth.count < kLeastHalfTerms ||
      product.columns.count < kLeastHalfColumns || product.pixels() < kLeastHalfPixels) {
    return "";
  }
  const std::optional<StoredMatrix> stored = spec.constants->stored_matrix(1);
  if (stored && stored->encoding) return "";

  const int width = plan.width(DType::kF32);
  const Operand weights = plan.packed_on_host(
      1, cat("scaled halves ", tile.panel(width)),
      [&](const Tensor& w) { return pack_halves(w, describe(w.desc), tile.panel(width)); });
  product.w_dtype = DType::kF16;
  product.has_half_sums = true;
  add_product(plan, product, tile, plan.input(0), weights, {plan.output(), &epilogue, true});
  return name_of(tile, width) + "_f16";
}

}  // namespace weft::opencl
