// Products with a PackedMatrix: the layers of a transformer.
#pragma once

#include "src/cpu/product/direct.h"
#include "src/cpu/product/packed_matrix.h"
#include "src/cpu/product/tile_table.h"

namespace weft::cpu::dense {

// Sets of rows, which lie at the groups' input and output strides.
struct MatrixRows {
  Groups sets;
  int64_t count;
  int64_t stride;
};

KernelPtr prepare_matrix_product(const MatMul& op, PackedMatrix weights, const MatrixRows& rows,
                                 const Target& target, const TileTable& table);

}  // namespace weft::cpu::dense
