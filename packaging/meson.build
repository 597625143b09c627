# How other projects find the library: as a Meson subproject, through pkg-config, or through CMake.
install_subdir('../include/weft', install_dir: get_option('includedir'))

library_kind = get_option('default_library')
weft_dep = declare_dependency(link_with: libweft, include_directories: public_include)
if library_kind == 'both'
  weft_static_dep = declare_dependency(
    link_with: libweft.get_static_lib(),
    include_directories: public_include,
  )
  meson.override_dependency('weft', weft_dep, static: false)
  meson.override_dependency('weft', weft_static_dep, static: true)
else
  meson.override_dependency('weft', weft_dep)
endif

# What a C compiler does not add by itself when it links the static library.
uses_libcxx = cpp.get_define('_LIBCPP_VERSION', prefix: '#include <version>') != ''
private_libraries = [uses_libcxx ? '-lc++' : '-lstdc++', '-lm']
if is_windows
  private_libraries += '-lsynchronization'
endif

import('pkgconfig').generate(
  libweft,
  description: 'A small, fast tensor runtime',
  libraries_private: private_libraries,
)

# A dependency that was built as a subproject is inside the static library already.
system_libraries = []
if loads_opencl
  system_libraries += is_windows or is_macos ? [] : ['dl']
elif opencl_dep.found() and opencl_dep.type_name() != 'internal'
  system_libraries += 'OpenCL'
endif

cmake_values = {
  'VERSION': meson.project_version(),
  'POINTER_BYTES': cpp.sizeof('void*'),
  'LIBDIR': get_option('prefix') / get_option('libdir'),
  'BINDIR': get_option('prefix') / get_option('bindir'),
  'INCLUDEDIR': get_option('prefix') / get_option('includedir'),
  'KINDS': library_kind == 'both' ? 'shared static' : library_kind,
  'SYSTEM_LIBRARIES': ' '.join(system_libraries),
  'PRIVATE_LIBRARIES': ' '.join(private_libraries),
}
foreach name : ['weft-config.cmake', 'weft-config-version.cmake']
  configure_file(
    input: name + '.in',
    output: name,
    configuration: cmake_values,
    install_dir: get_option('libdir') / 'cmake' / 'weft',
  )
endforeach
