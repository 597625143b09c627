weft_sources += files(
  'bind.cc',
  'concat_parts.cc',
  'schedule.cc',
  'step_list.cc',
)
