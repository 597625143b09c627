# The references and the emulated tiles do real work, so they are optimised, unlike the test cases.
dense_support = static_library(
  'dense_support',
  'reference.cc',
  'wide_backend.cc',
  cpp_args: weft_args,
  include_directories: root_include,
  dependencies: weft_deps,
  override_options: ['optimization=1'],
  build_by_default: false,
)
test_programs += {
  'dense': {
    'sources': files('chain_test.cc', 'conv_test.cc', 'extremes_test.cc', 'matmul_test.cc'),
    'dependencies': [declare_dependency(link_with: dense_support), internal_test_dep],
  },
}
