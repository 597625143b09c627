weft_sources += files(
  'checkpoint.cc',
  'layers.cc',
  'optimizer.cc',
  'parameters.cc',
  'safetensors.cc',
)
