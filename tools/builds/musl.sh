# shellcheck shell=bash disable=SC2034
# Fully static programs on musl, with Clang and libc++.
groups=(build zig)
read -ra options <<<"$(documented_options musl)"
export WEFT_TEST_PERCENT=${WEFT_TEST_PERCENT:-25}
tests=(cores dense movement golden files by_name)

prepare() { use_zig; }
