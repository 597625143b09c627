weft_sources += files(
  'batch_norm.cc',
  'ranking.cc',
  'reduce.cc',
  'softmax_scan.cc',
)
weft_target_sources += files(
  'axis_loops.cc',
  'batch_norm_loops.cc',
  'lrn.cc',
  'norm.cc',
  'rotary.cc',
)
