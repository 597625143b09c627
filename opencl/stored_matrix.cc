#include "opencl/stored_matrix.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "opencl/product.h"

namespace weft::opencl {
namespace {

constexpr int64_t kHeaderWords = 64;
constexpr int64_t kLeastStoredCount = 1 << 14;

// The channels of a packed block, which lies within one of the encoding's. 0 if none fills words.
int32_t stored_block(const Decode& encoding, int64_t depth) {
  constexpr int64_t kUsual = 32;
  const int64_t block = encoding.block >= depth ? kUsual : std::gcd(encoding.block, 4 * kUsual);
  return block * encoding.bits % 32 == 0 ? static_cast<int32_t>(block) : 0;
}

struct MatrixPacker {
  std::vector<uint32_t> start(int64_t column_words) const {
    std::vector<uint32_t> words(
        static_cast<size_t>(kHeaderWords + round_up(columns, form.panel) * column_words));
    std::memcpy(words.data(), &form, sizeof form);
    return words;
  }

  template <class Stored, class Narrow>
  std::vector<uint32_t> pack_as(const uint32_t* values, Narrow narrow) const {
    std::vector<uint32_t> words = start(ceil_div(depth * form.bits, 32));
    auto* target = reinterpret_cast<std::byte*>(words.data() + kHeaderWords);
    const int64_t column_stride = depth_is_inner ? depth : 1;
    for (int64_t first = 0; first < columns; first += form.panel) {
      for (int64_t k = 0; k < depth; ++k, target += form.panel * sizeof(Stored)) {
        const uint32_t* row = values + first * column_stride + (depth_is_inner ? k : k * columns);
        for (int64_t i = 0; i < std::min<int64_t>(form.panel, columns - first); ++i) {
          const auto value = static_cast<Stored>(narrow(row[i * column_stride]));
          std::memcpy(target + i * sizeof value, &value, sizeof value);
        }
      }
    }
    return words;
  }

  std::vector<uint32_t> pack_floats(const Tensor& matrix) {
    const std::span values(matrix.data<uint32_t>(), static_cast<size_t>(matrix.count()));
    const auto halved = [](uint32_t bits) { return to_f16(std::bit_cast<float>(bits)); };
    const auto is_f16 = [&](uint32_t bits) {
      return f16_to_float(halved(bits)) == std::bit_cast<float>(bits);
    };
    form.is_bf16 = std::ranges::all_of(values, [](uint32_t bits) { return bits << 16 == 0; });
    form.bits = form.is_bf16 || std::ranges::all_of(values, is_f16) ? 16 : 32;
    if (form.bits == 32) return pack_as<uint32_t>(values.data(), std::identity());
    if (!form.is_bf16) return pack_as<uint16_t>(values.data(), halved);
    return pack_as<uint16_t>(values.data(), [](uint32_t bits) { return bits >> 16; });
  }

  // The parts are the operands of the Decode.
  std::vector<uint32_t> pack_codes(const Decode& encoding, std::span<const Tensor> parts) {
    const std::span zeros(parts[2].data<float>(), static_cast<size_t>(parts[2].count()));
    form.bits = encoding.bits;
    form.block = stored_block(encoding, depth);
    form.zero = zeros[0];
    form.has_zeros = std::ranges::any_of(zeros.subspan(1), [&](float z) { return z != zeros[0]; });
    form.has_whole_zeros = std::ranges::all_of(
        zeros, [](float z) { return std::abs(z) <= 256 && z == std::floor(z); });
    const int64_t blocks = ceil_div(depth, form.block);
    const int64_t code_words = form.block * form.bits / 32;
    const int64_t block_words = (form.has_zeros ? 2 : 1) + code_words;
    const int64_t row_bytes = parts[0].dims()[1];
    std::vector<uint32_t> words = start(blocks * block_words);
    for (int64_t column = 0; column < columns; ++column) {
      const int64_t lane = column % form.panel;
      uint32_t* next = words.data() + kHeaderWords + (column - lane) * blocks * block_words + lane;
      const auto put = [&](const std::byte* source, int64_t bytes) {
        bytes >= 4 ? std::memcpy(next, source, 4) : std::memcpy(next, source, bytes);
        next += form.panel;
      };
      for (int64_t block = 0; block < blocks; ++block) {
        const int64_t own = column * parts[1].dims()[1] + block * form.block / encoding.block;
        put(parts[1].data() + 4 * own, 4);
        if (form.has_zeros) put(parts[2].data() + 4 * own, 4);
        for (int64_t word = block * code_words; word < (block + 1) * code_words; ++word) {
          const int64_t first = std::min(4 * word, row_bytes);
          put(parts[0].data() + column * row_bytes + first, row_bytes - first);
        }
      }
    }
    return words;
  }

  int64_t depth;
  int64_t columns;
  bool depth_is_inner;
  StoredForm form;
};

}  // namespace

std::string StoredForm::name() const {
  return bits < 16 ? cat(bits, " bits") : bits == 32 ? "f32" : is_bf16 ? "bf16" : "f16";
}

void StoredForm::describe(Source& source) const {
  source.define("STORED_BITS", bits).define("STORED_BLOCK", block).define("STORED_PANEL", panel);
  source.define("STORED_ZEROS", has_zeros).define("STORED_IS_BF16", is_bf16).include({"stored"});
}

void spread_panel(Source& source, const Tuning& tuning, const StoredForm& form) {
  const int vectors = form.panel / tuning.vector_width;
  const int across = std::min(tuning.group, vectors);
  source.is_cooperative = true;
  source.define("VECTORS", vectors / across).define("ACROSS", across);
}

void add_row_product(Plan& plan, const Epilogue& epilogue, const StoredWeights& weights) {
  const TensorDesc& x = plan.spec().inputs[0];
  const TensorDesc& y = plan.spec().outputs[0];
  const StoredForm& form = weights.form;
  Job job{plan.team_source("product_row"), ceil_div(y.count(), form.panel)};
  job.source.store_as("X_TYPE", x.dtype).define("STORED_WHOLE_ZEROS", form.has_whole_zeros);
  job.source.define("RUN", form.bits >= 16 ? form.block : 32 / form.bits);
  start_epilogue(job, plan, epilogue, y.dtype);
  spread_panel(job.source, plan.tuning(), form);
  form.describe(job.source);
  job.source.include({"team", "product_row"});
  append(job.shape, {x.count(), y.count(), 0, 0.0F});
  job.operands = {plan.input(0), {}, weights.operand};
  append_output(job, plan, epilogue, plan.output());
  plan.add(job);
  if (x.dtype == DType::kF32) plan.takes_row(x.count());
}

void give_recipe(Job& job, const RowRecipe& recipe, Operand first, Operand second) {
  job.operands[0] = first;
  job.operands[1] = second;
  job.shape[job.shape.size() - 2] = recipe.normalizes ? 2 : 1;
  job.shape.back() = recipe.epsilon;
}

std::optional<StoredWeights> store_matrix(Plan& plan, size_t input, bool is_table, bool is_shared) {
  const KernelSpec& spec = plan.spec();
  const std::optional<StoredMatrix> stored =
      spec.is_constant(input) ? spec.constants->stored_matrix(input) : std::nullopt;
  if (!stored) return std::nullopt;
  const Tuning& tuning = plan.tuning();
  const int width = tuning.vector_width;
  MatrixPacker packer{stored->rows, stored->columns, stored->is_transposed != is_table, {}};
  if (packer.depth_is_inner) std::swap(packer.depth, packer.columns);
  packer.form.panel = !tuning.is_contiguous() ? 32 : width == 16 ? 64 : 2 * width;
  const std::optional<Decode>& encoding = stored->encoding;
  const bool has_levels = stored->parts.size() > 3;
  const bool suits =
      encoding ? packer.depth_is_inner && !has_levels && stored_block(*encoding, packer.depth) > 0
               : (!is_table || is_shared) && spec.inputs[input].count() >= kLeastStoredCount &&
                     packer.columns >= packer.form.panel;
  if (!suits || spec.inputs[input].count() == 0) return std::nullopt;

  const Machine& machine = plan.machine();
  const auto pack = [&](std::span<const Tensor> parts) {
    const std::vector<uint32_t> words =
        encoding ? packer.pack_codes(*encoding, parts) : packer.pack_floats(parts[0]);
    return machine.memory.allocate(4 * std::ssize(words), words.data());
  };
  const std::string format =
      cat("opencl panels of ", packer.form.panel, packer.depth_is_inner ? " rows" : " columns");
  BufferPtr buffer = spec.constants->packed_matrix(input, format, pack);
  StoredForm form;
  machine.queue.download({buffer.get()}, &form, sizeof form);
  return StoredWeights{form, plan.own(std::move(buffer))};
}

}  // namespace weft::opencl
