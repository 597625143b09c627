# Relative paths start at the top of the source tree: that of the parent project, if there is one.
trim_entries = []
foreach entry : get_option('models')
  path = meson.global_source_root() / entry
  is_file = import('fs').is_file(path)
  trim_entries += is_file ? files(path) : entry
endforeach
trim_result = run_command(
  find_program('parts.py'),
  trim_entries,
  opencl_dep.found() ? ['opencl'] : [],
  check: false,
)
if trim_result.returncode() != 0
  error(trim_result.stderr().strip())
endif
parts_args = ['-DWEFT_PARTS="@0@"'.format(trim_result.stdout().strip())]
