project(
  'weft',
  'c',
  'cpp',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>=1.0.0',
  default_options: [
    'c_std=c99',
    'cpp_std=c++20',
    'debug=false',
    'optimization=2',
    'warning_level=2',
    'default_library=both',
  ],
)

cpp = meson.get_compiler('cpp')

# No contraction: a * b + c must round the same in every lane, loop tail and target. Kernels ask for
# fused multiply-adds by name.
add_project_arguments(
  cpp.get_supported_arguments(
    '-ffp-contract=off',
    '-fno-math-errno',
    '-ffunction-sections',
    '-fdata-sections',
    '-Wshadow=local',
    '-Wno-missing-field-initializers',
    '-Wno-psabi',
  ),
  '-D_FILE_OFFSET_BITS=64',
  language: 'cpp',
)

root_include = include_directories('.')
public_include = include_directories('include')

threads_dep = dependency('threads')
hwy_dep = dependency('libhwy', version: '>=1.0.3', include_type: 'system', fallback: 'highway')
if cpp.has_header('protozero/pbf_reader.hpp') and get_option('wrap_mode') != 'forcefallback'
  protozero_dep = declare_dependency()
else
  protozero_dep = subproject('protozero').get_variable('protozero_dep').as_system()
endif

# Each folder adds to these.
weft_sources = []
weft_args = []
weft_deps = [threads_dep, hwy_dep, protozero_dep]
subdir('src')
subdir('opencl')
subdir('capi')

version_script = meson.current_source_dir() / 'capi' / 'weft.map'
libweft = library(
  'weft',
  weft_sources,
  cpp_args: weft_args,
  include_directories: [root_include, public_include],
  dependencies: weft_deps,
  gnu_symbol_visibility: 'inlineshidden',
  link_args: cpp.get_supported_link_arguments(
    '-Wl,--version-script=' + version_script,
    '-Wl,--gc-sections',
  ),
  link_depends: version_script,
  version: meson.project_version(),
  install: true,
)
install_subdir('include/weft', install_dir: get_option('includedir'))

weft_dep = declare_dependency(link_with: libweft, include_directories: public_include)
meson.override_dependency('weft', weft_dep)

import('pkgconfig').generate(
  libweft,
  description: 'A small, fast tensor runtime',
  libraries_private: ['-lstdc++', '-lm'],
)

subdir('tools')
subdir('examples')
subdir('tests')
if get_option('benchmarks')
  subdir('bench')
endif
