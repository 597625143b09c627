# The fixture's loops run for every case, so it is worth optimising.
api_fixture = static_library(
  'api_fixture',
  'data.cc',
  'fixture.cc',
  dependencies: api_test_dep.partial_dependency(compile_args: true, includes: true),
  override_options: ['optimization=1'],
  build_by_default: false,
)
api_fixture_dep = declare_dependency(link_with: api_fixture, dependencies: api_test_dep)
