# The kernel suites again with a GPU's variants: under Oclgrind's checks, and on a driver with more
# extensions.
gpu_class = {'WEFT_TEST_BACKEND': 'opencl', 'WEFT_TEST_OPENCL_CLASS': 'gpu'}
foreach name, cases : {
  'attention': 'attention*',
  'integer': '*largest products*,*depthwise 3x3*',
  'math': 'norms*,rotary*',
  'movement': 'write_rows*,scatter: repeated*',
  'narrow': 'an accelerator*',
  'opencl_graphs': '*launch*,8-bit*,*image',
}
  test(
    'gpu_' + name,
    oclgrind,
    args: [test_executables[name], '--test-case=' + cases],
    env: gpu_class,
    suite: name == 'movement' ? 'opencl' : 'slow',
    timeout: 3600,
  )
endforeach

foreach name, cases : {
  'integer': '*largest products*,*small weights*,*whole vectors*,*cut into*',
  'math': 'norms*,rotary*',
  'narrow': 'an accelerator*',
  'opencl_graphs': '*',
}
  test(
    'intel_' + name,
    intel_runtime,
    args: [test_executables[name], '--test-case=' + cases],
    env: gpu_class,
    suite: 'slow',
    timeout: 3600,
  )
endforeach
