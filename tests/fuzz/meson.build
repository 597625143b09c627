# The targets run in two programs: the test that replays them, and, where the compiler has libFuzzer,
# the fuzzer that tools/fuzz starts.
if not (has_onnx and has_training)
  subdir_done()
endif
fuzz_has_command = cli_option.allowed() and not is_disabler(weft_command)
fuzz_options = {
  'cpp_args': weft_args + ['-DWEFT_FUZZ_COMMAND=@0@'.format(fuzz_has_command.to_int())],
  'include_directories': [root_include, public_include],
  'dependencies': weft_deps,
  'build_by_default': false,
}
fuzz_sources = files(
  '../api/data.cc',
  'checkpoint_target.cc',
  'library_calls.cc',
  'onnx_mutator.cc',
  'onnx_seeds.cc',
  'onnx_targets.cc',
  'op_step.cc',
  'ops_target.cc',
  'target.cc',
)
fuzz_libraries = [onnx_writer, test_internals]
if fuzz_has_command
  fuzz_sources += files('command_targets.cc')
  fuzz_libraries += cli_files
endif
# Apart from the others, since the library's own names clash with those of its C++ wrapper.
if opencl_dep.found()
  fuzz_libraries += static_library(
    'fuzz_kernel_cache',
    'kernel_cache_target.cc',
    override_options: test_options,
    kwargs: fuzz_options,
  )
endif
fuzz_targets = static_library(
  'fuzz_targets',
  fuzz_sources,
  link_with: fuzz_libraries,
  override_options: test_options,
  kwargs: fuzz_options,
)

test_programs += {
  'fuzz': {
    'sources': files('replay_test.cc'),
    'dependencies': [declare_dependency(link_with: fuzz_targets), internal_test_dep],
    'cpp_args': ['-DWEFT_FUZZ_FINDINGS="@0@"'.format(meson.current_source_dir() / 'findings')],
  },
}

# A target in every configuration, so that the linters see it.
fuzz_main = static_library('fuzz_main', 'fuzzer.cc', kwargs: fuzz_options)
if cpp.get_id() == 'clang' and get_option('b_sanitize').contains('address')
  executable(
    'fuzzer',
    link_whole: fuzz_main,
    link_with: fuzz_targets,
    link_args: '-fsanitize=fuzzer',
    kwargs: fuzz_options,
  )
endif
