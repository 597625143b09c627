weft_sources += files(
  'few_queries.cc',
  'many_queries.cc',
  'problem.cc',
  'score_adjuster.cc',
)
weft_target_sources += files('attention_loops.cc')
