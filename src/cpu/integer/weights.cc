#include "src/cpu/integer/weights.h"

#include <algorithm>
#include <cstring>

#include "src/core/error.h"
#include "src/cpu/integer/excess.h"

namespace weft::cpu::integer {
namespace {

int64_t bytes_per_value(Word word) {
  if (word == Word::kFloat) return sizeof(float);
  return holds_bytes(word) ? sizeof(int8_t) : sizeof(int16_t);
}

template <class Source, class Target>
void pack_panel(const PackedWeights& layout, const Panel& panel, const Tensor& filter,
                std::byte* packed) {
  const int64_t per_word = bytes_of(layout.word) / layout.value_bytes;
  const int64_t together = layout.word == Word::kPartedPair ? layout.lanes : 1;
  int64_t places[kMaxPanelVectors * kMaxLanes];
  for (int64_t column = 0; column < panel.columns; ++column) {
    places[column] = column / together * together * per_word + column % together;
  }
  Dims dims = filter.dims();
  Dims strides = filter.desc.strides;
  if (layout.order == TapOrder::kByColumn) {
    std::swap(dims[0], dims[1]);
    std::swap(strides[0], strides[1]);
  }
  const int64_t row_values = panel.vectors * layout.lanes * per_word;
  std::memset(packed + panel.offset_bytes, 0, static_cast<size_t>(panel.bytes));
  auto* const words = reinterpret_cast<Target*>(packed + panel.offset_bytes);
  auto* const sums = reinterpret_cast<int32_t*>(packed + layout.panel_bytes) + panel.first_column;
  int32_t* const shifts = sums + dims[3];
  std::fill_n(sums, panel.columns, 0);
  std::fill_n(shifts, panel.columns, 0);
  const auto values_at = [&](int64_t tap) {
    return filter.data<Source>() + tap / dims[1] * strides[0] + tap % dims[1] * strides[1] +
           panel.first_column * strides[3];
  };

  constexpr bool kShifts = sizeof(Source) > sizeof(Target);
  for (int64_t tap = 0; kShifts && tap < dims[0] * dims[1]; ++tap) {
    const Source* values = values_at(tap);
    for (int64_t channel = 0; channel < dims[2]; ++channel, values += strides[2]) {
      for (int64_t column = 0; column < panel.columns; ++column) {
        const Source value = values[column * strides[3]];
        shifts[column] = std::clamp(shifts[column], value - INT8_MAX, value - INT8_MIN);
      }
    }
  }

  for (int64_t tap = 0; tap < dims[0] * dims[1]; ++tap) {
    const Source* values = values_at(tap);
    Target* run = words + tap * dims[2] / layout.run_values * layout.words * row_values;
    const int64_t first = tap * dims[2] % layout.run_values;
    for (int64_t channel = 0; channel < dims[2]; ++channel) {
      const int64_t position = first + channel;
      Target* row = run + position / per_word * row_values + position % per_word * together;
      for (int64_t column = 0; column < panel.columns; ++column) {
        const Source value = values[channel * strides[2] + column * strides[3]];
        // NOLINTNEXTLINE(bugprone-signed-char-misuse): it is a number, whose sign must stay
        row[places[column]] = static_cast<Target>(kShifts ? value - shifts[column] : value);
        sums[column] += value;
      }
    }
  }
}

template <class Source>
auto packer_for(Word word) {
  if (word == Word::kFloat) return pack_panel<Source, float>;
  return holds_bytes(word) ? pack_panel<Source, int8_t> : pack_panel<Source, int16_t>;
}

}  // namespace

PackedWeights::PackedWeights(const Dims& filter, int64_t group_count, int64_t run_taps,
                             const Tiles& tiles, int64_t lane_count, TapOrder tap_order)
    : word(tiles.word),
      order(tap_order),
      lanes(lane_count),
      groups(group_count),
      value_bytes(bytes_per_value(word)),
      runs(filter[0] * filter[1] / run_taps),
      run_values(run_taps * filter[2]),
      words(ceil_div(run_values * value_bytes, bytes_of(word))) {
  const bool is_depthwise = word == Word::kFloat || order == TapOrder::kByColumn;
  const int64_t group_columns = is_depthwise ? filter[3] : filter[3] / groups;
  for (int64_t column = 0; column < filter[3];) {
    Panel& panel = panels.emplace_back();
    panel.first_column = column;
    panel.columns = std::min(tiles.panel_vectors * lanes, group_columns - column % group_columns);
    panel.vectors = ceil_div(panel.columns, lanes);
    panel.first_channel = is_depthwise ? column : column / group_columns * filter[2];
    panel.offset_bytes = panel_bytes;
    panel.bytes = runs * words * panel.vectors * lanes * bytes_of(word);
    panel_bytes += panel.bytes;
    column += panel.columns;
  }
}

int64_t PackedWeights::bytes() const {
  const int64_t columns = panels.back().first_column + panels.back().columns;
  return panel_bytes + 2 * columns * size_of(DType::kI32);
}

std::string PackedWeights::format() const {
  return cat("words ", static_cast<int>(word), ": ", runs,
             order == TapOrder::kByRow ? " runs, " : " columns, ", groups, " groups, panels of ",
             panels[0].columns, " in ", lanes);
}

BufferPtr PackedWeights::pack(const Tensor& filter, const Machine& machine) const {
  BufferPtr packed = machine.allocator.allocate(bytes());
  const auto pack_one =
      filter.dtype() == DType::kI8 ? packer_for<int8_t>(word) : packer_for<int16_t>(word);
  machine.pool.for_each(std::ssize(panels), [&](int64_t index, int /*slot*/) {
    pack_one(*this, panels[static_cast<size_t>(index)], filter, packed->host());
  });
  return word == Word::kBoundedQuad ? move_excess(*this, *packed, machine.allocator) : packed;
}

}  // namespace weft::cpu::integer
