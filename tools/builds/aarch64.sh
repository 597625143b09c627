# shellcheck shell=bash disable=SC2034
# 64-bit Arm under qemu-user, on a core that has nothing newer than ARMv8.0.
groups=(build qemu aarch64)
read -ra options <<<"$(documented_options aarch64)"
export QEMU_CPU=cortex-a53
export WEFT_TEST_PERCENT=${WEFT_TEST_PERCENT:-10}
export WEFT_TEST_BACKEND=${WEFT_TEST_BACKEND:-neon}
tests=(--suite={port,core,dense,narrow,attention,integer,math,movement,golden})
