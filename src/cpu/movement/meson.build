weft_sources += files(
  'copy.cc',
  'copy_part.cc',
  'indexing.cc',
  'pick.cc',
  'pool.cc',
  'resize.cc',
  'shuffle_plan.cc',
  'write_rows.cc',
)
weft_target_sources += files(
  'copy_loops.cc',
  'frame.cc',
  'pool_loops.cc',
  'resize_loops.cc',
  'transposer.cc',
)
