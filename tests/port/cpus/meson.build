# The same programs on other emulated CPUs, each of which traps on the instructions that it lacks.
golden_env = test_programs['golden']['env']

if cpu_family == 'x86_64' and is_plain_build and not meson.is_cross_build()
  emulated_x86 = find_program('emulated_x86.sh')
  best_below_avx2 = 'sse4' in get_option('simd') ? 'sse4' : 'fallback'
  expected_targets = {
    'qemu64': 'fallback', # SSE3
    'Nehalem': best_below_avx2, # no AVX, and no AES
    'SandyBridge': best_below_avx2, # AVX, but not AVX2
    'Haswell,-xsave': best_below_avx2, # AVX2 that the OS has not enabled
    'Haswell': 'avx2' in get_option('simd') ? 'avx2' : best_below_avx2,
  }
  foreach cpu, target : expected_targets
    test(
      'recorded_' + cpu.underscorify(),
      emulated_x86,
      args: [cpu, recorded, target],
      suite: 'slow',
      timeout: 300,
    )
  endforeach
  foreach cpu : ['qemu64', 'Nehalem']
    test(
      'golden_' + cpu,
      emulated_x86,
      args: [cpu, test_executables['golden']],
      env: golden_env + {'WEFT_TEST_BACKEND': expected_targets[cpu]},
      suite: 'slow',
      timeout: 3600,
    )
  endforeach
endif

# tools/builds/aarch64.sh runs all else on a core without dot products.
if cpu_family == 'aarch64' and meson.is_cross_build()
  foreach cpu, tiles : {'cortex-a76': 'dot', 'max': 'matrix'}
    test(
      'integer_' + tiles,
      test_executables['integer'],
      env: {'QEMU_CPU': cpu, 'WEFT_TEST_BYTE_TILES': tiles},
      suite: 'port',
      timeout: 900,
    )
  endforeach
  test(
    'narrow_dot',
    test_executables['narrow'],
    env: {'QEMU_CPU': 'cortex-a76'},
    suite: 'port',
    timeout: 900,
  )
endif
