// The Copy kernel, which serves pad, slice, flip, concat, the block ops and changes of layout.
//
// Each region is cut into tiles of a few kilobytes; see copy_part.h. Regions that share rows of the
// target, like an image and its left and right borders, form a group and take turns on each tile,
// so a cache line is fetched once however many of them write to it. Threads share out the tiles.
#include <algorithm>
#include <vector>

#include "src/cpu/kernels.h"
#include "src/cpu/movement/copy_part.h"

namespace weft::cpu {
namespace {

constexpr int64_t kGrainBytes = 64 << 10;
// These bound the time to plan a copy of thousands of regions, and the size of a group's tile.
constexpr int64_t kGroupsSearched = 8;
constexpr int kMaxGroupParts = 32;

struct Group {
  std::array<CopyPart*, kMaxGroupParts> parts;
  int part_count = 0;
  CopyPart::Digits tile_counts{};  // the largest among the parts
  int64_t first_tile = 0;
  int64_t end_tile = 0;

  std::span<CopyPart* const> members() const { return std::span(parts).first(part_count); }
  int digit_count() const { return static_cast<int>(parts[0]->digits().size()); }
};

class CopyKernel final : public Kernel {
 public:
  CopyKernel(const Copy& op, int64_t element_bytes, const Machine& machine) : pool_(machine.pool) {
    const CopyLoops& loops = copy_loops(machine.simd);
    parts_.reserve(op.regions.size());
    int64_t bytes = 0;
    for (const CopyRegion& region : op.regions) {
      CopyPart& part = parts_.emplace_back(region, element_bytes, loops);
      Group& group = group_for(part);
      group.parts[group.part_count++] = &part;
      bytes += part.bytes();
    }
    for (Group& group : groups_) cut_into_tiles(group);
    grain_ = tile_count_ / std::max<int64_t>(bytes / kGrainBytes, 1);
  }

  void run(const Launch& launch) const override {
    pool_.for_ranges(tile_count_, grain_, [&](int64_t begin, int64_t end, int /*slot*/) {
      auto group = std::ranges::upper_bound(groups_, begin, {}, &Group::end_tile);
      for (; group != groups_.end() && group->first_tile < end; ++group) {
        copy_tiles(*group, std::max(begin, group->first_tile), std::min(end, group->end_tile),
                   launch);
      }
    });
  }

 private:
  Group& group_for(const CopyPart& part) {
    const int64_t oldest = std::max<int64_t>(std::ssize(groups_) - kGroupsSearched, 0);
    for (int64_t i = std::ssize(groups_) - 1; i >= oldest; --i) {
      Group& group = groups_[i];
      if (group.part_count < kMaxGroupParts && part.interleaves_with(*group.parts[0])) return group;
    }
    return groups_.emplace_back();
  }

  // Sets the group's tile counts, and returns their product.
  static int64_t count_tiles(Group& group) {
    int64_t tiles = 1;
    for (int digit = 0; digit < group.digit_count(); ++digit) {
      int64_t count = 1;
      for (const CopyPart* part : group.members()) {
        count = std::max(count, part->digits()[digit].count);
      }
      group.tile_counts[digit] = count;
      tiles *= count;
    }
    return tiles;
  }

  void cut_into_tiles(Group& group) {
    // The largest part goes first, since its long runs fetch the cache lines at the least cost.
    const auto parts = std::span(group.parts).first(group.part_count);
    std::swap(parts[0], *std::ranges::max_element(parts, {}, &CopyPart::bytes));
    int64_t bytes = 0;
    int64_t min_rows = 1;
    for (const CopyPart* part : group.members()) {
      bytes += part->bytes();
      min_rows = std::max(min_rows, part->min_tile_rows());
    }
    const int64_t row_bytes = ceil_div(bytes, count_tiles(group));
    const int64_t tile_rows =
        std::max<int64_t>(parts[0]->tile_bytes() / row_bytes / min_rows, 1) * min_rows;
    for (CopyPart* part : group.members()) part->set_tile_rows(tile_rows);
    group.first_tile = tile_count_;
    tile_count_ += count_tiles(group);
    group.end_tile = tile_count_;
  }

  static void copy_tiles(const Group& group, int64_t begin, int64_t end, const Launch& launch) {
    const int last_digit = group.digit_count() - 1;
    CopyPart::Digits tile{};
    int64_t rest = begin - group.first_tile;
    for (int digit = last_digit; rest != 0; --digit) {
      tile[digit] = rest % group.tile_counts[digit];
      rest /= group.tile_counts[digit];
    }
    std::byte* target = launch.outputs[0].as();
    for (int64_t index = begin; index < end; ++index) {
      for (const CopyPart* part : group.members()) {
        part->copy_tile(tile, launch.inputs[part->input()].as(), target);
      }
      for (int digit = last_digit; digit >= 0; --digit) {
        if (++tile[digit] < group.tile_counts[digit]) break;
        tile[digit] = 0;
      }
    }
  }

  ThreadPool& pool_;
  std::vector<CopyPart> parts_;
  std::vector<Group> groups_;
  int64_t tile_count_ = 0;
  int64_t grain_ = 1;
};

}  // namespace

KernelPtr prepare(const Copy& op, const KernelSpec& spec, const Machine& machine) {
  return std::make_unique<CopyKernel>(op, size_of(spec.outputs[0].dtype), machine);
}

}  // namespace weft::cpu
