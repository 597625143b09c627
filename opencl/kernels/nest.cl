// A nest of RANK loops over OPERANDS strided operands, innermost first and padded with counts of 1.
// A task is a block of the two innermost loops: its columns and rows.
typedef struct {
  Index block_columns;
  Index block_rows;
  Index column_blocks;
  Index row_blocks;
  Index counts[RANK];
  Index strides[OPERANDS * RANK];  // rusticl gets the size of an array of arrays wrong
} Nest;

#define STRIDE(nest, operand, axis) (nest).strides[(operand) * RANK + (axis)]

typedef struct {
  Index columns;
  Index rows;
  Index offsets[OPERANDS];
} Block;

INLINE Block find_block(const Nest* nest, Index task) {
  const Index column = take(&task, nest->column_blocks) * nest->block_columns;
  const Index row = take(&task, nest->row_blocks) * nest->block_rows;
  Block block;
  block.columns = smaller(nest->block_columns, nest->counts[0] - column);
  block.rows = smaller(nest->block_rows, nest->counts[1] - row);
  UNROLL for (int i = 0; i < OPERANDS; ++i) {
    block.offsets[i] = column * STRIDE(*nest, i, 0) + row * STRIDE(*nest, i, 1);
  }
  UNROLL for (int axis = 2; axis < RANK; ++axis) {
    const Index position = take(&task, nest->counts[axis]);
    UNROLL for (int i = 0; i < OPERANDS; ++i) block.offsets[i] += position * STRIDE(*nest, i, axis);
  }
  return block;
}
