test_programs += {
  'onnx': {
    'sources': files(
      'control_test.cc',
      'dynamic_graphs.cc',
      'dynamic_test.cc',
      'files_test.cc',
      'graphs_test.cc',
      'high_rank_test.cc',
      'onnx_file.cc',
      'positions_test.cc',
      'rules_test.cc',
      'state_test.cc',
    ),
    'dependencies': [api_fixture_dep],
  },
  'by_name': {
    'sources': files(
      'borrowed_test.cc',
      'call_test.cc',
      'custom_test.cc',
      'ml_test.cc',
      'onnx_file.cc',
      'trees_test.cc',
    ),
    'dependencies': [api_fixture_dep],
  },
  'layers': {
    'sources': files('attention_cache_test.cc', 'layers_test.cc', 'onnx_file.cc'),
    'dependencies': [api_fixture_dep],
  },
  'fused': {
    'sources': files(
      'fused_test.cc',
      'group_query_test.cc',
      'narrow_weights_test.cc',
      'onnx_file.cc',
    ),
    'dependencies': [api_fixture_dep],
  },
  'decoder': {
    'sources': files('../api/heap_counter.cc', 'decoder_test.cc', 'decoders.cc', 'onnx_file.cc'),
    'dependencies': [api_fixture_dep],
    'cpp_args': get_option('b_sanitize') == 'none' ? [] : ['-DWEFT_TEST_SANITIZED'],
  },
  'limits': {
    'sources': files('hostile_models.cc', 'large_models.cc', 'limits_test.cc', 'onnx_file.cc'),
    'dependencies': [api_fixture_dep],
    'cpp_args': get_option('b_sanitize') == 'none' ? [] : ['-DWEFT_TEST_SANITIZED'],
  },
  'onnx_table': {
    'sources': files('op_table_test.cc'),
    'dependencies': [internal_test_dep],
    'cpp_args': ['-DWEFT_DOCS="@0@"'.format(meson.project_source_root() / 'docs')],
  },
}

# These go through the weft command.
if not cli_option.allowed() or is_disabler(weft_command)
  subdir_done()
endif
onnx_python = find_program('python3')
onnx_packages = find_program('with_packages.sh')
onnx_scripts = [
  # The name, what runs it, the script, the device and the suite.
  ['onnx_models', onnx_python, 'shared_models_test.py', 'cpu', 'onnx'],
  ['onnx_debian_cases', onnx_python, 'debian_cases_test.py', 'cpu', 'onnx'],
  ['onnx_models_opencl', onnx_python, 'shared_models_test.py', 'opencl', 'onnx'],
  ['onnx_models_intel', find_program('../opencl/intel.sh'), 'shared_models_test.py', 'opencl', 'slow'],
  ['onnx_debian_cases_opencl', onnx_python, 'debian_cases_test.py', 'opencl', 'slow'],
  ['onnx_current_cases', onnx_packages, 'current_cases_test.py', 'cpu', 'slow'],
  ['onnx_peer', onnx_packages, 'peer_test.py', 'cpu', 'slow'],
  ['onnx_peer_opencl', onnx_packages, 'peer_test.py', 'opencl', 'slow'],
  ['onnx_fused', onnx_packages, 'fused_ops_test.py', 'cpu', 'slow'],
  ['onnx_fused_opencl', onnx_packages, 'fused_ops_test.py', 'opencl', 'slow'],
  ['onnx_narrow_peer', onnx_packages, 'narrow_peer_test.py', 'cpu', 'slow'],
  ['onnx_narrow_peer_opencl', onnx_packages, 'narrow_peer_test.py', 'opencl', 'slow'],
  ['onnx_classical', onnx_packages, 'classical_test.py', 'cpu', 'slow'],
  ['onnx_classical_opencl', onnx_packages, 'classical_test.py', 'opencl', 'slow'],
  ['onnx_downloads', onnx_packages, 'downloads_test.py', 'cpu', 'slow'],
  ['onnx_language', onnx_packages, 'language_test.py', 'cpu', 'slow'],
]
onnx_decode = executable(
  'decode',
  '../../bench/programs/decode.cc',
  dependencies: weft_dep,
  override_options: ['optimization=0'],
  build_by_default: false,
)
foreach script : onnx_scripts
  test(
    script[0],
    script[1],
    args: (script[0].endswith('_intel') ? ['python3'] : []) + files(script[2]),
    env: {
      'WEFT': weft_command.full_path(),
      'WEFT_DECODE': onnx_decode.full_path(),
      'WEFT_TEST_DEVICE': script[3],
      'WEFT_TEST_CACHE': test_cache,
      'PYTHONDONTWRITEBYTECODE': '1',
    },
    depends: script[0] == 'onnx_language' ? [weft_command, onnx_decode] : weft_command,
    suite: script[4],
    # Those with packages share one environment, which the first of them sets up.
    is_parallel: script[1].full_path() != onnx_packages.full_path(),
    timeout: 3600,
  )
endforeach
