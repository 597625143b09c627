# The kernel suites again, with a GPU's variants, under Oclgrind's checks.
foreach name, cases : {
  'attention': 'attention*',
  'math': 'norms*,rotary*',
  'movement': 'write_rows*,scatter: repeated*',
  'narrow': 'an accelerator*',
}
  test(
    'gpu_' + name,
    oclgrind,
    args: [test_executables[name], '--test-case=' + cases],
    env: {'WEFT_TEST_BACKEND': 'opencl', 'WEFT_TEST_OPENCL_CLASS': 'gpu'},
    suite: name == 'movement' ? 'opencl' : 'slow',
    timeout: 3600,
  )
endforeach
