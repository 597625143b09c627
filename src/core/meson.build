weft_sources += files(
  'allocator.cc',
  'dtype.cc',
  'error.cc',
  'float_mode.cc',
  'hash.cc',
  'shape.cc',
  'system.cc',
  'tensor.cc',
)
