weft_sources += files(
  'decompose.cc',
  'export.cc',
  'extents.cc',
  'net.cc',
  'probes.cc',
  'rules_elementwise.cc',
  'rules_math.cc',
  'rules_movement.cc',
  'rules_resize.cc',
  'translator.cc',
  'writer.cc',
)
