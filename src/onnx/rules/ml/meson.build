weft_sources += files('features.cc', 'linear_models.cc', 'shared.cc', 'trees.cc')
