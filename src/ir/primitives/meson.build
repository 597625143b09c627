weft_sources += files(
  'conv.cc',
  'copy.cc',
  'elementwise.cc',
  'facts.cc',
  'layers.cc',
  'resize.cc',
  'views.cc',
)
