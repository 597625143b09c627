weft_sources += files(
  'copy.cc',
  'copy_loops.cc',
  'copy_part.cc',
  'indexing.cc',
  'pick.cc',
  'pool.cc',
  'pool_loops.cc',
  'resize.cc',
  'resize_loops.cc',
  'shuffle_plan.cc',
)
