weft_sources += files(
  'compile.cc',
  'eager.cc',
  'engine.cc',
  'executable.cc',
  'fuse_elementwise.cc',
  'fuse_epilogues.cc',
  'graph.cc',
  'layout.cc',
  'lower_copy.cc',
  'memory_plan.cc',
  'schedule.cc',
  'simplify.cc',
)
