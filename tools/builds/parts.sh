# shellcheck shell=bash disable=SC2034
# Checks tools/trim/parts.txt, with a library that takes its list of parts from the environment.
groups=(build test)
options=(-Dopencl=disabled -Dtraining=disabled -Dcli=disabled -Dsimd=avx2 -Doptimization=1)
options+=("-Dcpp_args=['-include', '$PWD/tests/port/parts_at_run_time.h']")
tests=(parts)
