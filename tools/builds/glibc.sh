# shellcheck shell=bash disable=SC2034
# conda-forge's compiler and its sysroot of glibc 2.28. The tests run on that C library too.
groups=(build)
options=(-Dcli=disabled -Dopencl=disabled)
export WEFT_TEST_PERCENT=${WEFT_TEST_PERCENT:-25}
tests=(golden files by_name library)

prepare() {
  local prefix=$PWD/.cache/glibc-2.28
  local system=$prefix/x86_64-conda-linux-gnu/sysroot/lib64
  if ! command -v micromamba >/dev/null; then
    echo "SKIPPED: glibc 2.28, because micromamba is not installed"
    exit 0
  fi
  [[ -d $system ]] || micromamba create --yes --quiet --prefix "$prefix" --override-channels \
    --channel conda-forge gxx_linux-64=12 sysroot_linux-64=2.28 || return 1
  share_headers
  export CC=$prefix/bin/x86_64-conda-linux-gnu-gcc CXX=$prefix/bin/x86_64-conda-linux-gnu-g++
  export LDFLAGS="-Wl,--dynamic-linker=$system/ld-linux-x86-64.so.2 -Wl,-rpath,$system:$prefix/lib"
  export PKG_CONFIG_LIBDIR=$prefix/lib/pkgconfig WEFT_TEST_GLIBC=2.28
}
