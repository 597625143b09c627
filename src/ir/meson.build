weft_sources += files(
  'builder.cc',
  'constant.cc',
  'device.cc',
  'elementwise.cc',
  'primitive.cc',
  'primitive_hash.cc',
  'program.cc',
  'sequence.cc',
  'stored_matrix.cc',
)
subdir('primitives')
