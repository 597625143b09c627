weft_sources += files(
  'model_proto.cc',
  'pinned_file.cc',
  'source.cc',
  'tensor_proto.cc',
  'wire.cc',
)
