weft_sources += files(
  'dry_run.cc',
  'expansion.cc',
  'graph_importer.cc',
  'high_rank.cc',
  'import.cc',
  'last_logits.cc',
  'narrowest_type.cc',
  'node.cc',
  'parameter_finder.cc',
  'rules.cc',
  'schedule.cc',
  'weights.cc',
)
