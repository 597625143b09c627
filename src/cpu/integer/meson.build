weft_sources += files('conv.cc', 'depthwise3x3.cc', 'excess.cc', 'layer.cc', 'weights.cc')
weft_target_sources += files('routines.cc')
