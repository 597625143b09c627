# The command is tested from outside, as people use it, with nothing but Python's own library.
foreach name : ['usage', 'tensor_files', 'images', 'reports', 'decoders', 'check']
  test(
    'cli_' + name,
    find_program('python3'),
    args: files(name + '_test.py'),
    env: {'WEFT': weft_command.full_path(), 'PYTHONDONTWRITEBYTECODE': '1'},
    depends: weft_command,
    suite: 'cli',
    timeout: 300,
  )
endforeach
