weft_sources += files(
  'dynamic_quantization.cc',
  'fused_layers.cc',
  'fused_norms.cc',
  'group_query_attention.cc',
  'multi_head_attention.cc',
  'quantizer_output.cc',
  'rotary.cc',
  'shared.cc',
)
