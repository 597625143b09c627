test_programs += {'core': {'sources': files('core_test.cc'), 'dependencies': [internal_test_dep]}}
