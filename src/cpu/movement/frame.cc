// A camera's frame to a network's input, in one pass.
//
// A task is a band with a row for each lane, which it takes a piece of columns at a time. It blends
// a plane's rows first, as they lie, and transposes the result. Each byte of the plane then has a
// vector, so blending columns and mixing colours need no gather, whatever the format and filter.
#include <algorithm>
#include <cstring>
#include <vector>

#include "src/cpu/kernels.h"
#include "src/cpu/movement/transposer.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "src/cpu/movement/frame.cc"
#include <hwy/foreach_target.h>

#include "src/cpu/elementwise/cast-inl.h"
#include "src/cpu/rows/rows-inl.h"

#ifndef WEFT_CPU_MOVEMENT_FRAME_TYPES
#define WEFT_CPU_MOVEMENT_FRAME_TYPES
namespace weft::cpu {

// A tap of a column, as an offset among the transposed bytes of its piece.
struct FrameTap {
  int32_t offset;
  float weight;
};

struct FrameLoops {
  int64_t lanes;
  // Of `count` bytes from `first` on, in each of the rows that an output's taps name.
  void (*blend_rows)(const uint8_t* first, int64_t stride, const ResizeTaps& taps, int64_t output,
                     int64_t count, float* target);
  // Each column has `tap_count` taps for each component, and gets a vector for each channel.
  void (*mix_columns)(const Frame& op, const float* bytes, const FrameTap* taps, int64_t tap_count,
                      int64_t columns, float* target);
  void (*quantize)(const float* values, int64_t count, Frame::Steps steps, bool is_signed,
                   uint8_t* target);
};

}  // namespace weft::cpu
#endif

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

using namespace rows;
using WordTag = hn::RebindToSigned<D>;
using ByteTag = hn::Rebind<uint8_t, D>;

// Two rows at a time. The same part of each that the next piece needs is fetched meanwhile.
HWY_FLATTEN void blend_rows(const uint8_t* first, int64_t stride, const ResizeTaps& taps,
                            int64_t output, int64_t count, float* target) {
  const int32_t begin = taps.first[output];
  const int32_t end = taps.first[output + 1];
  for (int32_t tap = begin; tap < end; tap += 2) {
    const int32_t other = std::min(tap + 1, end - 1);
    const uint8_t* const upper = first + taps.indices[tap] * stride;
    const uint8_t* const lower = first + taps.indices[other] * stride;
    const V upper_weight = hn::Set(kD, static_cast<float>(taps.weights[tap]));
    const V lower_weight = hn::Set(kD, other > tap ? static_cast<float>(taps.weights[other]) : 0);
    for (int64_t line = 0; line < count; line += 64) {
      for (const uint8_t* row : {upper, lower}) {
        __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(row) +
                                                         static_cast<uintptr_t>(count + line)),
                           0, 2);
      }
    }
    for_vectors(count, [&](int64_t i, int64_t lanes) HWY_ATTR {
      const auto widened = [&](const uint8_t* row) HWY_ATTR {
        const auto bytes = load_partial(ByteTag(), row + i, static_cast<size_t>(lanes));
        return hn::ConvertTo(kD, hn::PromoteTo(WordTag(), bytes));
      };
      const V so_far = tap > begin ? hn::LoadU(kD, target + i) : hn::Zero(kD);
      hn::StoreU(hn::MulAdd(widened(lower), lower_weight,
                            hn::MulAdd(widened(upper), upper_weight, so_far)),
                 kD, target + i);
    });
  }
}

template <int kComponents>
HWY_INLINE void mix_columns_of(const Frame& op, const float* bytes, const FrameTap* taps,
                               int64_t tap_count, int64_t columns, float* target) {
  const auto channel_count = std::ssize(op.channels);
  Frame::Channel channels[3];
  std::ranges::copy(op.channels, channels);
  for (; columns > 0; --columns) {
    V samples[kComponents];
#pragma GCC unroll 3
    for (V& sample : samples) sample = hn::Zero(kD);
    for (int64_t left = tap_count; left > 0; --left) {
#pragma GCC unroll 3
      for (int i = 0; i < kComponents; ++i, ++taps) {
        samples[i] =
            hn::MulAdd(hn::LoadU(kD, bytes + taps->offset), hn::Set(kD, taps->weight), samples[i]);
      }
    }
    for (int64_t c = 0; c < channel_count; ++c, target += kLanes) {
      V sum = hn::Set(kD, channels[c].offset);
#pragma GCC unroll 3
      for (int i = 0; i < kComponents; ++i) {
        sum = hn::MulAdd(samples[i], hn::Set(kD, channels[c].weights[i]), sum);
      }
      sum = hn::Min(hn::Max(sum, hn::Zero(kD)), hn::Set(kD, 255));
      sum = hn::Mul(hn::Sub(sum, hn::Set(kD, channels[c].mean)), hn::Set(kD, channels[c].factor));
      hn::StoreU(sum, kD, target);
    }
  }
}

void mix_columns(const Frame& op, const float* bytes, const FrameTap* taps, int64_t tap_count,
                 int64_t columns, float* target) {
  if (op.components.size() == 1) {
    return mix_columns_of<1>(op, bytes, taps, tap_count, columns, target);
  }
  mix_columns_of<3>(op, bytes, taps, tap_count, columns, target);
}

HWY_FLATTEN void quantize(const float* values, int64_t count, Frame::Steps steps, bool is_signed,
                          uint8_t* target) {
  // Adding this rounds a small value to the nearest even integer, which lands in the lowest bits.
  const V rounder = hn::Set(kD, 0x1.8p23F);
  const float low = (is_signed ? -128 : 0) - steps.zero_point;
  const auto zero_point = hn::Set(WordTag(), static_cast<int32_t>(steps.zero_point));
  for_vectors(count, [&](int64_t i, int64_t lanes) HWY_ATTR {
    const V x = hn::Div(load(values + i, lanes), hn::Set(kD, steps.scale));
    const V bounded = hn::Min(hn::Max(x, hn::Set(kD, low)), hn::Set(kD, low + 255));
    const auto words = hn::Add(hn::BitCast(WordTag(), hn::Add(bounded, rounder)), zero_point);
    store_partial(hn::DemoteTo(ByteTag(), hn::And(words, hn::Set(WordTag(), 255))), ByteTag(),
                  target + i, static_cast<size_t>(lanes));
  });
}

FrameLoops frame_loops() { return {kLanes, blend_rows, mix_columns, quantize}; }

}  // namespace
}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {
namespace {

class FrameKernel final : public Kernel {
 public:
  FrameKernel(const Frame& op, const KernelSpec& spec, const Machine& machine)
      : op_(op),
        output_(spec.outputs[0]),
        pixel_bytes_(output_.dims[3] * size_of(output_.dtype)),
        loops_(WEFT_FOR_SIMD(machine.simd, frame_loops)()),
        transpose_(transposer_for(machine.simd)),
        pool_(machine.pool) {
    for (const TensorDesc& plane : spec.inputs) strides_.push_back(plane.strides[0]);
    for (const Frame::Component& component : op.components) {
      const std::vector<int32_t>& first = component.columns->first;
      for (size_t i = 1; i < first.size(); ++i) {
        tap_count_ = std::max<int64_t>(tap_count_, first[i] - first[i - 1]);
      }
    }
    for (int64_t column = 0; column < op.filled_columns();) column = add_piece(column);
    std::vector<float> pixel;
    for (const Frame::Channel& channel : op.channels) pixel.push_back(channel.normalized(op.fill));
    blank_row_.resize(static_cast<size_t>(output_.dims[2] * pixel_bytes_));
    for (size_t at = 0; at < blank_row_.size(); at += static_cast<size_t>(pixel_bytes_)) {
      store(pixel.data(), std::ssize(pixel), &blank_row_[at]);
    }
  }

  int64_t scratch_bytes() const override {
    return pool_.threads() * 2 * half_floats() * int64_t{sizeof(float)};
  }

  void run(const Launch& launch) const override {
    pool_.for_each(ceil_div(output_.dims[1], loops_.lanes), [&](int64_t band, int slot) {
      run_band(launch, band * loops_.lanes, launch.scratch.as<float>() + slot * 2 * half_floats());
    });
  }

 private:
  struct Bytes {
    int64_t begin = INT64_MAX;
    int64_t end = 0;
  };
  // Some columns of the output, and the bytes of each plane's rows that they read.
  struct Piece {
    int64_t first = 0;
    int64_t columns = 0;
    std::array<Bytes, 3> planes;
  };

  // The scratch has two halves, which take turns as the source and the target.
  int64_t half_floats() const { return round_up(most_vectors_, 16) * loops_.lanes; }

  // Gives the first column that it leaves.
  int64_t add_piece(int64_t first) {
    constexpr int64_t kUsualBytes = 256;
    constexpr int64_t kMaxColumns = 96;
    const int64_t end = std::min(first + kMaxColumns, op_.filled_columns());
    Piece piece{first};
    int64_t bytes = 0;
    // A multiple of the lanes spares the transposes their edges.
    while (first + piece.columns < end && (bytes < kUsualBytes || piece.columns % 16 != 0)) {
      for (const auto& [plane, start, step, taps] : op_.components) {
        const auto own = static_cast<size_t>(first + piece.columns);
        for (int32_t tap = taps->first[own]; tap < taps->first[own + 1]; ++tap) {
          Bytes& read = piece.planes[plane];
          read = {std::min(read.begin, start + taps->indices[tap] * step),
                  std::max(read.end, start + taps->indices[tap] * step + 1)};
          bytes = std::max(bytes, read.end - read.begin);
        }
      }
      ++piece.columns;
    }
    std::array<int64_t, 4> places{};  // of each plane among the transposed bytes
    for (size_t plane = 0; plane < op_.rows.size(); ++plane) {
      places[plane + 1] = places[plane] + piece.planes[plane].end - piece.planes[plane].begin;
    }
    most_vectors_ = std::max({most_vectors_, places[op_.rows.size()], 3 * piece.columns});
    for (int64_t i = 0; i < piece.columns * tap_count_; ++i) {
      for (const auto& [plane, start, step, taps] : op_.components) {
        const auto own = static_cast<size_t>(first + i / tap_count_);
        const int64_t tap = taps->first[own] + i % tap_count_;
        const int64_t last = taps->first[own + 1] - 1;
        const int64_t byte = start + taps->indices[std::min(tap, last)] * step;
        const int64_t vector = places[plane] + byte - piece.planes[plane].begin;
        taps_.push_back({static_cast<int32_t>(vector * loops_.lanes),
                         tap <= last ? static_cast<float>(taps->weights[tap]) : 0});
      }
    }
    pieces_.push_back(piece);
    return first + piece.columns;
  }

  void store(const float* values, int64_t count, std::byte* target) const {
    if (output_.dtype == DType::kF32) {
      std::memcpy(target, values, static_cast<size_t>(count) * sizeof(float));
    } else {
      loops_.quantize(values, count, op_.steps, output_.dtype == DType::kI8,
                      reinterpret_cast<uint8_t*>(target));
    }
  }

  void run_band(const Launch& launch, int64_t first_row, float* scratch) const {
    const int64_t row_bytes = std::ssize(blank_row_);
    const int64_t end_row = std::min(first_row + loops_.lanes, output_.dims[1]);
    const int64_t begin = std::max(first_row, op_.top);
    const int64_t end = std::min(end_row, op_.top + op_.filled_rows());
    const int64_t left = op_.left * pixel_bytes_;
    const int64_t right = left + op_.filled_columns() * pixel_bytes_;
    for (int64_t row = first_row; row < end_row; ++row) {
      std::byte* const target = launch.outputs[0].as() + row * row_bytes;
      std::copy_n(blank_row_.data(), row >= begin && row < end ? left : right, target);
      std::copy_n(blank_row_.data(), row_bytes - right, target + right);
    }
    for (size_t i = 0; begin < end && i < pieces_.size(); ++i) {
      run_piece(launch, pieces_[i], begin, end - begin, scratch);
    }
  }

  void run_piece(const Launch& launch, const Piece& piece, int64_t first_row, int64_t rows,
                 float* scratch) const {
    const int64_t lanes = loops_.lanes;
    const int64_t stride = half_floats() / lanes;
    float* const other = scratch + half_floats();
    float* transposed = other;
    for (size_t plane = 0; plane < op_.rows.size(); ++plane) {
      const auto [begin, end] = piece.planes[plane];
      for (int64_t row = 0; row < rows; ++row) {
        loops_.blend_rows(launch.inputs[plane].as<uint8_t>() + begin, strides_[plane],
                          *op_.rows[plane], first_row + row - op_.top, end - begin,
                          scratch + row * stride);
      }
      // Lanes without a row get numbers too.
      std::fill(scratch + rows * stride, other, 0.0F);
      transpose_(scratch, stride, lanes, end - begin, transposed, lanes);
      transposed += (end - begin) * lanes;
    }
    const FrameTap* const taps = &taps_[piece.first * tap_count_ * op_.components.size()];
    loops_.mix_columns(op_, other, taps, tap_count_, piece.columns, scratch);

    const int64_t count = piece.columns * output_.dims[3];
    const int64_t row_bytes = std::ssize(blank_row_);
    std::byte* const target =
        launch.outputs[0].as() + first_row * row_bytes + (op_.left + piece.first) * pixel_bytes_;
    if (output_.dtype == DType::kF32 && rows == lanes) {
      return transpose_(scratch, lanes, count, lanes, reinterpret_cast<float*>(target),
                        output_.strides[1]);
    }
    transpose_(scratch, lanes, count, lanes, other, stride);
    for (int64_t row = 0; row < rows; ++row) {
      store(other + row * stride, count, target + row * row_bytes);
    }
  }

  const Frame op_;
  const TensorDesc output_;
  const int64_t pixel_bytes_;
  const FrameLoops loops_;
  const Transposer transpose_;
  ThreadPool& pool_;
  std::vector<int64_t> strides_;  // of the planes' rows
  int64_t tap_count_ = 1;
  int64_t most_vectors_ = 0;
  std::vector<Piece> pieces_;
  std::vector<FrameTap> taps_;
  std::vector<std::byte> blank_row_;
};

}  // namespace

KernelPtr prepare(const Frame& op, const KernelSpec& spec, const Machine& machine) {
  return std::make_unique<FrameKernel>(op, spec, machine);
}

}  // namespace weft::cpu
#endif
