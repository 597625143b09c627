project('utfcpp', version: '3.2.3', license: 'BSL-1.0')

utfcpp_dep = declare_dependency(
  include_directories: include_directories('source', is_system: true),
)
