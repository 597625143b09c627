weft_command = disabler()
cli_option = get_option('cli').disable_auto_if(meson.is_subproject())
if cli_option.allowed()
  subdir('cli')
endif
