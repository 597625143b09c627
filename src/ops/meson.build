weft_sources += files(
  'common.cc',
  'conv.cc',
  'elementwise.cc',
  'indexing.cc',
  'matmul.cc',
  'movement.cc',
  'normalize.cc',
  'pool.cc',
  'reduce.cc',
  'resize.cc',
  'views.cc',
  'window.cc',
)
