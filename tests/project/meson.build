# Tests of the project as a whole: its scripts, and what it installs.
python = find_program('python3')
test('scripts', python, args: files('scripts_test.py'), suite: 'project')

test(
  'demo',
  python,
  args: [files('demo_test.py')],
  env: {'CLASSIFY': fashion_classify.full_path()},
  depends: fashion_classify,
  suite: 'project',
  timeout: 300,
)

if get_option('default_library') == 'both' and not meson.is_cross_build()
  test(
    'install',
    python,
    args: files('install_test.py'),
    env: {'BUILD_DIR': meson.project_build_root()},
    depends: [libweft.get_shared_lib(), libweft.get_static_lib(), weft_command],
    suite: 'project',
    timeout: 300,
  )
endif
