weft_sources += files(
  'attention.cc',
  'axis_loops.cc',
  'elementwise.cc',
  'layer_norm.cc',
  'lrn.cc',
  'ranking.cc',
  'reduce.cc',
  'scalar_loops.cc',
  'softmax_scan.cc',
  'tile_copy.cc',
  'vector_loops.cc',
)
