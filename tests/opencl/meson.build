if not opencl_dep.found()
  subdir_done()
endif

test_programs += {
  'opencl': {
    'sources': files(
      'cache_test.cc',
      'failure_test.cc',
      'interop_test.cc',
      'running_test.cc',
      'spy.cc',
    ),
    'dependencies': [
      declare_dependency(link_with: api_fixture),
      opencl_dep.as_system(),
      internal_test_dep,
    ],
  },
  'opencl_graphs': {'sources': files('graphs_test.cc'), 'dependencies': [internal_test_dep]},
  'opencl_inside': {
    'sources': files('../cpu/elementwise/reference.cc', 'generated_test.cc', 'tuning_test.cc'),
    'dependencies': [internal_test_dep],
  },
}

variants = executable(
  'variants_test',
  '../cpu/elementwise/reference.cc',
  'reference.cc',
  'variants_test.cc',
  link_with: dense_support,
  dependencies: internal_test_dep,
  override_options: test_options,
  build_by_default: false,
)
# Oclgrind builds the GPU kernels several times quicker than PoCL does.
oclgrind = find_program('oclgrind.sh')
intel_runtime = find_program('intel.sh')
limited = ['--max-wgsize', '256', variants]
long_cases = 'gpu: Winograd*,gpu: f16*'
test(
  'oclgrind_256',
  oclgrind,
  args: [limited, '--test-case=gpu:*', '--test-case-exclude=' + long_cases],
  suite: 'opencl',
  timeout: 900,
)
test(
  'oclgrind_256_slow',
  oclgrind,
  args: [limited, '--test-case=' + long_cases],
  suite: 'slow',
  timeout: 3600,
)
test('oclgrind', oclgrind, args: [variants, '--test-case-exclude=values:*,driver:*'], suite: 'slow', timeout: 3600)
test(
  'opencl_variants',
  variants,
  args: '--test-case=gpu: depthwise*,gpu: work*,driver:*',
  suite: 'slow',
  timeout: 3600,
)

test('opencl_values', variants, args: '--test-case=values:*', suite: 'opencl', timeout: 900)

if is_variable('weft_command')
  test(
    'rusticl',
    find_program('rusticl.sh'),
    args: [weft_command, variants, '--test-case=driver:*'],
    suite: 'slow',
    timeout: 1800,
  )
  foreach name, group : {'opencl': 'Quick', 'slow': 'Slow'}
    test(
      'opencl_command_' + group.to_lower(),
      find_program('python3'),
      args: [files('command_test.py'), group],
      env: {
        'WEFT': weft_command.full_path(),
        'WEFT_TEST_CACHE': test_cache,
        'PYTHONPATH': meson.current_source_dir() / '..' / 'cli',
        'PYTHONDONTWRITEBYTECODE': '1',
      },
      depends: weft_command,
      suite: name,
      timeout: 1800,
    )
  endforeach
endif
