test_programs += {
  'arguments': {
    'sources': files('arguments.cc', 'arguments_test.cc'),
    'dependencies': [api_fixture_dep],
  },
}
test(
  'faults_coverage',
  find_program('python3'),
  args: [files('coverage_test.py'), libweft],
  suite: 'faults',
)

# The names of these functions in object files depend on the platform.
size_code = cpp.sizeof('size_t', prefix: '#include <cstddef>') == 8 ? 'm' : 'j'
offset_suffix = cpp.get_define('__GLIBC__', prefix: '#include <cstddef>') == '' ? '' : '64'
injector_args = []
foreach name : [
  '_Zna' + size_code,
  '_Znw' + size_code,
  '_Znw' + size_code + 'RKSt9nothrow_t',
  '_Znw' + size_code + 'St11align_val_t',
  'close',
  'fsync',
  'malloc',
  'mmap' + offset_suffix,
  'open' + offset_suffix,
  'posix_memalign',
  'pread' + offset_suffix,
  'pthread_create',
  'rename',
  'write',
]
  injector_args += '-Wl,--wrap=' + name
endforeach

# The order matters: see cpu_test.cc.
fault_sources = files(
  'cpu_test.cc',
  'fork_test.cc',
  'injector.cc',
  'scenarios.cc',
  'sweep.cc',
)
if opencl_dep.found()
  fault_sources += files('../opencl/spy.cc', 'opencl_test.cc')
endif
test_programs += {
  'faults': {
    # Last, because Clang refuses OpenCL's headers after a definition of posix_memalign.
    'sources': fault_sources + files('../api/heap_counter.cc'),
    'dependencies': [
      declare_dependency(link_with: [onnx_writer, api_fixture], link_args: injector_args),
      internal_test_dep,
    ],
    'cpp_args': [
      '-DWEFT_SIZE_CODE="@0@"'.format(size_code),
      '-DWEFT_OFFSET_SUFFIX="@0@"'.format(offset_suffix),
    ] + (get_option('b_sanitize') == 'none' ? [] : ['-DWEFT_TEST_SANITIZED']),
  },
}
