weft_sources += files('conv.cc', 'weights.cc')
weft_target_sources += files('routines.cc')
