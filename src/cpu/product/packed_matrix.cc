#include "src/cpu/product/packed_matrix.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>
#include <numeric>

#include "src/core/error.h"
#include "src/core/parts.h"

namespace weft::cpu::dense {
namespace {

constexpr int64_t kFormBytes = round_up(sizeof(WeightForm), Allocator::kAlignment);
constexpr int64_t kMaxPanelColumns = 64;
constexpr int64_t kCodeWordBytes = 4;

// The channels of a packed block, which lies within one of the encoding's. 0 if none fills words.
int64_t packed_block(const Decode& encoding, int64_t depth) {
  constexpr int64_t kLargest = 128;
  const int64_t block = encoding.block >= depth ? std::min(kLargest, round_up(depth, 32))
                                                : std::gcd(encoding.block, kLargest);
  return block * encoding.bits % 32 == 0 ? block : 0;
}

// Allocates the buffer, and has `pack_panel` fill each panel.
BufferPtr pack_panels(const WeightForm& form, const Panels& panels, int64_t depth,
                      const Machine& machine, FunctionRef<void(int64_t, std::byte*)> pack_panel) {
  const int64_t column_bytes = ceil_div(depth, form.block) * form.block_bytes();
  BufferPtr packed = allocate_weights(
      machine, kFormBytes + checked_mul(panels.padded_columns(), column_bytes, "weights"));
  std::construct_at(reinterpret_cast<WeightForm*>(packed->host()), form);
  const int64_t grain = cache_block_bytes() / 4 / (column_bytes * panels.tiles().panel_columns());
  machine.pool.for_ranges(panels.count(), grain, [&](int64_t begin, int64_t end, int /*slot*/) {
    for (int64_t panel = begin; panel < end; ++panel) {
      const int64_t first_column = panels.columns_of({panel, panel + 1}).begin;
      pack_panel(panel, packed->host() + kFormBytes + first_column * column_bytes);
    }
  });
  return packed;
}

BufferPtr pack_floats(const Tensor& values, const WeightLayout& layout, const Panels& panels,
                      int64_t depth, const Target& target) {
  const WeightForm form{narrowest_dtype(values, target.machine)};
  const NarrowRoutines& routines = narrow_routines(target.machine.simd);
  return pack_panels(form, panels, depth, target.machine, [&](int64_t panel, std::byte* packed) {
    const Range one = {panel, panel + 1};
    if (form.floats == DType::kF32) {
      return panels.pack(target.f32, values.data(), layout, depth, one, packed);
    }
    constexpr int64_t kChannels = 64;
    std::array<float, kChannels * kMaxPanelColumns> wide;
    const int64_t width = panels.padded_columns_of(one).size();
    for (int64_t first = 0; first < depth; first += kChannels) {
      const int64_t count = std::min(kChannels, depth - first);
      panels.pack(target.f32, values.data() + first * layout.channel_stride * kFloatBytes, layout,
                  count, one, reinterpret_cast<std::byte*>(wide.data()));
      routines.narrow(form.floats, wide.data(), count * width,
                      packed + first * width * size_of(form.floats));
    }
  });
}

class CodePacker {
 public:
  // The parts are the operands of a Decode.
  CodePacker(const Decode& encoding, std::span<const Tensor> parts, const Panels& panels,
             int64_t depth, const Target& target)
      : encoding_(encoding),
        codes_(parts[0]),
        scales_(parts[1]),
        zeros_(parts[2]),
        panels_(panels),
        depth_(depth),
        target_(target),
        routines_(narrow_routines(target.machine.simd)),
        form_{.bits = encoding.bits, .block = packed_block(encoding, depth)} {
    choose_zeros();
    // The words, and any zeros of f32, must stay aligned.
    const bool is_wide = form_.zeros == Zeros::kFloats || panels.tiles().lanes < kCodeWordBytes;
    if (!is_wide) form_.floats = narrowest_dtype(scales_, target.machine);
    const int64_t zero_bytes = form_.zeros == Zeros::kOne ? 0 : is_wide ? kFloatBytes : 1;
    form_.header_bytes = size_of(form_.floats) + zero_bytes;
    form_.has_levels = parts.size() > 3;
    for (size_t low = 0; low < form_.steps.size(); ++low) {
      const size_t code = low % (size_t{1} << form_.bits);
      const float level =
          form_.has_levels ? parts[3].data<float>()[code] : static_cast<float>(code);
      form_.steps[low] = level - form_.zero;
    }
  }

  BufferPtr pack() const {
    return pack_panels(form_, panels_, depth_, target_.machine,
                       [&](int64_t panel, std::byte* packed) { pack_panel(panel, packed); });
  }

 private:
  using Zeros = WeightForm::Zeros;

  void choose_zeros() {
    const std::span zeros(zeros_.data<float>(), static_cast<size_t>(zeros_.count()));
    const auto is_byte = [](float zero) {
      return zero >= 0 && zero <= 255 && zero == std::floor(zero);
    };
    if (std::ranges::all_of(zeros, [&](float zero) { return zero == zeros[0]; }) ||
        zeros.size() == 1) {
      form_.zero = zeros[0];
    } else {
      form_.zeros = std::ranges::all_of(zeros, is_byte) ? Zeros::kBytes : Zeros::kFloats;
    }
  }

  void pack_panel(int64_t panel, std::byte* packed) const {
    const int64_t width = panels_.padded_columns_of({panel, panel + 1}).size();
    std::array<int64_t, kMaxPanelColumns> storage;
    const std::span columns(storage.data(), static_cast<size_t>(width));
    for (int64_t lane = 0; lane < width; ++lane) {
      columns[lane] = panels_.column_in(panel, lane);
    }
    for (int64_t first = 0; first < depth_; first += form_.block) {
      pack_header(columns, first / encoding_.block, packed);
      pack_words(columns, first * form_.bits / 8, packed + width * form_.header_bytes);
      packed += width * form_.block_bytes();
    }
  }

  void pack_header(std::span<const int64_t> columns, int64_t block, std::byte* target) const {
    const int64_t width = std::ssize(columns);
    std::array<float, kMaxPanelColumns> values;
    const auto gather = [&](const Tensor& source) {
      const float* const first = source.data<float>() + block;
      const int64_t stride = source.dims()[1];
      std::ranges::transform(columns, values.begin(), [&](int64_t n) { return first[n * stride]; });
    };
    gather(scales_);
    routines_.narrow(form_.floats, values.data(), width, target);
    if (form_.zeros == Zeros::kOne) return;
    gather(zeros_);
    target += width * size_of(form_.floats);
    if (form_.zeros == Zeros::kFloats)
      return routines_.narrow(DType::kF32, values.data(), width, target);
    std::transform(values.begin(), values.begin() + width, reinterpret_cast<uint8_t*>(target),
                   [](float zero) { return static_cast<uint8_t>(zero); });
  }

  void pack_words(std::span<const int64_t> columns, int64_t first_byte, std::byte* target) const {
    const int64_t width = std::ssize(columns);
    const int64_t row_bytes = codes_.dims()[1];
    const int64_t words = form_.block_words();
    const bool is_whole = first_byte + words * kCodeWordBytes <= row_bytes;
    if (is_whole && row_bytes % kCodeWordBytes == 0 && columns.back() - columns[0] == width - 1) {
      // It only moves bits.
      const std::byte* const source = codes_.data() + columns[0] * row_bytes + first_byte;
      if (reinterpret_cast<uintptr_t>(source) % kCodeWordBytes == 0) {
        return target_.f32.transpose(reinterpret_cast<const float*>(source),
                                     row_bytes / kCodeWordBytes, width, words,
                                     reinterpret_cast<float*>(target), width);
      }
    }
    std::memset(target, 0, static_cast<size_t>(words * width * kCodeWordBytes));
    const int64_t bytes = std::min(words * kCodeWordBytes, row_bytes - first_byte);
    for (int64_t lane = 0; lane < width; ++lane) {
      const std::byte* const source = codes_.data() + columns[lane] * row_bytes + first_byte;
      for (int64_t i = 0; i < bytes; ++i) {
        target[(i / kCodeWordBytes * width + lane) * kCodeWordBytes + i % kCodeWordBytes] =
            source[i];
      }
    }
  }

  const Decode encoding_;
  const Tensor& codes_;
  const Tensor& scales_;
  const Tensor& zeros_;
  const Panels& panels_;
  const int64_t depth_;
  const Target& target_;
  const NarrowRoutines& routines_;
  WeightForm form_;
};

// The depth must run along the rows of the codes, and levels must fit WeightForm::steps.
bool can_stay_encoded(const StoredMatrix& stored, bool depth_is_inner) {
  const bool has_levels = stored.parts.size() > 3;
  return depth_is_inner && packed_block(*stored.encoding, stored.columns) > 0 &&
         (!has_levels || (stored.encoding->bits <= 4 && stored.parts[2]->desc.count() == 1));
}

float float_at(DType dtype, const std::byte* values, int64_t index) {
  if (dtype == DType::kF32) return reinterpret_cast<const float*>(values)[index];
  const uint16_t bits = reinterpret_cast<const uint16_t*>(values)[index];
  return dtype == DType::kF16 ? f16_to_float(bits) : bf16_to_float(bits);
}

}  // namespace

DType narrowest_dtype(const Tensor& values, const Machine& machine) {
  constexpr int64_t kPiece = 1 << 14;
  const NarrowRoutines& routines = narrow_routines(machine.simd);
  for (const DType dtype : {DType::kBF16, DType::kF16}) {
    // Most matrices fail at once, and wake no thread.
    if (!routines.holds(dtype, values.data<float>(), std::min(values.count(), kPiece))) continue;
    std::atomic<bool> holds = true;
    machine.pool.for_ranges(
        values.count(), 4 * kPiece, [&](int64_t begin, int64_t end, int /*slot*/) {
          if (holds && !routines.holds(dtype, values.data<float>() + begin, end - begin))
            holds = false;
        });
    if (holds) return dtype;
  }
  return DType::kF32;
}

std::optional<PackedMatrix> PackedMatrix::of(const KernelSpec& spec, size_t input, bool is_table,
                                             const Target& target) {
  const std::optional<StoredMatrix> stored =
      spec.is_constant(input) ? spec.constants->stored_matrix(input) : std::nullopt;
  if (!stored) return std::nullopt;
  const bool depth_is_inner = stored->is_transposed != is_table;
  const int64_t depth = depth_is_inner ? stored->columns : stored->rows;
  const Panels panels(vector_routines(target.machine.simd).dense,
                      depth_is_inner ? stored->rows : stored->columns);
  const bool suits = stored->encoding ? can_stay_encoded(*stored, depth_is_inner)
                                      : spec.inputs[input].bytes() >= kMinNarrowedBytes &&
                                            panels.full().size() > 0;
  if (!suits) return std::nullopt;
  const auto pack = [&](std::span<const Tensor> parts) {
    if (stored->encoding) {
      require_part("codes");
      return CodePacker(*stored->encoding, parts, panels, depth, target).pack();
    }
    const WeightLayout layout{.channel_stride = depth_is_inner ? 1 : stored->columns,
                              .column_stride = depth_is_inner ? stored->columns : 1};
    return pack_floats(parts[0], layout, panels, depth, target);
  };
  // A model has one target, so this says all.
  const char* const format = depth_is_inner ? "panels of rows" : "panels of columns";
  return PackedMatrix(panels, depth, narrow_routines(target.machine.simd),
                      spec.constants->packed_matrix(input, format, pack));
}

const std::byte* PackedMatrix::at(int64_t panel, int64_t channel) const {
  const Range columns = panels_.padded_columns_of({panel, panel + 1});
  return buffer_->host() + kFormBytes + columns.begin * bytes_of(depth_) +
         columns.size() * bytes_of(channel);
}

void PackedMatrix::widen(Range panels, Range channels, float* target) const {
  for (int64_t panel = panels.begin; panel < panels.end; ++panel) {
    const int64_t width = panels_.padded_columns_of({panel, panel + 1}).size();
    if (form().bits > 0) {
      routines_->decode(form(), at(panel, channels.begin), width, channels.size(), target);
    } else {
      routines_->widen(form().floats, at(panel, channels.begin), width * channels.size(), target);
    }
    target += width * channels.size();
  }
}

void PackedMatrix::read_column(int64_t column, float* target) const {
  const WeightForm& own = form();
  const int64_t lanes = panels_.tiles().lanes;
  int64_t panel = std::min(column / panels_.tiles().panel_columns(), panels_.count() - 1);
  if (panel + 1 < panels_.count() && column >= panels_.columns_of({panel, panel + 1}).end) ++panel;
  const Range columns = panels_.columns_of({panel, panel + 1});
  const int64_t width = panels_.padded_columns_of({panel, panel + 1}).size();
  const bool steps_back = width > lanes && column - columns.begin >= width - lanes;
  const int64_t lane = steps_back ? width - (columns.end - column) : column - columns.begin;
  const std::byte* block = at(panel);
  if (own.bits == 0) {
    for (int64_t k = 0; k < depth_; ++k) target[k] = float_at(own.floats, block, k * width + lane);
    return;
  }
  const uint32_t mask = (1U << own.bits) - 1;
  for (int64_t k = 0; k < depth_; block += width * own.block_bytes()) {
    const float scale = float_at(own.floats, block, lane);
    const std::byte* const zeros = block + width * size_of(own.floats);
    float zero = own.zero;
    if (own.zeros == WeightForm::Zeros::kBytes) zero = static_cast<uint8_t>(zeros[lane]);
    if (own.zeros == WeightForm::Zeros::kFloats) zero = float_at(DType::kF32, zeros, lane);
    const auto* word = reinterpret_cast<const uint32_t*>(block + width * own.header_bytes) + lane;
    for (const int64_t end = std::min(k + own.block, depth_); k < end; word += width) {
      for (int64_t shift = 0; shift < 32 && k < end; shift += own.bits, ++k) {
        const uint32_t code = *word >> shift & mask;
        target[k] = (own.has_levels ? own.steps[code] : static_cast<float>(code) - zero) * scale;
      }
    }
  }
}

}  // namespace weft::cpu::dense
