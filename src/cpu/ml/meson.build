weft_sources += files('couple_pairs.cc', 'trees.cc')
