opencl_dep = dependency('OpenCL', required: get_option('opencl'), allow_fallback: true)
weft_args += '-DWEFT_HAS_OPENCL=@0@'.format(opencl_dep.found().to_int())
if not opencl_dep.found()
  subdir_done()
endif

weft_deps += opencl_dep.as_system()
weft_sources += files(
  'axes.cc',
  'cache_folder.cc',
  'dense.cc',
  'device.cc',
  'driver.cc',
  'elementwise.cc',
  'expressions.cc',
  'memory.cc',
  'movement.cc',
  'nest.cc',
  'plan.cc',
  'product.cc',
  'programs.cc',
  'queue.cc',
  'source.cc',
  'tuner.cc',
  'tuning.cc',
  'windows.cc',
  'winograd.cc',
)
weft_generated_sources += custom_target(
  'kernel_files',
  input: files(
    'kernels/combine.cl',
    'kernels/common.cl',
    'kernels/copy.cl',
    'kernels/depthwise.cl',
    'kernels/element_ops.cl',
    'kernels/elementwise.cl',
    'kernels/epilogue.cl',
    'kernels/filter_gradient.cl',
    'kernels/filter_gradient_tiled.cl',
    'kernels/indexing.cl',
    'kernels/interpreter.cl',
    'kernels/lrn.cl',
    'kernels/nest.cl',
    'kernels/ordered.cl',
    'kernels/pack.cl',
    'kernels/pool.cl',
    'kernels/product.cl',
    'kernels/product_direct.cl',
    'kernels/product_tiled.cl',
    'kernels/reduce.cl',
    'kernels/resize.cl',
    'kernels/slices.cl',
    'kernels/sum_parts.cl',
    'kernels/top_k.cl',
    'kernels/vectors.cl',
    'kernels/winograd.cl',
  ),
  output: 'kernel_files.cc',
  command: [find_program('embed.py'), '@OUTPUT@', '@INPUT@'],
)
