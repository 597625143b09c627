# The Rust and Go bindings keep up with the headers.
python = find_program('python3')
test('coverage', python, args: files('coverage_test.py'), suite: 'bindings')
generator = files('../../bindings/rust/weft-sys/generate.py')
test('rust_sys', python, args: [generator, '--check'], suite: 'bindings')

# Their own tests run against the shared library of this build folder.
can_test_bindings = (
  not meson.is_cross_build()
  and get_option('b_sanitize') == 'none'
  and get_option('default_library') != 'static'
  and has_onnx
  and has_training
  and opencl_dep.found()
)
if not can_test_bindings
  subdir_done()
endif

test(
  'python',
  files('python_test.sh'),
  args: [python_module, is_disabler(python_module) ? '' : interpreter.full_path()],
  env: {'WEFT_TEST_CACHE': test_cache},
  suite: 'bindings',
  timeout: 900,
)
foreach name : ['packaging', 'applications']
  test(
    'python_' + name,
    python,
    args: files('python_' + name + '_test.py'),
    env: {'PYTHONDONTWRITEBYTECODE': '1'},
    suite: 'slow',
    is_parallel: false,
    timeout: 3600,
  )
endforeach
test(
  'rust',
  files('rust_test.sh'),
  args: meson.project_build_root(),
  depends: shared_weft,
  suite: 'bindings',
  timeout: 900,
)
test(
  'go',
  files('go_test.sh'),
  args: meson.project_build_root(),
  env: {'WEFT_TEST_CACHE': test_cache},
  depends: shared_weft,
  suite: 'bindings',
  timeout: 900,
)
