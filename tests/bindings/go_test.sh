#!/usr/bin/env bash
# Tests the Go module against a build folder's library: go_test.sh BUILD_FOLDER
set -euo pipefail
build=$(realpath "$1")
# shellcheck source=tools/setup.sh
source "$(dirname "$(readlink -f "$0")")/../../tools/setup.sh"

if ! command -v go >/dev/null; then
  echo "SKIPPED: the Go module, since there is no go command"
  exit 77
fi

export PKG_CONFIG_PATH=$build/meson-uninstalled${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}
export LD_LIBRARY_PATH=$build${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
# With -count, Go runs the tests even if only the library has changed. .ci/lint runs vet.
flags=(-race -count=1 -vet=off "$(go_cache_flag)")
cd bindings/go
go test "${flags[@]}" -v ./...

echo "Again, with cgo's strictest checks of pointers"
if [[ $(go env GOVERSION) =~ ^go1\.(19|20) ]]; then
  go test "${flags[@]}" -exec 'env GODEBUG=cgocheck=2' .
else
  GOEXPERIMENT=cgocheck2 go test "${flags[@]}" .
fi
