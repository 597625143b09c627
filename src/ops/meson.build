weft_sources += files(
  'common.cc',
  'conv.cc',
  'elementwise.cc',
  'matmul.cc',
  'movement.cc',
  'normalize.cc',
  'pool.cc',
  'reduce.cc',
  'views.cc',
  'window.cc',
)
