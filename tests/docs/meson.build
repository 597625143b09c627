# The manual's code is compiled and run.
python = find_program('python3')
c_api_code = []
foreach language : ['c', 'cpp']
  c_api_code += custom_target(
    input: ['extract.py', meson.project_source_root() / 'docs/c-api.md'],
    output: 'c_api_' + language + '.inc',
    command: [python, '@INPUT@', language, '@OUTPUT@'],
  )
endforeach
language_code = custom_target(
  input: ['extract.py', meson.project_source_root() / 'docs/language-models.md'],
  output: 'language_models.inc',
  command: [python, '@INPUT@', 'cpp', '@OUTPUT@'],
)

test_programs += {
  'docs': {
    'sources': [
      files('c_api_test.cc', 'language_models_test.cc', 'snippets.c'),
      c_api_code,
      language_code,
    ],
    'dependencies': [api_fixture_dep, declare_dependency(include_directories: '.')],
  },
}
test('pages', python, args: files('pages_test.py'), suite: 'docs')
