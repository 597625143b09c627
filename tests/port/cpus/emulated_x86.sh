#!/usr/bin/env bash
# Runs a program on an emulated CPU: emulated_x86.sh CPU PROGRAM [ARGUMENT]...
set -euo pipefail
if ! command -v qemu-x86_64 >/dev/null; then
  echo "SKIPPED: the tests on older x86 CPUs need qemu-x86_64"
  exit 77
fi
exec qemu-x86_64 -cpu "$@"
