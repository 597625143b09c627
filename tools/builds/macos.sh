# shellcheck shell=bash disable=SC2034
# macOS, whose programs are linked, but cannot run here.
groups=(build zig)
read -ra options <<<"$(documented_options macos)"
targets=(examples/minimal)
tests=(library)

prepare() { use_zig; }
