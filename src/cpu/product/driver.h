// The one driver of direct products, whatever their elements are. It does the blocking, the threads
// and their scratch; a kernel that derives from it says how its operands lie and runs the tiles.
//
// The weights are cut into chunks of panels that fit a core's cache, and the rows stream past each
// chunk while the next one is prefetched. A sum too deep for that is cut into slices, which add up
// in the output. A task is one part of the rows by one chunk. Where the tiles need their rows in
// another form, a thread stages a part once for all the chunks that it then takes.
#pragma once

#include <optional>

#include "src/cpu/product/pixels.h"

namespace weft::cpu::dense {

// What the driver must know of a product to cut it.
struct ProductSizes {
  enum class Weights : uint8_t {
    kPacked,
    kCopied,  // each task packs or widens its chunk into scratch
    kInPlace,
  };

  int64_t groups = 1;  // with weights of their own
  int64_t row_sets = 1;
  int64_t rows = 1;  // in each set; no part reaches into two
  int64_t row_unit = PixelBlock::kUnit;
  int64_t panels = 1;
  int64_t slices = 1;

  Weights weights = Weights::kPacked;
  int64_t weight_bytes = 0;  // of one slice of one group, as the tiles read them
  int64_t input_row_bytes = 0;
  int64_t output_row_bytes = 0;
  int64_t max_staged_rows = 0;  // 0 if the tiles read the rows where they lie
  double vectors = 0;           // of multiply-adds for each row
  bool flushes_subnormals = true;
};

// One slice of some groups with all their panels, or of some panels of one group.
struct Chunk {
  Range groups;
  Range panels;
  int64_t slice = 0;
};

struct RowPart {
  int64_t set = 0;
  int64_t index = 0;  // within the set
  Range rows;
  std::byte* staged = nullptr;
};

struct ProductTask {
  RowPart part;
  Chunk chunk;
  std::optional<Chunk> next;
  std::byte* copied_weights = nullptr;
};

class ProductDriver : public Kernel {
 public:
  int64_t scratch_bytes() const final { return slot_bytes_ * slot_count(); }
  void run(const Launch& launch) const final;

 protected:
  explicit ProductDriver(ThreadPool& pool) : pool_(pool) {}

  // A constructor calls these two, in this order. The bytes are those of one thread.
  void cut(const ProductSizes& sizes);
  void reserve(int64_t staged_bytes, int64_t copied_weight_bytes);

  int64_t row_parts() const { return row_parts_; }  // of each set
  int64_t max_part_rows() const;
  int64_t max_chunk_groups() const { return ceil_div(sizes_.groups, group_parts_); }
  int64_t max_chunk_panels() const { return ceil_div(sizes_.panels, panel_parts_); }
  bool has_one_chunk() const { return group_parts_ * panel_parts_ * sizes_.slices == 1; }

  virtual void stage(const Launch& /*launch*/, const RowPart& /*part*/) const {}
  virtual void multiply(const Launch& launch, const ProductTask& task) const = 0;

 private:
  int64_t row_units() const { return ceil_div(sizes_.rows, sizes_.row_unit); }
  int64_t chunk_count() const { return group_parts_ * panel_parts_; }
  int64_t task_count() const { return sizes_.row_sets * row_parts_ * chunk_count(); }
  int64_t slot_count() const { return task_count() > 1 ? pool_.threads() : 1; }
  Chunk chunk_at(int64_t index) const;
  void share_among(int64_t threads);
  void run_task(const Launch& launch, int64_t index, std::byte* slot) const;

  ThreadPool& pool_;
  ProductSizes sizes_;
  int64_t row_parts_ = 1;
  int64_t group_parts_ = 1;
  int64_t panel_parts_ = 1;
  int64_t staged_bytes_ = 0;  // with a line before them that says whose they are
  int64_t slot_bytes_ = 0;
};

// How many slices a sum of `channels` needs, if each is a row of a panel with this many bytes.
int64_t slices_for(int64_t channels, int64_t channel_bytes);

}  // namespace weft::cpu::dense
