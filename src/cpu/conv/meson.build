weft_sources += files(
  'backprop_filter.cc',
  'chain.cc',
  'conv.cc',
  'depthwise3x3.cc',
  'narrow_backprop.cc',
  'winograd.cc',
  'winograd_filter.cc',
  'winograd_tiles.cc',
)
weft_target_sources += files(
  'depthwise3x3_tiles.cc',
  'winograd_transforms.cc',
)
