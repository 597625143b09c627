weft_sources += files(
  'allocator.cc',
  'atomic_file.cc',
  'cores.cc',
  'file_kind.cc',
  'fork_safe.cc',
  'input_file.cc',
)
if is_windows
  weft_sources += files('windows.cc')
  weft_link_deps += cpp.find_library('synchronization')
elif is_macos
  weft_sources += files('macos.cc', 'posix.cc')
else
  weft_sources += files('linux.cc', 'linux_cgroups.cc', 'posix.cc')
endif
