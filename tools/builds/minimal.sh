# shellcheck shell=bash disable=SC2034
# No OpenCL, ONNX, training or SIMD targets, and a fully static program.
groups=(build)
read -ra options <<<"$(documented_options minimal)"
tests=(--suite absent --suite port)
