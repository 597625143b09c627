compiler_test_sources += files('planning_test.cc')
test_programs += {
  'placement': {'sources': files('placement_test.cc'), 'dependencies': [api_fixture_dep]},
}
