if get_option('tests').disabled() or (get_option('tests').auto() and meson.is_subproject())
  subdir_done()
endif
if cpp.has_header('doctest/doctest.h') and uses_system_headers
  doctest_dep = declare_dependency()
else
  doctest_dep = dependency(
    'doctest',
    include_type: 'system',
    fallback: 'doctest',
    required: get_option('tests'),
  )
endif
if not doctest_dep.found()
  subdir_done()
endif

# From Meson 1.7 on, a plain build leaves these programs out. They compile several times
# quicker without optimisation, and the library that they test keeps its own.
test_options = ['optimization=0', 'b_lto=false']
# All suites share the OpenCL programs that they build.
test_cache = meson.current_build_dir() / 'opencl_cache'
test_args = ['-DDOCTEST_CONFIG_SUPER_FAST_ASSERTS', '-DWEFT_TEST_CACHE="@0@"'.format(test_cache)]
test_main = static_library(
  'test_main',
  'support/main.cc',
  dependencies: doctest_dep,
  override_options: test_options,
  build_by_default: false,
)

# For tests of the public API.
api_test_dep = declare_dependency(
  compile_args: test_args,
  include_directories: root_include,
  link_with: test_main,
  dependencies: [doctest_dep, weft_dep, threads_dep],
)

# For tests that reach inside the library.
test_internals = static_library(
  'test_internals',
  'support/backends.cc',
  'support/kernel_harness.cc',
  objects: libweft.extract_all_objects(recursive: true),
  cpp_args: test_args + weft_args,
  include_directories: [root_include, public_include],
  dependencies: [doctest_dep, weft_deps],
  override_options: ['optimization=1'],
  build_by_default: false,
)
internal_test_dep = declare_dependency(
  compile_args: test_args + weft_args,
  include_directories: [root_include, public_include],
  link_with: [test_main, test_internals],
  dependencies: [doctest_dep, weft_deps],
)

# Each folder adds its doctest programs here, by suite name:
#   {'sources': files(...), 'dependencies': [...]}, and optionally 'env' and 'cpp_args'.
# Test cases in doctest's suite "slow" run only under `tools/test --full`.
test_programs = {}
subdir('api')
subdir('core')
subdir('os')
# These folders share a program, which is quicker to build than one for each.
compiler_test_sources = []
subdir('shape')
subdir('exec')
subdir('passes')
subdir('bind')
test_programs += {
  'compiler': {'sources': compiler_test_sources, 'dependencies': [internal_test_dep]},
}
subdir('cpu')
subdir('golden')
subdir('port')
if has_onnx and has_training
  subdir('abi')
  subdir('opencl')
  subdir('onnx')
  subdir('train')
  subdir('faults')
  subdir('cli')
  subdir('bindings')
  subdir('fuzz')
  subdir('docs')
  subdir('project')
else
  # The other suites use every part.
  all_programs = test_programs
  test_programs = {}
  foreach name : [
    'absent',
    'attention',
    'core',
    'dense',
    'golden',
    'integer',
    'math',
    'movement',
    'narrow',
    'ops',
  ]
    test_programs += {name: all_programs[name]}
  endforeach
endif

test_executables = {}
foreach name, program : test_programs
  exe = executable(
    name + '_test',
    program['sources'],
    cpp_args: program.get('cpp_args', []),
    dependencies: program['dependencies'],
    override_options: test_options,
    build_by_default: false,
  )
  test_executables += {name: exe}
  env = program.get('env', {})
  test(name, exe, args: ['--test-suite-exclude=slow'], env: env, suite: name, timeout: 900)
  test(name + '_slow', exe, args: ['--test-suite=slow'], env: env, suite: 'slow', timeout: 3600)
endforeach
subdir('port/cpus')
if is_variable('oclgrind')
  subdir('opencl/classes')
endif

# Without this, PoCL compiles each cached kernel a second time when it is first launched.
test_env = {'POCL_WORK_GROUP_SPECIALIZATION': '0'}
add_test_setup('quick', exclude_suites: ['slow'], env: test_env, is_default: true)
add_test_setup('full', env: test_env)
