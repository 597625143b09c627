test_programs += {'files': {'sources': files('files_test.cc'), 'dependencies': [api_fixture_dep]}}
if not (is_windows or is_macos)
  test_programs += {
    'cores': {
      'sources': files('cgroup_test.cc', 'cores_test.cc'),
      'dependencies': [declare_dependency(link_with: [onnx_writer, api_fixture]), internal_test_dep],
    },
  }
endif
