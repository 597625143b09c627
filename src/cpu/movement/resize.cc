// The Resize kernel, on [outer, rows, columns, inner]. It works one output row at a time, so the
// intermediate result never leaves the cache.
//
// Resampling columns costs more than resampling rows, so it is done on whichever side has fewer
// rows: when shrinking, on the blend of the input rows; when enlarging, on each input row once,
// into a small ring. If only one axis changes, it is treated as the columns and needs no scratch.
#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>
#include <vector>

#include "src/cpu/kernels.h"
#include "src/cpu/movement/pick.h"
#include "src/cpu/movement/resize_loops.h"

namespace weft::cpu {
namespace {

constexpr int64_t kGrainElements = 8 << 10;
constexpr int kMaxRingRows = 8;

struct Axis {
  std::shared_ptr<const ResizeTaps> taps;
  int64_t input = 1;
  int64_t output = 1;

  bool is_untouched() const {
    if (input != output || std::ssize(taps->indices) != output) return false;
    for (int32_t i = 0; i < output; ++i) {
      if (taps->first[i] != i || taps->indices[i] != i || taps->weights[i] != 1) return false;
    }
    return true;
  }

  // The most input positions that the taps of one output stretch over.
  int64_t widest_span() const {
    int64_t widest = 1;
    for (int64_t i = 0; i < output; ++i) {
      const int32_t* first = taps->indices.data() + taps->first[i];
      const int32_t* last = taps->indices.data() + taps->first[i + 1];
      if (first == last) continue;
      const auto [lowest, highest] = std::minmax_element(first, last);
      widest = std::max<int64_t>(widest, *highest - *lowest + 1);
    }
    return widest;
  }
};

struct ResizeShape {
  ResizeShape(const Resize& op, const TensorDesc& input, const TensorDesc& output)
      : rows{op.rows, input.dims[op.axis], output.dims[op.axis]},
        columns{op.columns, input.dims[op.axis + 1], output.dims[op.axis + 1]} {
    const AxisSplit split = op.split(input, output);
    outer = split.outer;
    inner = split.inner;
    if (columns.is_untouched()) {
      inner *= columns.input;
      columns = std::exchange(rows, {});
    } else if (rows.is_untouched()) {
      outer *= std::exchange(rows, {}).input;
    }
  }

  bool has_rows() const { return rows.taps != nullptr; }
  int64_t input_row_length() const { return columns.input * inner; }
  int64_t output_row_length() const { return columns.output * inner; }

  Axis rows;  // without taps if only the columns change
  Axis columns;
  int64_t outer = 1;
  int64_t inner = 1;
};

class PickKernel final : public Kernel {
 public:
  PickKernel(ResizeShape shape, int64_t element_bytes, ThreadPool& pool)
      : shape_(std::move(shape)), element_bytes_(element_bytes), pool_(pool) {}

  void run(const Launch& launch) const override {
    const Picks picks{launch.inputs[0].as(),
                      shape_.columns.input,
                      shape_.inner * element_bytes_,
                      shape_.columns.taps->indices.data(),
                      false,
                      shape_.columns.output};
    std::byte* target = launch.outputs[0].as();
    if (shape_.has_rows()) {
      pool_.for_ranges(
          shape_.outer * shape_.rows.output, kGrainElements / shape_.output_row_length(),
          [&](int64_t begin, int64_t end, int /*slot*/) { pick_rows(picks, begin, end, target); });
    } else {
      pool_.for_ranges(shape_.outer * picks.count, kGrainElements / shape_.inner,
                       [&](int64_t begin, int64_t end, int /*slot*/) {
                         pick_slices(picks, begin, end, target);
                       });
    }
  }

 private:
  void pick_rows(const Picks& picks, int64_t begin, int64_t end, std::byte* target) const {
    const Axis& rows = shape_.rows;
    const int64_t row_bytes = picks.count * picks.slice_bytes;
    Picks row_picks = picks;
    for (int64_t line = begin; line < end; ++line) {
      const int64_t row = line / rows.output * rows.input + rows.taps->indices[line % rows.output];
      const std::byte* previous =
          std::exchange(row_picks.source, picks.source + row * picks.extent * picks.slice_bytes);
      std::byte* to = target + line * row_bytes;
      if (line > begin && row_picks.source == previous) {
        std::memcpy(to, to - row_bytes, row_bytes);
      } else {
        pick_slices(row_picks, 0, picks.count, to);
      }
    }
  }

  ResizeShape shape_;
  int64_t element_bytes_;
  ThreadPool& pool_;
};

template <class T>
class BlendKernel final : public Kernel {
 public:
  BlendKernel(ResizeShape shape, BlendLoop<T> loop, ThreadPool& pool)
      : shape_(std::move(shape)), loop_(loop), pool_(pool) {
    columns_ = blend_of(shape_.columns, shape_.inner, column_weights_);
    if (!shape_.has_rows()) return;
    rows_ = blend_of(shape_.rows, shape_.input_row_length(), row_weights_);
    if (shape_.rows.output > shape_.rows.input) {
      const auto span = static_cast<uint64_t>(shape_.rows.widest_span());
      uses_ring_ = span <= kMaxRingRows;
      if (uses_ring_) {
        rows_.length = shape_.output_row_length();
        rows_.source_slices = static_cast<int64_t>(std::bit_ceil(span));
        rows_.index_mask = static_cast<int32_t>(rows_.source_slices - 1);
      }
    }
    const int64_t slot_length = rows_.length * (uses_ring_ ? rows_.source_slices : 1);
    slot_bytes_ = round_up(slot_length * static_cast<int64_t>(sizeof(T)), Allocator::kAlignment);
  }

  int64_t scratch_bytes() const override { return slot_bytes_ * pool_.threads(); }

  void run(const Launch& launch) const override {
    const T* source = launch.inputs[0].as<T>();
    T* target = launch.outputs[0].as<T>();
    if (!shape_.has_rows()) {
      pool_.for_ranges(shape_.outer * shape_.columns.output, kGrainElements / shape_.inner,
                       [&](int64_t begin, int64_t end, int /*slot*/) {
                         blend_columns(source, begin, end, target);
                       });
      return;
    }
    const int64_t row_length = std::max(shape_.input_row_length(), shape_.output_row_length());
    pool_.for_ranges(shape_.outer * shape_.rows.output, kGrainElements / row_length,
                     [&](int64_t begin, int64_t end, int slot) {
                       T* scratch = reinterpret_cast<T*>(launch.scratch.as() + slot * slot_bytes_);
                       blend_rows(source, begin, end, scratch, target);
                     });
  }

 private:
  static Blend<T> blend_of(const Axis& axis, int64_t length, std::vector<T>& weights) {
    const ResizeTaps& taps = *axis.taps;
    weights.assign(taps.weights.begin(), taps.weights.end());
    return {taps.first.data(), taps.indices.data(), weights.data(), length, axis.input};
  }

  // Output pixels [begin, end) of all rows.
  void blend_columns(const T* source, int64_t begin, int64_t end, T* target) const {
    const int64_t width = shape_.columns.output;
    for (int64_t line = begin / width; line * width < end; ++line) {
      const int64_t first = std::max<int64_t>(begin - line * width, 0);
      loop_(columns_, source + line * shape_.input_row_length(), first,
            std::min(end - line * width, width), target + (line * width + first) * shape_.inner);
    }
  }

  // Output rows [begin, end) of all images.
  void blend_rows(const T* source, int64_t begin, int64_t end, T* scratch, T* target) const {
    std::array<const T*, kMaxRingRows> in_ring{};
    for (int64_t line = begin; line < end; ++line) {
      const int64_t row = line % shape_.rows.output;
      const T* image =
          source + line / shape_.rows.output * shape_.rows.input * shape_.input_row_length();
      T* to = target + line * shape_.output_row_length();
      if (!uses_ring_) {
        loop_(rows_, image, row, row + 1, scratch);
        loop_(columns_, scratch, 0, shape_.columns.output, to);
        continue;
      }
      for (int64_t tap = rows_.first[row]; tap < rows_.first[row + 1]; ++tap) {
        const T* input_row = image + rows_.indices[tap] * shape_.input_row_length();
        const int64_t place = rows_.indices[tap] & rows_.index_mask;
        if (std::exchange(in_ring[place], input_row) == input_row) continue;
        loop_(columns_, input_row, 0, shape_.columns.output, scratch + place * rows_.length);
      }
      loop_(rows_, scratch, row, row + 1, to);
    }
  }

  ResizeShape shape_;
  BlendLoop<T> loop_;
  ThreadPool& pool_;
  std::vector<T> row_weights_;
  std::vector<T> column_weights_;
  Blend<T> rows_;
  Blend<T> columns_;
  bool uses_ring_ = false;
  int64_t slot_bytes_ = 0;
};

}  // namespace

KernelPtr prepare(const Resize& op, const KernelSpec& spec, const Machine& machine) {
  const ResizeShape shape(op, spec.inputs[0], spec.outputs[0]);
  const DType dtype = spec.inputs[0].dtype;
  if (op.picks_only) return std::make_unique<PickKernel>(shape, size_of(dtype), machine.pool);
  const BlendLoops loops = blend_loops(machine.simd);
  switch (dtype) {
    case DType::kF32: return std::make_unique<BlendKernel<float>>(shape, loops.f32, machine.pool);
    case DType::kF64: return std::make_unique<BlendKernel<double>>(shape, loops.f64, machine.pool);
    default: return nullptr;
  }
}

}  // namespace weft::cpu
