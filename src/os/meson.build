weft_sources += files(
  'allocator.cc',
  'atomic_file.cc',
  'cgroup.cc',
  'file_kind.cc',
  'fork_safe.cc',
  'input_file.cc',
  'system.cc',
)
