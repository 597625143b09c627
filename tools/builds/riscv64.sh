# shellcheck shell=bash disable=SC2034
# 64-bit RISC-V under qemu-user.
groups=(build qemu riscv64)
read -ra options <<<"$(documented_options riscv64)"
export WEFT_TEST_PERCENT=${WEFT_TEST_PERCENT:-10}
export WEFT_TEST_BACKEND=${WEFT_TEST_BACKEND:-fallback}
tests=(core dense math movement golden files)
