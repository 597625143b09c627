#!/usr/bin/env bash
# Tests the Rust crates against a build folder's library: rust_test.sh BUILD_FOLDER
set -euo pipefail
build=$(realpath "$1")
cd "$(dirname "$(readlink -f "$0")")/../../bindings/rust"

if ! command -v cargo >/dev/null; then
  echo "SKIPPED: the Rust crates, since there is no cargo command"
  exit 77
fi

export PKG_CONFIG_PATH=$build/meson-uninstalled${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}
export LD_LIBRARY_PATH=$build${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
export CARGO_TARGET_DIR=$build/cargo
unset WEFT_FROM_SOURCE WEFT_STATIC
# Only with this does rustdoc check why a compile_fail example fails.
export RUSTC_BOOTSTRAP=1
cargo test --offline --locked --workspace --no-fail-fast
