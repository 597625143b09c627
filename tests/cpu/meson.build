# The references and the emulated tiles do real work, so they are optimised, unlike the test cases.
dense_support = static_library(
  'dense_support',
  'product/reference.cc',
  'product/wide_backend.cc',
  cpp_args: weft_args,
  include_directories: root_include,
  dependencies: weft_deps,
  override_options: ['optimization=1'],
  build_by_default: false,
)
test_programs += {
  'attention': {
    'sources': files('attention/attention_test.cc'),
    'dependencies': [internal_test_dep],
  },
  'dense': {
    'sources': files(
      'conv/chain_test.cc',
      'conv/conv_test.cc',
      'conv/extremes_test.cc',
      'product/matmul_test.cc',
    ),
    'dependencies': [declare_dependency(link_with: dense_support), internal_test_dep],
  },
  'narrow': {
    'sources': files('product/narrow_test.cc', 'product/staged_test.cc'),
    'dependencies': [declare_dependency(link_with: dense_support), internal_test_dep],
  },
  'math': {
    'sources': files(
      'elementwise/accuracy_test.cc',
      'elementwise/driver_test.cc',
      'elementwise/formula_test.cc',
      'elementwise/reference.cc',
      'product/determinant_test.cc',
      'rows/axis_test.cc',
      'rows/layers_test.cc',
      'rows/lrn_test.cc',
    ),
    'dependencies': [internal_test_dep],
  },
}
subdir('integer')
subdir('movement')
