test_programs += {
  'movement': {
    'sources': files(
      'copy_test.cc',
      'thread_pool_test.cc',
    ),
    'dependencies': [internal_test_dep],
  },
}
