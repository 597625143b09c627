# The Python package. pyproject.toml asks for it; otherwise its module is built only for the tests.
is_wheel = get_option('python')
can_load_module = not meson.is_cross_build() and get_option('b_sanitize') == 'none'
python_module = disabler()
if not is_wheel and (get_option('tests').disabled() or meson.is_subproject() or not can_load_module)
  subdir_done()
endif
interpreter = import('python').find_installation(required: is_wheel, pure: false)
if not interpreter.found() or library_kind == 'shared'
  subdir_done()
endif
python_dep = interpreter.dependency(required: is_wheel, version: '>=3.10')
if not python_dep.found()
  subdir_done()
endif

# It carries its own copy of the library, and uses only the stable ABI, so one build serves every
# Python from 3.10 on.
python_module = shared_module(
  '_native',
  'native/arrays.cc',
  'native/custom_ops.cc',
  'native/module.cc',
  'native/objects.cc',
  'native/run.cc',
  name_prefix: '',
  name_suffix: 'abi3.so',
  cpp_args: ['-DPy_LIMITED_API=0x030A0000', '-DPY_SSIZE_T_CLEAN'],
  include_directories: public_include,
  dependencies: python_dep.as_system(),
  link_with: library_kind == 'both' ? libweft.get_static_lib() : libweft,
  link_args: cpp.get_supported_link_arguments('-Wl,--exclude-libs=ALL', '-Wl,--gc-sections'),
  gnu_symbol_visibility: 'inlineshidden',
  override_options: ['optimization=s'],
  build_by_default: is_wheel,
  install: is_wheel,
  install_dir: interpreter.get_install_dir() / 'weft',
  install_tag: 'python-runtime',
)
if is_wheel
  install_subdir('weft', install_dir: interpreter.get_install_dir(), install_tag: 'python-runtime')
  alias_target('wheel_files', python_module, weft_command)
endif
