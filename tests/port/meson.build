# Other CPUs, builds that leave parts out, static programs and the size of the library.
python = find_program('python3')
cpu_family = host_machine.cpu_family()
has_opencl = opencl_dep.found()
is_plain_build = get_option('b_sanitize') == 'none' and not get_option('b_coverage')

if has_onnx and has_training and has_opencl
  # These files are what differs in a build without any of the parts. They come before the library's
  # other objects, so the linker takes them in place of the usual ones.
  absent_args = ['-DWEFT_HAS_OPENCL=0', '-DWEFT_HAS_ONNX=0', '-DWEFT_HAS_TRAINING=0']
  without_parts = static_library(
    'without_parts',
    '../../capi/context.cc',
    '../../capi/opencl.cc',
    '../../capi/train_absent.cc',
    '../../src/passes/autodiff_absent.cc',
    '../../src/onnx/absent.cc',
    '../../src/runtime/devices.cc',
    cpp_args: absent_args,
    include_directories: [root_include, public_include],
    override_options: test_options,
    build_by_default: false,
  )
  absent_dep = declare_dependency(
    compile_args: test_args + absent_args,
    include_directories: [root_include, public_include],
    link_whole: without_parts,
    link_with: [api_fixture, test_main, test_internals],
    # The library's units define these functions again, among others that the test needs.
    link_args: '-Wl,--allow-multiple-definition',
    dependencies: [doctest_dep, weft_link_deps],
  )
else
  absent_dep = declare_dependency(compile_args: feature_args, dependencies: api_fixture_dep)
endif
test_programs += {'absent': {'sources': files('absent_test.cc'), 'dependencies': [absent_dep]}}

run_cases = executable(
  'run_cases',
  '../api/data.cc',
  'run_cases.cc',
  include_directories: root_include,
  dependencies: weft_dep,
  override_options: test_options,
  build_by_default: false,
)
no_bytecode = {'PYTHONDONTWRITEBYTECODE': '1'}
if 'parts_at_run_time.h' in ' '.join(get_option('cpp_args'))
  test('parts', python, args: [files('parts_test.py'), run_cases], env: no_bytecode, timeout: 900)
endif
if not is_disabler(weft_command) and is_plain_build and not meson.is_cross_build()
  test(
    'needs',
    python,
    args: files('needs_test.py'),
    env: no_bytecode + {'WEFT': weft_command.full_path()},
    depends: weft_command,
    suite: 'port',
    timeout: 300,
  )
  test(
    'trimmed',
    find_program('../onnx/with_packages.sh'),
    args: files('trimmed_test.py'),
    env: no_bytecode,
    suite: 'slow',
    is_parallel: false,
    timeout: 3600,
  )
endif

if is_windows
  header_arguments = [meson.project_source_root() / 'include', cpp.cmd_array()[-1]]
  test('msvc_headers', find_program('msvc_headers.sh'), args: header_arguments, suite: 'port')
  if library_kind == 'both'
    test(
      'cmake_package',
      find_program('cmake_package.sh'),
      args: [meson.project_build_root(), meson.get_compiler('c').cmd_array()[-1]],
      depends: [libweft.get_shared_lib(), libweft.get_static_lib()],
      suite: 'port',
      timeout: 300,
    )
  endif
endif

recorded = executable('recorded', 'recorded.c', dependencies: weft_dep, build_by_default: false)
uses_neon = has_neon and 'neon' in get_option('simd')
if uses_neon
  test('neon', recorded, args: 'neon', suite: 'port', timeout: 300)
endif

# On x86 with SIMD targets, the test could not know which one to expect.
if (
  not has_opencl
  and library_kind != 'shared'
  and is_plain_build
  and not get_option('b_lto')
  and (uses_neon or get_option('simd').length() == 0)
)
  static_libweft = library_kind == 'both' ? libweft.get_static_lib() : libweft
  test(
    'static',
    python,
    # Meson names the emulator only to a test with an argument that was built for the board.
    args: [files('static_test.py'), static_libweft],
    env: {
      'COMPILER': ' '.join(meson.get_compiler('c').cmd_array()),
      'SIMD': uses_neon ? 'neon' : 'fallback',
      'HAS_ONNX': has_onnx.to_int().to_string(),
    },
    suite: 'port',
    timeout: 600,
  )
endif

# The limits are for Debian's GCC: with the default options on x86, and those of the cross file on Arm.
limit_bytes = 0
is_usual_gcc = cpp.get_id() == 'gcc' and not is_windows and 'conda' not in cpp.cmd_array()[-1]
if is_usual_gcc and cpu_family == 'x86_64' and optimization == '2'
  limit_bytes = 4000000
elif is_usual_gcc and cpu_family == 'aarch64' and meson.is_cross_build() and not has_opencl
  limit_bytes = 2000000
endif
if is_plain_build and library_kind != 'static'
  test(
    'library',
    python,
    args: files('library_test.py'),
    env: {
      'LIBRARY': libweft.full_path(),
      'STRIP': limit_bytes > 0 ? find_program('strip').full_path() : '',
      'LINKS_OPENCL': (has_opencl and get_option('link_opencl')).to_string(),
      'LIMIT_BYTES': limit_bytes.to_string(),
    },
    depends: libweft,
    suite: 'port',
  )
endif
