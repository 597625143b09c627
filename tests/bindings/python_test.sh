#!/usr/bin/env bash
# python_test.sh MODULE PYTHON: tests the Python package, with this build of its native module.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cp -r "$here/../../bindings/python/weft" "$folder"
cp "$1" "$folder/weft"
PYTHONPATH=$folder "$2" -B -m unittest discover --start-directory "$here/python" --pattern '*_test.py'
