weft_sources += files(
  'backprop_filter.cc',
  'chain.cc',
  'conv.cc',
  'depthwise3x3.cc',
  'direct.cc',
  'input_bands.cc',
  'matmul.cc',
  'narrow_backprop.cc',
  'panels.cc',
  'pixels.cc',
  'plain_routines.cc',
  'product.cc',
  'winograd.cc',
  'winograd_filter.cc',
  'winograd_tiles.cc',
)
weft_target_sources += files(
  'depthwise3x3_tiles.cc',
  'vector_routines.cc',
  'winograd_transforms.cc',
)
