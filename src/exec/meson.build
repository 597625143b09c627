weft_sources += files(
  'eager.cc',
  'engine.cc',
  'executable.cc',
  'magnitudes.cc',
  'prepared_kernel.cc',
)
