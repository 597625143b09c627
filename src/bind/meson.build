weft_sources += files(
  'bind.cc',
  'concat_parts.cc',
  'length_split.cc',
  'schedule.cc',
  'step_list.cc', 'wanted_orders.cc',
)
