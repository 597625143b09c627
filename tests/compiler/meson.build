test_programs += {
  'compiler': {
    'sources': files('planning_test.cc', 'quantized_test.cc', 'weight_cache_test.cc'),
    'dependencies': [internal_test_dep],
  },
  'placement': {'sources': files('placement_test.cc'), 'dependencies': [api_fixture_dep]},
  'patterns': {'sources': files('pattern_test.cc'), 'dependencies': [api_fixture_dep]},
}
