weft_sources += files('attention.cc')
