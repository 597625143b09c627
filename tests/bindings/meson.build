# The tests of the Rust and Go bindings, against the shared library of this build folder.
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
  'go',
  files('go_test.sh'),
  args: meson.project_build_root(),
  env: {'WEFT_TEST_CACHE': test_cache},
  depends: shared_weft,
  suite: 'bindings',
  timeout: 900,
)
