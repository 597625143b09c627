if not has_onnx
  weft_sources += files('absent.cc')
  subdir_done()
endif

if not (uses_system_headers and cpp.has_header('protozero/pbf_reader.hpp'))
  weft_header_deps += subproject('protozero').get_variable('protozero_dep').as_system()
endif
weft_sources += files(
  'expansion.cc',
  'graph_importer.cc',
  'import.cc',
  'model_proto.cc',
  'node.cc',
  'rules.cc',
  'rules/attention.cc',
  'rules/control.cc',
  'rules/elementwise.cc',
  'rules/generators.cc',
  'rules/images.cc',
  'rules/indexing.cc',
  'rules/linear.cc',
  'rules/normalization.cc',
  'rules/quantization.cc',
  'rules/quantizer_output.cc',
  'rules/recurrent.cc',
  'rules/reductions.cc',
  'rules/sequences.cc',
  'rules/shapes.cc',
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
