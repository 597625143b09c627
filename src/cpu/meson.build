weft_sources += files(
  'cpu_device.cc',
  'simd.cc',
  'thread_pool.cc',
)
subdir('batch_norm')
subdir('dense')
subdir('integer')
subdir('math')
subdir('movement')

# Highway builds every target that it can unless told otherwise. Allow only those asked for.
highway_targets = {'avx512': 'HWY_AVX3', 'avx2': 'HWY_AVX2', 'sse4': 'HWY_SSE4', 'neon': 'HWY_NEON'}
allowed_targets = ['HWY_SCALAR', 'HWY_EMU128']
foreach target : get_option('simd')
  allowed_targets += highway_targets[target]
endforeach
weft_args += [
  '-DHWY_COMPILE_ALL_ATTAINABLE',
  '-DHWY_DISABLED_TARGETS=(~(' + '|'.join(allowed_targets) + '))',
]
