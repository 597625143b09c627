compiler_test_sources += files('formula_test.cc')
