test_programs += {
  'movement': {
    'sources': files(
      'copy_test.cc',
      'indexing_test.cc',
      'pool_test.cc',
      'resize_test.cc',
      'thread_pool_test.cc',
      'write_rows_test.cc',
    ),
    'dependencies': [internal_test_dep],
  },
}
