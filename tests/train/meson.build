test_programs += {
  'train': {
    'sources': files('gradient_test.cc', 'variables_test.cc'),
    'dependencies': [api_fixture_dep],
  },
}
