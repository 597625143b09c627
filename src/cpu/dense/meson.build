weft_sources += files(
  'backprop_filter.cc',
  'conv.cc',
  'direct.cc',
  'matmul.cc',
  'narrow_backprop.cc',
  'panels.cc',
  'pixels.cc',
  'plain_routines.cc',
  'product.cc',
  'vector_routines.cc',
)
