weft_sources += files(
  'batch.cc',
  'context.cc',
  'dlpack.cc',
  'frame.cc',
  'guard.cc',
  'image_ops.cc',
  'math_ops.cc',
  'model.cc',
  'movement_ops.cc',
  'opencl.cc',
  'roles.cc',
  'save.cc',
  'scope.cc',
  'session.cc',
  'tensor.cc',
  'train_options.cc',
)
weft_sources += has_training ? files('train.cc', 'variables.cc') : files('train_absent.cc')
