weft_sources += files(
  'determinant.cc',
  'direct.cc',
  'input_bands.cc',
  'matmul.cc',
  'panels.cc',
  'pixels.cc',
  'plain_routines.cc',
  'product.cc',
)
weft_target_sources += files('vector_routines.cc')
