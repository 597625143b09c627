weft_sources += files(
  'cpu_device.cc',
  'simd.cc',
  'thread_pool.cc',
)
subdir('attention')
subdir('conv')
subdir('elementwise')
subdir('integer')
subdir('ml')
subdir('movement')
subdir('product')
subdir('rows')

# Highway's assertions would abort the host. Without AES, more CPUs can run the x86 targets.
highway_args = ['-DHWY_IS_DEBUG_BUILD=0', '-DHWY_DISABLE_PCLMUL_AES']
if host_machine.cpu_family() == 'arm'
  # Highway's f16 type does not exist without this.
  highway_args += cpp.get_supported_arguments('-mfp16-format=ieee')
endif
has_neon = cpp.get_define('__ARM_NEON') != '' and cpp.get_define('__ARM_FEATURE_FMA') != ''
if has_neon and 'neon' in get_option('simd')
  # The compiler assumes NEON anyway. Only 32-bit Arm needs the fallback as well, for f64.
  highway_args += [
    cpp.sizeof('void*') == 8 ? '-DHWY_COMPILE_ONLY_STATIC' : '-DHWY_COMPILE_ALL_ATTAINABLE',
    '-DHWY_DISABLED_TARGETS=(HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)',
  ]
else
  # Highway builds every target that it can unless told otherwise. Allow only those asked for.
  allowed_targets = ['HWY_SCALAR', 'HWY_EMU128']
  foreach name, target : {'avx512': 'HWY_AVX3', 'avx2': 'HWY_AVX2', 'sse4': 'HWY_SSE4'}
    allowed_targets += name in get_option('simd') ? [target] : []
  endforeach
  highway_args += [
    '-DHWY_COMPILE_ALL_ATTAINABLE',
    '-DHWY_DISABLED_TARGETS=(~(' + '|'.join(allowed_targets) + '))',
  ]
endif
