project('protozero', version: '1.7.1', license: 'BSD-2-Clause')

protozero_dep = declare_dependency(
  include_directories: include_directories('include', is_system: true),
)
