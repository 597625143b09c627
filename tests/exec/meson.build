compiler_test_sources += files('weight_cache_test.cc')
