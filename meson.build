project(
  'weft',
  'c',
  'cpp',
  version: '0.2.0',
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
is_windows = host_machine.system() == 'windows'
is_macos = host_machine.system() == 'darwin'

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

# GCC does not align Windows' stack for vectors of 32 bytes and more (its bug 54412).
if is_windows and cpp.get_id() == 'gcc'
  add_project_arguments('-Wa,-muse-unaligned-vector-move', language: 'cpp')
endif

root_include = include_directories('.')
public_include = include_directories('include')

threads_dep = dependency('threads')
uses_system_headers = get_option('wrap_mode') != 'forcefallback'
# Only Highway's headers are needed. They suit every architecture, so a cross compiler that sees the
# build machine's may use those.
hwy_dep = dependency('libhwy', version: '>=1.0.3', include_type: 'system', required: false, allow_fallback: false)
if not hwy_dep.found() and uses_system_headers and cpp.has_header('hwy/highway.h')
  hwy_dep = declare_dependency()
elif not hwy_dep.found() or not uses_system_headers
  hwy_dep = dependency('libhwy', version: '>=1.0.3', include_type: 'system', fallback: 'highway')
endif
if uses_system_headers and cpp.has_header('utf8/unchecked.h')
  utfcpp_dep = declare_dependency()
else
  utfcpp_dep = subproject('utfcpp').get_variable('utfcpp_dep').as_system()
endif
has_onnx = get_option('onnx').allowed()
is_trimmed = get_option('models').length() > 0
has_training = get_option('training').require(
  not is_trimmed,
  error_message: 'training needs every kernel, and -Dmodels leaves some out',
).allowed()

# Each folder adds to these. The target sources are compiled once for each Highway target.
weft_sources = []
weft_target_sources = []
weft_generated_sources = []
parts_args = []
weft_link_deps = [threads_dep]
weft_header_deps = [hwy_dep.partial_dependency(compile_args: true, includes: true), utfcpp_dep]
subdir('src')
subdir('opencl')
subdir('capi')
if is_trimmed
  subdir('tools/trim')
endif

weft_deps = weft_link_deps + weft_header_deps

# These follow CXXFLAGS and a parent project's arguments, so neither can break the NaN rules.
own_args = cpp.get_supported_arguments('-fno-fast-math', '-fno-math-errno', '-ffp-contract=off')
opencl_args = ['-DWEFT_HAS_OPENCL=@0@'.format(opencl_dep.found().to_int())]
feature_args = opencl_args + [
  '-DWEFT_HAS_ONNX=@0@'.format(has_onnx.to_int()),
  '-DWEFT_HAS_TRAINING=@0@'.format(has_training.to_int()),
]
# Type information, with its relocations, is 3% of the library. libstdc++'s std::any and
# std::function need none.
if cpp.get_id() == 'gcc'
  own_args += '-fno-rtti'
endif
# For tests that include the library's own headers.
weft_args = own_args + highway_args + opencl_args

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

# Each folder is one unit, which builds in a third of the time that its files take one by one. So
# file-local names must be unique within a folder. -Dunity=off speeds a rebuild after an edit.
fs = import('fs')
subproject_folder = fs.parent(files('meson.build')[0])
unit_sources = {}
# Small eager calls spend a good part of their time in these files.
frequent_ops = ['common', 'elementwise', 'matmul', 'reduce', 'views']
foreach source : weft_sources
  unit = fs.parent(source)
  unit = (meson.is_subproject() ? unit.split(subproject_folder + '/')[1] : unit).underscorify()
  if unit == 'src_ops' and fs.stem(source) in frequent_ops
    unit = 'frequent_ops'
  elif optimization == 's' and fs.stem(source) in ['plain_routines', 'scalar_loops']
    # Linked apart, their hundreds of functions, which cannot throw, need no unwind tables.
    unit = 'src_cpu_leaves'
  endif
  unit_sources += {unit: unit_sources.get(unit, []) + [source]}
endforeach
unit_sources += {'src_cpu_targets': weft_target_sources}

subdir('tools/flags')
# Only the units that read a macro get it, so that changing an option rebuilds little.
unit_args = {
  'capi': feature_args,
  'opencl': ['-DWEFT_LINKS_OPENCL=@0@'.format(get_option('link_opencl').to_int())],
  'src_onnx_export': ['-DNDEBUG'], # protozero's assertions would abort the host
  'src_os': ['-DWEFT_LOADS_OPENCL=@0@'.format(loads_opencl.to_int())],
  'src_runtime': opencl_args,
}
unit_objects = []
foreach unit, sources : unit_sources
  args = own_args + parts_args + unit_args.get(unit, [])
  overrides = library_overrides
  if unit.startswith('src_cpu')
    args += highway_args
  endif
  if unit == 'src_cpu_targets'
    overrides += 'b_lto=false'
    # A small build has the same vector loops as any other.
    if optimization == 's'
      overrides += 'optimization=2'
      args += unpadded_args
      # GNU ld spends 4 KiB on each section that it guards from an erratum of the Cortex-A53.
      args += is_trimmed ? [] : ['-fno-function-sections']
    endif
  elif unit == 'src_cpu_leaves' or (unit.startswith('src_cpu') and optimization != 's')
    overrides += 'b_lto=false'
    args += no_rep_args
  elif (unit in cold_units or unit.startswith('src_onnx')) and optimization == '2'
    overrides += 'optimization=s'
    args += few_calls_args
  elif unit in compact_units and optimization == '2'
    args += compact_args
  elif optimization == 's'
    args += smallest_args + '-DWEFT_IS_SMALL'
  endif
  unit_objects += static_library(
    unit,
    sources,
    cpp_args: args,
    include_directories: [root_include, public_include],
    dependencies: weft_deps,
    gnu_symbol_visibility: 'inlineshidden',
    pic: true,
    build_by_default: false,
    override_options: overrides + (unit == 'src_cpu_targets' ? ['unity=off'] : []),
  ).extract_all_objects(recursive: false)
endforeach

version_script = meson.current_source_dir() / 'capi' / 'weft.map'
link_args = ['-Wl,--version-script=' + version_script, '-Wl,--gc-sections']
if is_macos
  link_args = ['-Wl,-dead_strip']
elif is_windows
  # For tools that make their own import library.
  link_args += '-Wl,--output-def=' + meson.current_build_dir() / 'weft.def'
endif
libweft = library(
  'weft',
  weft_generated_sources,
  objects: unit_objects,
  include_directories: [root_include, public_include], # also for weft-uninstalled.pc
  dependencies: weft_link_deps,
  gnu_symbol_visibility: 'inlineshidden',
  override_options: library_overrides + ['unity=off'],
  link_language: 'cpp',
  link_args: cpp.get_supported_link_arguments(link_args),
  link_depends: version_script,
  version: meson.project_version(),
  soversion: '0', # for good: docs/compatibility.md
  install: true,
)

subdir('packaging')
subdir('tools')
subdir('examples')
subdir('bindings/python')
subdir('tests')
if get_option('benchmarks')
  subdir('bench/programs')
endif
