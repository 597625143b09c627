weft_command = disabler()
cli_option = get_option('cli').disable_auto_if(meson.is_subproject() or is_trimmed).require(
  not is_windows,
  error_message: 'the weft command is not built for Windows',
).require(
  has_onnx,
  error_message: 'the weft command needs -Donnx=enabled',
)
image_library = disabler()
if cli_option.allowed() or not meson.is_subproject()
  subdir('image')
endif
if cli_option.allowed()
  subdir('cli')
endif
