test_programs += {
  'math': {
    'sources': files(
      'accuracy_test.cc',
      'axis_test.cc',
      'driver_test.cc',
      'formula_test.cc',
      'layers_test.cc',
      'lrn_test.cc',
      'reference.cc',
    ),
    'dependencies': [internal_test_dep],
  },
}
