# The fixture's loops run for every case, so it is worth optimising.
api_fixture = static_library(
  'api_fixture',
  'data.cc',
  'fixture.cc',
  dependencies: api_test_dep.partial_dependency(compile_args: true, includes: true),
  override_options: ['optimization=1'],
  build_by_default: false,
)
onnx_writer = static_library(
  'onnx_writer',
  '../onnx/onnx_writer.cc',
  include_directories: [root_include, public_include],
  override_options: test_options,
  build_by_default: false,
)
api_fixture_dep = declare_dependency(link_with: [onnx_writer, api_fixture], dependencies: api_test_dep)

test_programs += {
  'api': {
    'sources': files(
      'abi_test.cc',
      'decoder_test.cc',
      'dlpack_test.cc',
      'graph_test.cc',
      'invalid_test.cc',
      'model_test.cc',
      'tensor_test.cc',
      'wrapper_test.cc',
    ),
    'dependencies': [api_fixture_dep],
  },
  'ops': {
    'sources': files(
      'elementwise_test.cc',
      'frame_test.cc',
      'movement_test.cc',
      'pitfalls_test.cc',
      'range_test.cc',
      'reduce_test.cc',
      'window_test.cc',
    ),
    'dependencies': [api_fixture_dep],
  },
  'soak': {
    'sources': files('../../bench/programs/soak_workload.cc', 'soak_test.cc'),
    'dependencies': [api_test_dep],
  },
  'host': {
    'sources': files('heap_counter.cc', 'host_test.cc'),
    'dependencies': [api_fixture_dep],
    'cpp_args': get_option('b_sanitize') == 'none' ? [] : ['-DWEFT_TEST_SANITIZED'],
  },
}

test(
  'headers',
  find_program('check_headers.sh'),
  args: [
    meson.project_source_root() / 'include',
    ' '.join(meson.get_compiler('c').cmd_array()),
    ' '.join(cpp.cmd_array()),
  ],
  suite: 'api',
  timeout: 300,
)
test_programs += {'batch': {'sources': files('batch_test.cc'), 'dependencies': [api_fixture_dep]}}

if get_option('default_library') == 'both' and get_option('b_sanitize') == 'none'
  test(
    'dlpack_numpy',
    find_program('../onnx/with_packages.sh'),
    args: [files('dlpack_numpy_test.py'), libweft.get_shared_lib()],
    suite: 'slow',
    timeout: 900,
  )
endif
