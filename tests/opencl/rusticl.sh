#!/usr/bin/env bash
# rusticl.sh WEFT PROGRAM [ARGUMENT]...
# Runs a test program with Mesa's rusticl on llvmpipe as the only OpenCL device.
set -euo pipefail
vendors=$(mktemp -d)
trap 'rm -rf "$vendors"' EXIT
echo libRusticlOpenCL.so.1 >"$vendors/rusticl.icd"
export OCL_ICD_VENDORS=$vendors RUSTICL_ENABLE=llvmpipe
unset OCL_ICD_FILENAMES
if [[ $("$1" devices) != *llvmpipe* ]]; then
  echo "SKIPPED: Mesa's rusticl is not installed"
  exit 77
fi
"${@:2}"
