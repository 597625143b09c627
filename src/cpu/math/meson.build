weft_sources += files(
  'elementwise.cc',
  'scalar_loops.cc',
  'tile_copy.cc',
  'vector_loops.cc',
)
