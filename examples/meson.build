fashion_model = files('fashion_mnist/model.onnx')
fashion_classify = disabler()
fashion_train = disabler()
fine_tune = disabler()
embedding_examples = []
if meson.is_subproject()
  subdir_done()
endif

executable('minimal', 'minimal.c', dependencies: weft_dep)
foreach name : ['audio', 'camera', 'detect', 'life', 'own_op', 'ragged_flip']
  embedding_examples += executable(name, 'embedding' / name + '.c', dependencies: weft_dep)
endforeach
embedding_examples += executable('generate', 'generate.c', dependencies: weft_dep)

# The others use POSIX.
if is_windows
  subdir_done()
endif
if_found = {'required': false, 'disabler': true}
fashion_deps = [weft_dep, dependency('zlib', kwargs: if_found)]
fashion_classify = executable('classify', 'fashion_mnist/classify.c', dependencies: fashion_deps)
fashion_train = executable('train', 'fashion_mnist/train.c', dependencies: fashion_deps)
fine_tune = executable(
  'fine_tune',
  'fine_tune/fine_tune.c',
  'fine_tune/images.c',
  'fine_tune/picture.cc',
  include_directories: root_include,
  link_with: image_library,
  dependencies: weft_dep,
)
