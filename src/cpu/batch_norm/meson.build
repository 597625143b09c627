weft_sources += files('batch_norm.cc', 'loops.cc')
