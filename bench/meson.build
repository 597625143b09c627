executable('eager', 'eager.cc', dependencies: weft_dep)
executable('movement', 'movement.cc', 'movement_cases.cc', dependencies: weft_dep)
executable('shapes', 'shapes.cc', dependencies: weft_dep)

# oneDNN ships no pkg-config file. Without a prefix, the system's folders are searched.
onednn_prefix = get_option('onednn_prefix')
onednn_lib_dirs = onednn_prefix == '' ? [] : [onednn_prefix / 'lib']
onednn_args = onednn_prefix == '' ? [] : ['-isystem', onednn_prefix / 'include']
onednn_lib = cpp.find_library('dnnl', dirs: onednn_lib_dirs, required: onednn_prefix != '')
if onednn_lib.found()
  executable(
    'layers',
    'layers.cc',
    'layers_onednn.cc',
    cpp_args: onednn_args,
    # It may come with a newer C++ library than the compiler's, which it finds when it is loaded.
    link_args: ['-Wl,--allow-shlib-undefined'],
    build_rpath: ':'.join(onednn_lib_dirs),
    dependencies: [weft_dep, onednn_lib, cpp.find_library('dl', required: false)],
  )
endif
