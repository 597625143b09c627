#!/bin/sh
# The headers as a program for Windows sees them: msvc_headers.sh INCLUDE_FOLDER C++_COMPILER
# Clang stands in for MSVC on the C ones. The wrapper must survive the macros of <windows.h>.
set -eu
for header in weft train dlpack; do
  for language in c c++; do
    echo "#include <weft/$header.h>" | clang-19 --target=x86_64-pc-windows-msvc -ffreestanding -I"$1" \
      -fsyntax-only -Werror -Wall -Wextra -pedantic -Wgnu -Wlanguage-extension-token -x "$language" -
  done
done
# This C++ library needs its own headers before min and max are macros.
{
  grep -rh '^#include <' "$1/weft/cpp"
  printf '#include <windows.h>\n#define min(a, b) 0\n#define max(a, b) 0\n#include <weft/weft.hpp>\n'
} | "$2" -I"$1" -std=c++17 -fsyntax-only -Werror -Wall -pedantic -x c++ -
