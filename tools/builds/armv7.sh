# shellcheck shell=bash disable=SC2034
# 32-bit Arm under qemu-user.
groups=(build qemu armv7)
read -ra options <<<"$(documented_options armv7)"
export QEMU_CPU=cortex-a7
export WEFT_TEST_PERCENT=${WEFT_TEST_PERCENT:-10}
export WEFT_TEST_BACKEND=${WEFT_TEST_BACKEND:-neon}
tests=(--suite={port,core,dense,integer,math,movement,golden})
