#!/bin/sh
# Compiles each public header alone, with strict warnings: the C headers as C99 and as C++11, and
# the wrapper as C++17.
# usage: check_headers.sh INCLUDE_FOLDER C_COMPILER C++_COMPILER
set -eu
include=$1
cc=$2
cxx=$3

# usage: compile HEADER COMPILER FLAGS...
compile() {
  header=${1#"$include"/}
  compiler=$2
  shift 2
  echo "$header: $*"
  # The compiler may be several words, such as "ccache cc".
  # shellcheck disable=SC2086
  echo "#include <$header>" | $compiler -I"$include" -fsyntax-only -Werror -Wall -Wextra -pedantic \
    -Wshadow -Wconversion -Wundef "$@" -
}

for file in "$include"/weft/*.h; do
  compile "$file" "$cc" -x c -std=c99 -Wpadded -Wstrict-prototypes
  compile "$file" "$cxx" -x c++ -std=c++11
done
for file in "$include"/weft/*.hpp "$include"/weft/cpp/*.hpp; do
  compile "$file" "$cxx" -x c++ -std=c++17 -Wold-style-cast
done
