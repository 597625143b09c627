// The rows of a large constant table of f32, kept narrow: an embedding.
#pragma once

#include <memory>

#include "src/cpu/kernels.h"

namespace weft::cpu {

class TableRows {
 public:
  virtual ~TableRows() = default;
  virtual void read(int64_t row, float* target) const = 0;
};

// Packs the data of a Gather. Null if it is no such table, and is bound as usual.
std::unique_ptr<TableRows> pack_table(const Gather& op, const KernelSpec& spec,
                                      const Machine& machine);

}  // namespace weft::cpu
