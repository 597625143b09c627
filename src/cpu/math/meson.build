weft_sources += files(
  'attention.cc',
  'elementwise.cc',
  'ranking.cc',
  'reduce.cc',
  'scalar_loops.cc',
  'softmax_scan.cc',
)
weft_target_sources += files(
  'axis_loops.cc',
  'layer_norm.cc',
  'lrn.cc',
  'tile_copy.cc',
  'vector_loops.cc',
)
