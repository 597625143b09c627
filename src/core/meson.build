weft_sources += files(
  'dtype.cc',
  'error.cc',
  'float_mode.cc',
  'hash.cc',
  'parts.cc',
  'shape.cc',
  'tensor.cc',
)
