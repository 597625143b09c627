test_programs += {
  'struct_sizes': {'sources': files('struct_size_test.cc'), 'dependencies': [api_fixture_dep]},
}

if library_kind != 'static' and not meson.is_cross_build()
  shared_weft = library_kind == 'both' ? libweft.get_shared_lib() : libweft
  abi_env = {'LIBRARY': shared_weft.full_path()}
  abi_depends = [shared_weft]
  if not is_disabler(weft_command)
    abi_env += {'COMMAND': weft_command.full_path()}
    abi_depends += weft_command
  endif
  test(
    'abi',
    find_program('python3'),
    args: files('abi_test.py'),
    env: abi_env,
    depends: abi_depends,
    suite: 'project',
    timeout: 600,
  )
endif
