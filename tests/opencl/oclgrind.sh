#!/usr/bin/env bash
# oclgrind.sh [OCLGRIND OPTION]... PROGRAM [ARGUMENT]...
# Runs a test program on Oclgrind's simulated device, and fails if that finds anything.
set -euo pipefail
if ! command -v oclgrind >/dev/null; then
  echo "SKIPPED: Oclgrind is not installed"
  exit 77
fi
log=$(mktemp)
trap 'rm -f "$log"' EXIT
status=0
oclgrind --check-api --data-races --uniform-writes --max-errors 10 --log "$log" "$@" || status=$?
if [[ -s $log ]]; then
  cat "$log"
  status=1
fi
exit $status
