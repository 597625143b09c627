# shellcheck shell=bash disable=SC2034
# Clang with AddressSanitizer and UndefinedBehaviorSanitizer. asan.cfg has the compiler's options.
groups=(build demo test clang)
options=(-Db_sanitize='address,undefined' -Db_lundef=false -Doptimization=1 -Dsimd=avx2)
options+=(-Dcli=enabled -Dopencl=enabled)
for kind in c cpp c_link cpp_link; do
  options+=("-D${kind}_args=['--config', '$PWD/tools/builds/asan.cfg']")
done

# Tests ask for more memory than there is, and expect an error.
export ASAN_OPTIONS=allocator_may_return_null=1
export LSAN_OPTIONS="suppressions='$PWD/tools/builds/asan_leaks.txt' print_suppressions=0"
export UBSAN_OPTIONS=print_stacktrace=1
export WEFT_TEST_PERCENT=${WEFT_TEST_PERCENT:-25}
if [[ ${setup:?} == full ]]; then
  # The suites left out link other programs with the library, or train for minutes.
  tests=(--no-suite project --no-suite bindings)
else
  if grep -qw avx2 /proc/cpuinfo; then best=avx2; else best=fallback; fi
  export WEFT_TEST_BACKEND=${WEFT_TEST_BACKEND:-$best}
  tests=(core api ops batch onnx fuzz soak)
fi

prepare() { use_clang && use_pocl "${folder:?}"; }
