# Highway's own meson.build came with 1.4 and needs a newer Meson than Debian 12 has.
project('highway', 'cpp', version: '1.0.3', license: 'Apache-2.0', default_options: ['werror=false'])

# weft uses the headers and the detection of CPU features, so the timing code is left out.
hwy = static_library(
  'hwy',
  'hwy/aligned_allocator.cc',
  'hwy/per_target.cc',
  'hwy/print.cc',
  'hwy/targets.cc',
  cpp_args: '-DHWY_STATIC_DEFINE',
  gnu_symbol_visibility: 'hidden',
  override_options: ['unity=off'],
  pic: true,
)
hwy_dep = declare_dependency(
  compile_args: '-DHWY_STATIC_DEFINE',
  include_directories: include_directories('.', is_system: true),
  link_with: hwy,
)
