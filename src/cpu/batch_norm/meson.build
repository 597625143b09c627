weft_sources += files('batch_norm.cc')
weft_target_sources += files('loops.cc')
