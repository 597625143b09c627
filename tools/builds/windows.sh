# shellcheck shell=bash disable=SC2034
# Windows under Wine.
groups=(build windows clang)
read -ra options <<<"$(documented_options windows)"
export WEFT_TEST_PERCENT=${WEFT_TEST_PERCENT:-25}
export WINEPREFIX=$PWD/.cache/wine WINEDEBUG=-all LC_ALL=C.UTF-8
# Wine would pass on this machine's OpenCL drivers, and they would find the wrong linker.
export OCL_ICD_VENDORS=none
tests=(core dense narrow attention integer math movement golden files library msvc_headers)
tests+=(cmake_package api ops batch compiler onnx by_name layers fused decoder train)

prepare() { share_headers && mkdir -p .cache && wineboot --init; }
