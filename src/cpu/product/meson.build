weft_sources += files(
  'determinant.cc',
  'direct.cc',
  'driver.cc',
  'input_bands.cc',
  'matmul.cc',
  'matrix_product.cc',
  'packed_matrix.cc',
  'panels.cc',
  'pixels.cc',
  'plain_routines.cc',
  'product.cc',
  'staged_product.cc',
  'table_rows.cc',
  'tile_table.cc',
)
weft_target_sources += files('narrow_routines.cc', 'scaled_routines.cc', 'vector_routines.cc')
