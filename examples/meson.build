fashion_model = files('fashion_mnist/model.onnx')
fashion_classify = disabler()
if meson.is_subproject()
  subdir_done()
endif

executable('minimal', 'minimal.c', dependencies: weft_dep)
fashion_classify = executable(
  'classify',
  'fashion_mnist/classify.c',
  dependencies: [weft_dep, dependency('zlib', required: false, disabler: true)],
)
