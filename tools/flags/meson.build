# Which of the library's units are optimised for size, and with what flags.

# These spend their time in other folders' code. Optimising for size also builds them sooner.
cold_units = ['src_ops', 'src_passes', 'src_train', 'opencl']
# These run for each call, but have few loops. GCC's inlining of long functions and its padding
# would make them a third larger.
compact_units = [
  'capi',
  'frequent_ops',
  'src_bind',
  'src_exec',
  'src_ir',
  'src_plan',
  'src_runtime',
  'src_shape',
]
compact_args = cpp.get_id() != 'gcc' ? [] : [
  '--param=max-inline-insns-single=15',
  '-fno-inline-functions',
  '-fno-align-functions',
  '-fno-align-jumps',
  '-freorder-blocks-algorithm=simple',
]
# On x86 GCC would clear and copy each shape with `rep`, which takes long to start.
no_rep_args = cpp.get_supported_arguments('-mstringop-strategy=libcall')
compact_args += no_rep_args
unpadded_args = cpp.get_id() != 'gcc' ? [] : [
  '-fno-align-functions',
  '-fno-align-jumps',
  '-fno-align-loops',
]
# A function that is not inlined also costs its unwind table, which GCC does not count.
few_calls_args = cpp.get_id() != 'gcc' ? [] : ['--param=uninlined-function-insns=8']
# More of that for a small build, which also does without the passes that copy code.
smallest_args = cpp.get_id() != 'gcc' ? [] : [
  '--param=uninlined-function-insns=18',
  '--param=early-inlining-insns=12',
  '--param=max-early-inliner-iterations=3',
  '-fno-move-loop-invariants',
  '-fno-ivopts',
  '-fno-caller-saves',
  '-fno-thread-jumps',
  '-fno-tree-dominator-opts',
  '-fno-tree-loop-im',
]
