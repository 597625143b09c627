test_programs += {
  'cgroup': {
    'sources': files('cgroup_test.cc'),
    'dependencies': [declare_dependency(link_with: [onnx_writer, api_fixture]), internal_test_dep],
  },
}
