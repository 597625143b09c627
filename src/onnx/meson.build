if not has_onnx
  weft_sources += files('absent.cc')
  subdir_done()
endif

if not (uses_system_headers and cpp.has_header('protozero/pbf_reader.hpp'))
  weft_header_deps += subproject('protozero').get_variable('protozero_dep').as_system()
endif
if not (uses_system_headers and cpp.has_header('xxhash.h'))
  weft_header_deps += subproject('xxhash').get_variable('xxhash_dep').as_system()
endif
subdir('proto')
subdir('import')
subdir('rules')
subdir('export')
