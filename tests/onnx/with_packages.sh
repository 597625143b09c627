#!/usr/bin/env bash
# Runs a Python test in the benchmarks' environment, which has onnx and ONNX Runtime.
set -euo pipefail
script=$(readlink -f "$1")
# shellcheck source=tools/setup.sh
source "$(dirname "$(readlink -f "$0")")/../../tools/setup.sh"

[[ -n ${WEFT_BENCH_PYTHON:-} ]] || make_venv .cache/bench bench/requirements.txt
exec "${WEFT_BENCH_PYTHON:-.cache/bench/bin/python}" "$script" "${@:2}"
