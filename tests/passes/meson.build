compiler_test_sources += files('quantized_test.cc')
test_programs += {
  'patterns': {'sources': files('pattern_test.cc'), 'dependencies': [api_fixture_dep]},
  'slices': {
    'sources': files('../onnx/onnx_file.cc', 'slices_test.cc'),
    'dependencies': [api_fixture_dep],
  },
}
