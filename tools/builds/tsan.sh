# shellcheck shell=bash disable=SC2034
# Clang with ThreadSanitizer, and the newest Highway that weft is known to work with.
groups=(build demo test clang)
options=(-Db_sanitize=thread -Db_lundef=false -Dsimd=avx2 -Dcpp_args=-gline-tables-only)
options+=(-Dcli=disabled -Dopencl=enabled)

# Tests ask for more memory than there is, and start threads after a fork.
export TSAN_OPTIONS="halt_on_error=1 allocator_may_return_null=1 die_after_fork=0"
export WEFT_TEST_PERCENT=${WEFT_TEST_PERCENT:-25}
# The programs in which threads meet, and those that test the kernels.
tests=(soak api host faults arguments batch onnx train opencl ops dense integer math movement golden)

prepare() {
  use_clang
  use_pocl "${folder:?}"
  local highway=$PWD/.cache/highway-1.4
  if [[ ! -f $highway/lib/pkgconfig/libhwy.pc ]]; then
    if ! command -v micromamba >/dev/null; then
      echo "SKIPPED: Highway 1.4, because micromamba is not installed; using the system's Highway"
      return 0
    fi
    # Without its dependencies, which would bring another C++ library.
    micromamba create --yes --quiet --prefix "$highway" --override-channels --channel conda-forge \
      --no-deps libhwy=1.4 || return 1
  fi
  options+=(-Dpkg_config_path="$highway/lib/pkgconfig")
}
