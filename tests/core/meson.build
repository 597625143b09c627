test_programs += {
  'core': {'sources': files('core_test.cc'), 'dependencies': [internal_test_dep]},
  'cgroup': {
    'sources': files('cgroup_test.cc'),
    'dependencies': [declare_dependency(link_with: [onnx_writer, api_fixture]), internal_test_dep],
  },
}
