weft_sources += files(
  'dtype.cc',
  'error.cc',
  'float_mode.cc',
  'hash.cc',
  'parts.cc',
  'shape.cc',
  'shared_function.cc',
  'tensor.cc',
)
