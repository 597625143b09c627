executable('camera', 'camera.cc', dependencies: weft_dep)
executable('decode', 'decode.cc', dependencies: weft_dep)
executable('eager', 'eager.cc', dependencies: weft_dep)
executable(
  'model_limits',
  'model_limits.cc',
  '../../tests/api/data.cc',
  '../../tests/onnx/hostile_models.cc',
  '../../tests/onnx/large_models.cc',
  '../../tests/onnx/onnx_writer.cc',
  include_directories: root_include,
  dependencies: weft_dep,
  override_options: ['optimization=0'],
)
executable('movement', 'movement.cc', 'movement_cases.cc', dependencies: weft_dep)
executable('read_bandwidth', 'read_bandwidth.cc', dependencies: threads_dep)
executable('scaling', 'scaling.cc', dependencies: [weft_dep, threads_dep])
if is_variable('cli_files')
  executable('shapes', 'shapes.cc', link_with: cli_files, dependencies: weft_dep)
endif
executable('soak', 'soak.cc', 'soak_workload.cc', dependencies: [weft_dep, threads_dep])
executable('subnormals', 'subnormals.cc', dependencies: weft_dep)
executable('train_step', 'train_step.cc', dependencies: weft_dep)

# oneDNN ships no pkg-config file. Without a prefix, the system's folders are searched.
onednn_prefix = get_option('onednn_prefix')
onednn_lib_dirs = onednn_prefix == '' ? [] : [onednn_prefix / 'lib']
onednn_args = onednn_prefix == '' ? [] : ['-isystem', onednn_prefix / 'include']
onednn_lib = cpp.find_library('dnnl', dirs: onednn_lib_dirs, required: onednn_prefix != '')
if onednn_lib.found()
  executable(
    'layers',
    'layer_problems.cc',
    'layers.cc',
    '../peers/layers_onednn.cc',
    cpp_args: onednn_args,
    include_directories: root_include,
    # It may come with a newer C++ library than the compiler's, which it finds when it is loaded.
    link_args: ['-Wl,--allow-shlib-undefined'],
    build_rpath: ':'.join(onednn_lib_dirs),
    dependencies: [weft_dep, onednn_lib, cpp.find_library('dl', required: false)],
  )
endif

if opencl_dep.found()
  executable('device_bandwidth', 'device_bandwidth.cc', dependencies: [weft_dep, opencl_dep.as_system()])
  clblast_dep = dependency('clblast', include_type: 'system', required: false)
  executable(
    'opencl_matmul',
    'fma_peak.cc',
    'layer_problems.cc',
    'opencl_matmul.cc',
    cpp_args: '-DWEFT_HAS_CLBLAST=@0@'.format(clblast_dep.found().to_int()),
    dependencies: [weft_dep, opencl_dep.as_system(), clblast_dep, hwy_dep, threads_dep],
  )

  # Only NVIDIA's libraries are called, so the C++ compiler will do.
  nvidia_prefix = get_option('nvidia_prefix')
  cuda_args = ['-isystem', nvidia_prefix / 'include']
  cuda_dirs = [nvidia_prefix / 'lib64', nvidia_prefix / 'lib']
  has_cuda = cpp.has_header('cudnn.h', args: cuda_args)
  cuda_libs = []
  foreach name : ['cudart', 'cublas', 'cudnn']
    found = cpp.find_library(name, dirs: cuda_dirs, required: false)
    cuda_libs += found.found() ? found : cpp.find_library(name, required: false)
    has_cuda = has_cuda and cuda_libs[-1].found()
  endforeach
  executable(
    'gpu_layers',
    ['gpu_layers.cc', 'layer_problems.cc'] + (has_cuda ? ['../peers/gpu_layers_cuda.cc'] : []),
    cpp_args: cuda_args + ['-DWEFT_HAS_CUDA=@0@'.format(has_cuda.to_int())],
    include_directories: root_include,
    build_rpath: ':'.join(cuda_dirs),
    dependencies: [weft_dep] + (has_cuda ? cuda_libs : []),
  )
endif
