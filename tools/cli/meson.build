# allow_fallback lets an optional dependency use its wrap too.
header_only = {'required': cli_option, 'include_type': 'system', 'allow_fallback': true}
cli11_dep = dependency('CLI11', version: '>=2.1', kwargs: header_only)
json_dep = dependency('nlohmann_json', version: '>=3.9', kwargs: header_only)
if not (cli11_dep.found() and json_dep.found()) or is_disabler(image_library)
  subdir_done()
endif

# Nothing here is hot, and optimising the two header-only libraries triples their compile time.
cli_adapters = static_library(
  'cli_adapters',
  'command.cc',
  'json.cc',
  dependencies: [weft_dep.partial_dependency(includes: true), cli11_dep, json_dep],
  override_options: ['optimization=0'],
)

# The readers of its input files, which work from memory.
cli_files = static_library(
  'cli_files',
  'host_array.cc',
  'labels.cc',
  'npy.cc',
  'text.cc',
  include_directories: public_include,
  link_with: image_library,
  dependencies: [utfcpp_dep, dependency('iconv')],
  override_options: ['optimization=1'],
)

# The command carries its own copy of the library, so it runs from wherever it is installed.
weft_command = executable(
  'weft',
  'bench.cc',
  'check.cc',
  'comparison.cc',
  'devices.cc',
  'files.cc',
  'info.cc',
  'inputs.cc',
  'main.cc',
  'precision_cost.cc',
  'preprocess.cc',
  'profile.cc',
  'progress.cc',
  'run.cc',
  'runtime.cc',
  'test_case.cc',
  'tune.cc',
  'workload.cc',
  include_directories: [root_include, public_include],
  link_with: [
    cli_adapters,
    cli_files,
    get_option('default_library') == 'both' ? libweft.get_static_lib() : libweft,
  ],
  link_args: cpp.get_supported_link_arguments('-Wl,--gc-sections'),
  override_options: ['optimization=1'],
  install: true,
)
