#include "opencl/tuning.h"

#include <algorithm>
#include <bit>
#include <charconv>

#include "src/core/error.h"

namespace weft::opencl {
namespace {

struct Parameter {
  std::string name;
  int* value;
  int least;
  int most;
  bool is_power_of_two = false;
};

std::vector<Parameter> parameters_of(Tuning& tuning) {
  std::vector<Parameter> all = {{"group", &tuning.group, 1, 1024, true},
                                {"vector_width", &tuning.vector_width, 4, 16, true},
                                {"depthwise_pixels", &tuning.depthwise_pixels, 1, 16},
                                {"winograd_channels", &tuning.winograd_channels, 0, 1 << 20},
                                {"interpreted_work", &tuning.interpreted_work, 0, 1 << 20},
                                {"image_weights", &tuning.image_weights, 0, 1},
                                {"half_products", &tuning.half_products, 0, 1},
                                {"byte_dots", &tuning.byte_dots, 0, 1}};
  const auto add_tile = [&](const char* name, Tile& tile) {
    all.push_back({cat(name, ".rows"), &tile.rows, 1, 16});
    all.push_back({cat(name, ".vectors"), &tile.vectors, 1, 4});
    all.push_back({cat(name, ".slice"), &tile.slice, 0, 32, true});
    all.push_back({cat(name, ".group_rows"), &tile.group_rows, 1, 64, true});
    all.push_back({cat(name, ".group_columns"), &tile.group_columns, 1, 64, true});
  };
  add_tile("large", tuning.large);
  add_tile("small", tuning.small);
  add_tile("narrow", tuning.narrow);
  return all;
}

// Each work-item of a group fetches whole vectors of a slice, always at one depth, and reads whole
// vectors of rows.
bool is_buildable(const Tile& tile, int vector_width) {
  if (!tile.uses_local_memory()) return tile.group() == 1;
  return tile.rows % vector_width == 0 && tile.slice >= vector_width &&
         tile.group() * vector_width >= tile.slice;
}

Tile fit(Tile tile, int vector_width, int max_group, int64_t local_bytes) {
  constexpr int kLeastUsefulGroup = 32;
  while (tile.group() > max_group) {
    (tile.group_rows >= tile.group_columns ? tile.group_rows : tile.group_columns) /= 2;
  }
  const int64_t slice_bytes =
      int64_t{4} * tile.slice * (tile.pixels() + vector_width + tile.panel(vector_width));
  const bool fits = slice_bytes <= local_bytes && tile.group() >= kLeastUsefulGroup;
  return !tile.uses_local_memory() || fits ? tile : Tile{4, 1};
}

}  // namespace

Tuning cpu_tuning(int vector_width) {
  // Devices with 16 lanes have 32 vector registers; the others may have only 16.
  const int width = vector_width >= 16 ? 16 : vector_width >= 8 ? 8 : 4;
  return {.group = 1,
          .vector_width = width,
          .large = {6, width == 16 ? 4 : 2},
          .small = {6, 2},
          .narrow = {8, 1},
          .depthwise_pixels = 7,
          .winograd_channels = 32};
}

Tuning gpu_tuning(bool has_fast_local_memory) {
  Tuning tuning{
      .group = 64, .large = {4, 2}, .winograd_channels = 64, .half_products = 1, .byte_dots = 1};
  if (!has_fast_local_memory) return tuning;
  tuning.group = 128;
  tuning.large = {8, 2, 8, 16, 16};
  tuning.small = {4, 1, 16, 16, 16};
  tuning.narrow = {4, 1, 16, 32, 4};
  return tuning;
}

Tuning default_tuning(const DeviceFacts& device) {
  if (device.is_cpu) return cpu_tuning(device.vector_width);
  // Adreno's barriers are slow, and only images go through its first cache.
  Tuning tuning = gpu_tuning(device.has_fast_local_memory && !device.is_adreno);
  tuning.image_weights = device.is_adreno ? 1 : 0;
  return tuning;
}

std::vector<Tile> candidate_tiles(const Tuning& tuning) {
  if (tuning.is_contiguous()) return {{6, 2}, {4, 3}, {6, 4}, {4, 2}, {8, 1}, {12, 1}};
  return {{8, 2, 8, 16, 16},
          {8, 2, 16, 16, 16},
          {8, 2, 8, 16, 8},
          {8, 1, 16, 16, 16},
          {4, 1, 16, 16, 16},
          {4, 1, 16, 8, 8},
          {4, 1, 16, 32, 4},
          {8, 1, 8, 32, 4},
          {4, 2},
          {8, 1},
          {4, 1}};
}

Tuning fit(Tuning tuning, int max_group, int64_t local_bytes) {
  tuning.group = std::min(tuning.group, static_cast<int>(std::bit_floor<unsigned>(max_group)));
  // A reduction keeps a vector of the widest type for each work-item.
  while (tuning.group > 1 && int64_t{8} * tuning.vector_width * tuning.group > local_bytes) {
    tuning.group /= 2;
  }
  for (Tile* tile : {&tuning.large, &tuning.small, &tuning.narrow}) {
    *tile = fit(*tile, tuning.vector_width, max_group, local_bytes);
  }
  return tuning;
}

std::string name_of(const Tile& tile, int vector_width) {
  return cat(tile.uses_local_memory() ? "tiled" : "direct", tile.pixels(), "x",
             tile.panel(vector_width));
}

std::string format(const Tuning& tuning) {
  Tuning copy = tuning;
  std::string text;
  for (const Parameter& parameter : parameters_of(copy)) {
    text += cat(parameter.name, " ", *parameter.value, "\n");
  }
  return text;
}

std::optional<Tuning> parse_tuning(std::string_view text, Tuning tuning) {
  for (const Parameter& parameter : parameters_of(tuning)) {
    const bool is_given = text.starts_with(parameter.name + " ");
    if (!is_given && parameter.most == 1) continue;
    if (!is_given) return std::nullopt;
    text.remove_prefix(parameter.name.size() + 1);
    int& value = *parameter.value;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    text.remove_prefix(static_cast<size_t>(end - text.data()));
    if (error != std::errc() || !text.starts_with('\n')) return std::nullopt;
    text.remove_prefix(1);
    if (value < parameter.least || value > parameter.most) return std::nullopt;
    if (parameter.is_power_of_two && (value & (value - 1)) != 0) return std::nullopt;
  }
  for (const Tile& tile : {tuning.large, tuning.small, tuning.narrow}) {
    if (!is_buildable(tile, tuning.vector_width)) return std::nullopt;
  }
  return text.empty() ? std::optional(tuning) : std::nullopt;
}

}  // namespace weft::opencl
