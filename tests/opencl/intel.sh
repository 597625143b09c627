#!/usr/bin/env bash
# intel.sh PROGRAM [ARGUMENT]...
# Runs a test program with Intel's CPU runtime as the only OpenCL device. Unlike Debian's PoCL, it has
# f16 arithmetic, subgroups and dot products.
set -euo pipefail
prefix=$(dirname "$(readlink -f "$0")")/../../.cache/intel-opencl
if [[ $(uname -m) != x86_64 ]] || ! command -v micromamba >/dev/null; then
  echo "SKIPPED: Intel's OpenCL runtime needs x86-64 and micromamba"
  exit 77
fi
mkdir -p "$(dirname "$prefix")"
{
  flock 9
  if [[ ! -f $prefix/complete ]]; then
    micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
      intel-opencl-rt
    touch "$prefix/complete"
  fi
} 9>"$prefix.lock"
export OCL_ICD_VENDORS=$prefix/etc/OpenCL/vendors LD_LIBRARY_PATH=$prefix/lib/intel-ocl-cpu:$prefix/lib
export WEFT_TEST_OPENCL_EXTENSIONS=1
unset OCL_ICD_FILENAMES
exec "$@"
