#!/usr/bin/env bash
# A CMake project for Windows links each installed library: cmake_package.sh BUILD_FOLDER C_COMPILER
set -euo pipefail
examples=$(dirname "$(readlink -f "$0")")/../../examples
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

meson install -C "$1" --no-rebuild --quiet --destdir "$work/root"
cat >"$work/CMakeLists.txt" <<END
cmake_minimum_required(VERSION 3.21)
project(app C)
find_package(weft REQUIRED shared static)
foreach(kind shared static)
  add_executable(\${kind} "$examples/minimal.c")
  target_link_libraries(\${kind} weft::\${kind})
endforeach()
target_link_options(static PRIVATE -static)
add_custom_command(TARGET shared POST_BUILD COMMAND cp \$<TARGET_RUNTIME_DLLS:shared> .)
END
cmake -S "$work" -B "$work/app" -G Ninja -DCMAKE_SYSTEM_NAME=Windows -DCMAKE_C_COMPILER="$2" \
  -Dweft_DIR="$(dirname "$(find "$work/root" -name weft-config.cmake)")"
cmake --build "$work/app"
for kind in shared static; do
  wine "$work/app/$kind.exe" "$examples/fashion_mnist/model.onnx" | grep trousers
done
