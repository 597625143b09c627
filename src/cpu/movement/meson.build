weft_sources += files(
  'copy.cc',
  'copy_loops.cc',
  'copy_part.cc',
)
