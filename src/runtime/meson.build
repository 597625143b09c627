weft_sources += files(
  'context.cc',
  'describe.cc',
  'devices.cc',
  'literal.cc',
  'model.cc',
  'recording.cc',
  'runner.cc',
  'segment.cc',
  'segment_cache.cc',
  'session.cc',
  'variables.cc',
)
