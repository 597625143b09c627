project(
  'opencl-icd-loader',
  'c',
  version: '3.0.6',
  license: 'Apache-2.0',
  default_options: ['werror=false', 'c_std=gnu99'],
)

config = configuration_data()
config.set('HAVE_SECURE_GETENV', meson.get_compiler('c').has_function('secure_getenv'))
configure_file(output: 'icd_cmake_config.h', configuration: config)

headers_dep = subproject('opencl-headers').get_variable('opencl_headers_dep')
version = meson.project_version().split('.')
loader = static_library(
  'OpenCL',
  'loader/icd.c',
  'loader/icd_dispatch.c',
  'loader/icd_dispatch_generated.c',
  'loader/linux/icd_linux.c',
  'loader/linux/icd_linux_envvars.c',
  c_args: [
    '-DCL_TARGET_OPENCL_VERSION=300',
    '-DCL_NO_NON_ICD_DISPATCH_EXTENSION_PROTOTYPES',
    '-DOPENCL_ICD_LOADER_VERSION_MAJOR=' + version[0],
    '-DOPENCL_ICD_LOADER_VERSION_MINOR=' + version[1],
    '-DOPENCL_ICD_LOADER_VERSION_REV=' + version[2],
  ],
  include_directories: include_directories('loader'),
  dependencies: [headers_dep, dependency('threads'), dependency('dl')],
  override_options: ['unity=off'],
  pic: true,
)
opencl_dep = declare_dependency(link_with: loader, dependencies: headers_dep)
