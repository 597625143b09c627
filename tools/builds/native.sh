# shellcheck shell=bash disable=SC2034
# The build that users get: every part, and every SIMD target.
#
# Each file in this folder is a configuration for tools/test, which sources it with $folder set to
# its build folder and $setup to "quick" or "full". It may define `prepare`, which runs once the
# packages are installed, and sets:
#   groups   of tools/packages.txt
#   options  for `meson setup`
#   tests    arguments of `meson test`, which builds only what the chosen tests need
#   targets  to build before that
groups=(build demo test)
if [[ ${setup:?} == full ]]; then groups+=(full); fi
command -v cargo >/dev/null || groups+=(rust)
command -v go >/dev/null || groups+=(go)
options=(-Dcli=enabled)
tests=(--setup "$setup")
targets=(all)
