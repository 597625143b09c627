weft_sources += files(
  'batch.cc',
  'context.cc',
  'guard.cc',
  'image_ops.cc',
  'math_ops.cc',
  'model.cc',
  'movement_ops.cc',
  'scope.cc',
  'session.cc',
  'tensor.cc',
  'train.cc',
  'variables.cc',
)
