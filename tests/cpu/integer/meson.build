test_programs += {'integer': {'sources': files('conv_test.cc'), 'dependencies': [internal_test_dep]}}
