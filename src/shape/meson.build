weft_sources += files('extent.cc', 'formula.cc')
