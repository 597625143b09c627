if uses_system_headers and cpp.has_header('nlohmann/json.hpp')
  json_dep = declare_dependency()
else
  json_dep = dependency('nlohmann_json', include_type: 'system', fallback: 'nlohmann_json')
endif

test_programs += {
  'golden': {
    'sources': files('golden_test.cc'),
    'dependencies': [api_fixture_dep, json_dep],
    'env': {'WEFT_GOLDEN_CASES': meson.current_source_dir() / 'cases'},
  },
}
