// Works out the tables of a shuffle and of a split.
#pragma once

#include "src/cpu/movement/copy_loops.h"

namespace weft::cpu {

// Where the bytes of a target column come from: a contiguous unit for each phase.
struct ColumnSource {
  int64_t unit_bytes;
  CopyLoop phases;
  int64_t column_stride;
};

// False if the shuffle would need too many taps. Taps stay between the lowest and the highest byte
// that their step needs, except that reversed ones may reach one column further each way.
bool plan_taps(const ColumnSource& source, int64_t vector_bytes, Shuffle& shuffle);

// False if whole units fill neither 12 nor 16 bytes.
bool plan_split(int64_t unit_bytes, const CopyLoop& phases, Split& split);

}  // namespace weft::cpu
