opencl_option = get_option('opencl').disable_auto_if(is_trimmed)
links_opencl = get_option('link_opencl')
# Unless the loader is linked, only the headers are needed, and they suit every system.
has_headers = uses_system_headers and opencl_option.allowed() and cpp.has_header('CL/cl.h')
if meson.is_cross_build() and has_headers and not links_opencl
  opencl_dep = declare_dependency()
else
  opencl_dep = dependency('OpenCL', required: opencl_option, allow_fallback: true)
endif
loads_opencl = opencl_dep.found() and not links_opencl
if not opencl_dep.found()
  subdir_done()
endif

if links_opencl
  weft_link_deps += opencl_dep.as_system()
else
  weft_header_deps += opencl_dep.as_system().partial_dependency(compile_args: true, includes: true)
  weft_link_deps += is_windows or is_macos ? [] : dependency('dl')
endif
weft_sources += files(
  'attention.cc',
  'axes.cc',
  'bound_kernel.cc',
  'cache_folder.cc',
  'calls.cc',
  'dense.cc',
  'device.cc',
  'driver.cc',
  'elementwise.cc',
  'expressions.cc',
  'half_product.cc',
  'indexing.cc',
  'join.cc',
  'layers.cc',
  'memory.cc',
  'movement.cc',
  'nest.cc',
  'packed_text.cc',
  'plan.cc',
  'planned_kernel.cc',
  'product.cc',
  'programs.cc',
  'quantized.cc',
  'queue.cc',
  'self_test.cc',
  'source.cc',
  'stored_matrix.cc',
  'tuner.cc',
  'tuning.cc',
  'windows.cc',
  'winograd.cc',
)
weft_generated_sources += custom_target(
  'kernel_files',
  input: files(
    'kernels/attention.cl',
    'kernels/attention_few.cl',
    'kernels/attention_many.cl',
    'kernels/byte_table.cl',
    'kernels/check_range.cl',
    'kernels/combine.cl',
    'kernels/common.cl',
    'kernels/copy.cl',
    'kernels/depthwise.cl',
    'kernels/determinant.cl',
    'kernels/dynamic_quantize.cl',
    'kernels/element_ops.cl',
    'kernels/elementwise.cl',
    'kernels/epilogue.cl',
    'kernels/filter_gradient.cl',
    'kernels/filter_gradient_tiled.cl',
    'kernels/indexing.cl',
    'kernels/interpreter.cl',
    'kernels/lrn.cl',
    'kernels/nest.cl',
    'kernels/norm.cl',
    'kernels/ordered.cl',
    'kernels/pack.cl',
    'kernels/pool.cl',
    'kernels/product.cl',
    'kernels/product_direct.cl',
    'kernels/product_row.cl',
    'kernels/product_stored.cl',
    'kernels/product_tiled.cl',
    'kernels/quantized.cl',
    'kernels/quantized_dense.cl',
    'kernels/quantized_depthwise.cl',
    'kernels/reduce.cl',
    'kernels/resize.cl',
    'kernels/rotary.cl',
    'kernels/self_test.cl',
    'kernels/slices.cl',
    'kernels/sort_updates.cl',
    'kernels/status.cl',
    'kernels/stored.cl',
    'kernels/stored_lookup.cl',
    'kernels/sum_parts.cl',
    'kernels/team.cl',
    'kernels/top_k.cl',
    'kernels/vectors.cl',
    'kernels/winograd.cl',
    'kernels/write_rows.cl',
  ),
  output: 'kernel_files.cc',
  command: [find_program('embed.py'), '@OUTPUT@', '@INPUT@'],
)
