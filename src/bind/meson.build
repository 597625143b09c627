weft_sources += files(
  'bind.cc',
  'concat_parts.cc',
  'join_steps.cc',
  'length_split.cc',
  'schedule.cc',
  'step_list.cc',
  'wanted_orders.cc',
)
