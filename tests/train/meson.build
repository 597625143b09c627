train_args = [
  '-DWEFT_TRAIN_TEST_FOLDER="@0@"'.format(meson.current_source_dir()),
  '-DWEFT_EXAMPLE_MODEL="@0@"'.format(
    meson.project_source_root() / 'examples/fashion_mnist/model.onnx',
  ),
]
training_page_code = custom_target(
  input: ['../docs/extract.py', meson.project_source_root() / 'docs/training.md'],
  output: 'training_c.inc',
  command: [find_program('python3'), '@INPUT@', 'c', '@OUTPUT@'],
)
train_test = executable(
  'train_test',
  '../api/heap_counter.cc',
  'checkpoint_test.cc',
  'gradient_test.cc',
  'imported_test.cc',
  'precision_test.cc',
  'race_test.cc',
  'save_test.cc',
  'saved.cc',
  'step_test.cc',
  'support.cc',
  'variables_test.cc',
  training_page_code,
  cpp_args: train_args + (get_option('b_sanitize') == 'none' ? [] : ['-DWEFT_TEST_SANITIZED']),
  dependencies: api_fixture_dep,
  override_options: test_options,
  build_by_default: false,
)
# Apart, because they write their own ONNX files.
test_programs += {
  'parameters': {'sources': files('parameters_test.cc'), 'dependencies': [api_fixture_dep]},
}
save_extents_test = executable(
  'save_extents_test',
  'save_extents_test.cc',
  'saved.cc',
  dependencies: api_fixture_dep,
  override_options: test_options,
  build_by_default: false,
)
test('save_extents', save_extents_test, suite: 'train', timeout: 900)
test('train', train_test, args: ['--test-suite-exclude=slow'], suite: 'train', timeout: 900)
test('train_slow', train_test, args: ['--test-suite=slow'], suite: 'slow', timeout: 3600)
test(
  'train_peers',
  find_program('../onnx/with_packages.sh'),
  args: files('peers_test.py'),
  env: {'TRAIN_TEST': train_test.full_path(), 'EXTENTS_TEST': save_extents_test.full_path()},
  depends: [train_test, save_extents_test],
  suite: 'slow',
  is_parallel: false,
  timeout: 3600,
)

if cli_option.allowed() and not is_disabler(weft_command)
  test(
    'fine_tune',
    find_program('python3'),
    args: files('fine_tune_test.py'),
    env: {
      'FINE_TUNE': fine_tune.full_path(),
      'WEFT': weft_command.full_path(),
      'PYTHONDONTWRITEBYTECODE': '1',
    },
    depends: [fine_tune, weft_command],
    suite: 'train',
    timeout: 300,
  )
endif
