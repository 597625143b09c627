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
weft_sources += files(
  'dry_run.cc',
  'expansion.cc',
  'graph_importer.cc',
  'high_rank.cc',
  'import.cc',
  'model_proto.cc',
  'narrowest_type.cc',
  'node.cc',
  'pinned_file.cc',
  'parameter_finder.cc',
  'rules.cc',
  'rules/attention.cc',
  'rules/control.cc',
  'rules/elementwise.cc',
  'rules/generators.cc',
  'rules/images.cc',
  'rules/indexing.cc',
  'rules/linear.cc',
  'rules/movement.cc',
  'rules/normalization.cc',
  'rules/quantization.cc',
  'rules/quantizer_output.cc',
  'rules/recurrent.cc',
  'rules/reductions.cc',
  'rules/reshaping.cc',
  'rules/retired.cc',
  'rules/sequences.cc',
  'rules/signal.cc',
  'rules/window_attributes.cc',
  'rules/windows.cc',
  'schedule.cc',
  'source.cc',
  'tensor_proto.cc',
  'weights.cc',
  'wire.cc',
)
subdir('export')
