weft_sources += files(
  'layout.cc',
  'lower_copy.cc',
  'memory_plan.cc',
)
