test_programs += {
  'compiler': {'sources': files('planning_test.cc'), 'dependencies': [internal_test_dep]},
}
