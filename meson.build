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
    'unity=on',
    'unity_size=100',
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
    '-Wno-subobject-linkage',
  ),
  '-D_FILE_OFFSET_BITS=64',
  language: 'cpp',
)
# Clang 19 warns of a deprecated call inside libstdc++ 12's own stable_sort.
if cpp.get_id() == 'clang' and not cpp.compiles(
  '#include <algorithm>\nvoid sort(int* values) { std::stable_sort(values, values + 2); }',
  args: '-Werror=deprecated-declarations',
)
  add_project_arguments('-Wno-deprecated-declarations', language: 'cpp')
endif

root_include = include_directories('.')
public_include = include_directories('include')

threads_dep = dependency('threads')
hwy_dep = dependency('libhwy', version: '>=1.0.3', include_type: 'system', fallback: 'highway')
if cpp.has_header('protozero/pbf_reader.hpp') and get_option('wrap_mode') != 'forcefallback'
  protozero_dep = declare_dependency()
else
  protozero_dep = subproject('protozero').get_variable('protozero_dep').as_system()
endif

# Each folder adds to these. The target sources are compiled once for each Highway target.
weft_sources = []
weft_target_sources = []
weft_generated_sources = []
weft_args = []
weft_deps = [threads_dep, hwy_dep, protozero_dep]
subdir('src')
subdir('opencl')
subdir('capi')
if meson.is_subproject()
  # These come last, so that a parent's -ffast-math cannot change what NaN and rounding do.
  weft_args += ['-fno-fast-math', '-fno-math-errno', '-ffp-contract=off']
endif

# Each folder is one unit, which builds in a third of the time that its files take one by one. So
# file-local names must be unique within a folder. -Dunity=off makes a rebuild after an edit quicker.
folder_sources = {}
foreach source : weft_sources
  folder = import('fs').parent(source).underscorify()
  folder_sources += {folder: folder_sources.get(folder, []) + [source]}
endforeach
build_options = {
  'cpp_args': weft_args,
  'include_directories': [root_include, public_include],
  'dependencies': weft_deps,
  'gnu_symbol_visibility': 'inlineshidden',
}
# A subproject gets the built-in options of its parent, and not the defaults above.
optimization = get_option('optimization')
library_overrides = []
if meson.is_subproject()
  optimization = optimization in ['0', 'g'] ? '2' : optimization
  library_overrides = [
    'cpp_std=c++20',
    'cpp_eh=default',
    'cpp_rtti=true',
    'optimization=' + optimization,
    'unity=on',
    'unity_size=100',
  ]
endif
# These spend their time in other folders' code. Optimising for size also builds them sooner.
cold_folders = ['src_onnx', 'src_onnx_export', 'src_onnx_rules', 'src_train', 'opencl']
folder_objects = []
foreach folder, sources : folder_sources
  is_cold = folder in cold_folders and optimization == '2'
  unit = static_library(
    folder,
    sources,
    pic: true,
    build_by_default: false,
    override_options: library_overrides + (is_cold ? ['optimization=s'] : []),
    kwargs: build_options,
  )
  folder_objects += unit.extract_all_objects(recursive: false)
endforeach

version_script = meson.current_source_dir() / 'capi' / 'weft.map'
libweft = library(
  'weft',
  weft_target_sources,
  weft_generated_sources,
  objects: folder_objects,
  override_options: library_overrides + ['unity=off'],
  kwargs: build_options,
  link_args: cpp.get_supported_link_arguments(
    '-Wl,--version-script=' + version_script,
    '-Wl,--gc-sections',
  ),
  link_depends: version_script,
  version: meson.project_version(),
  soversion: '0', # for good: docs/compatibility.md
  install: true,
)

subdir('packaging')
subdir('tools')
subdir('examples')
subdir('tests')
if get_option('benchmarks')
  subdir('bench')
endif
