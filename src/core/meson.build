weft_sources += files(
  'allocator.cc',
  'atomic_file.cc',
  'dtype.cc',
  'error.cc',
  'float_mode.cc',
  'hash.cc',
  'shape.cc',
  'system.cc',
  'tensor.cc',
)
