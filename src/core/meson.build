weft_sources += files(
  'allocator.cc',
  'atomic_file.cc',
  'cgroup.cc',
  'dtype.cc',
  'error.cc',
  'file_kind.cc',
  'float_mode.cc',
  'fork_safe.cc',
  'hash.cc',
  'shape.cc',
  'system.cc',
  'tensor.cc',
)
