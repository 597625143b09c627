# Tests of the project as a whole: its scripts, and what it installs.
python = find_program('python3')
test('scripts', python, args: files('scripts_test.py'), suite: 'project')
test('names', python, args: files('names_test.py'), suite: 'project')

test(
  'examples',
  python,
  args: [files('examples_test.py'), meson.project_build_root() / 'examples', test_cache],
  env: {
    'HAS_OPENCL': opencl_dep.found().to_string(),
    'PYTHONDONTWRITEBYTECODE': '1',
    'PYTHONPATH': meson.project_source_root() / 'tests/cli',
  },
  depends: embedding_examples,
  suite: 'project',
  timeout: 300,
)

foreach demo : [['demo', 'Demo', 'project'], ['demo_training', 'FullTraining', 'slow']]
  test(
    demo[0],
    python,
    args: [files('demo_test.py'), demo[1]],
    env: {'CLASSIFY': fashion_classify.full_path(), 'TRAIN': fashion_train.full_path()},
    depends: [fashion_classify, fashion_train],
    suite: demo[2],
    is_parallel: demo[2] != 'slow',
    timeout: 900,
  )
endforeach

# These build programs with the system's plain compiler, and run them.
if not meson.is_cross_build() and get_option('b_sanitize') == 'none' and library_kind == 'both'
  test(
    'install',
    python,
    args: files('install_test.py'),
    env: {'BUILD_DIR': meson.project_build_root()},
    depends: [libweft.get_shared_lib(), libweft.get_static_lib(), weft_command],
    suite: 'project',
    timeout: 600,
  )
  test(
    'consumers',
    python,
    args: files('consumer_test.py'),
    env: {'BUILD_DIR': meson.project_build_root()},
    suite: ['project', 'slow'],
    is_parallel: false,
    timeout: 3600,
  )
endif
