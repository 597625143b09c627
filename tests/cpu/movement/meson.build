test_programs += {
  'movement': {
    'sources': files(
      'thread_pool_test.cc',
    ),
    'dependencies': [internal_test_dep],
  },
}
