weft_sources += files()
