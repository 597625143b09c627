if not has_training
  subdir_done()
endif

if not (uses_system_headers and cpp.has_header('nlohmann/json.hpp'))
  weft_header_deps += dependency(
    'nlohmann_json',
    version: '>=3.9',
    include_type: 'system',
    fallback: 'nlohmann_json',
  )
endif
weft_sources += files(
  'checkpoint.cc',
  'layers.cc',
  'master.cc',
  'optimizer.cc',
  'parameters.cc',
  'safetensors.cc',
)
