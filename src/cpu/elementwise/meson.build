weft_sources += files(
  'elementwise.cc',
  'scalar_loops.cc',
)
weft_target_sources += files(
  'byte_table.cc',
  'tile_copy.cc',
  'vector_loops.cc',
)
