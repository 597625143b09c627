weft_sources += files(
  'layers.cc',
  'optimizer.cc',
  'parameters.cc',
)
