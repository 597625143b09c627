# shellcheck shell=bash
# The set-up that tools/demo, tools/test, .ci and bench/run share. Sourcing it moves to the root of
# the checkout.

cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.." || exit

export FASHION_MNIST_DIR="${FASHION_MNIST_DIR:-/usr/share/datasets/fashion-mnist}"

is_debian_12() {
  grep -qsx 'ID=debian' /etc/os-release && grep -qsx 'VERSION_ID="12"' /etc/os-release
}

# Prints "PACKAGE  what it is" for each package of the given groups.
packages_of() {
  local group rest
  while read -r group rest; do
    if [[ " $* " == *" $group "* ]]; then echo "$rest"; fi
  done <tools/packages.txt
}

# Installs the given Debian packages, where they are missing.
install_packages() {
  local package missing=() as_root=()
  for package in "$@"; do
    if [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) != installed* ]]; then
      missing+=("$package")
    fi
  done
  ((${#missing[@]} > 0)) || return 0
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "As root, run this and then try again: apt-get install ${missing[*]}" >&2
      return 1
    fi
    as_root=(sudo)
  fi
  echo "Installing Debian packages: ${missing[*]}"
  "${as_root[@]}" apt-get update -qq || echo "Some package lists could not be updated." >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# Installs the groups of tools/packages.txt on Debian 12, and lists them on any other system.
require_groups() {
  if is_debian_12; then
    local packages
    mapfile -t packages < <(packages_of "$@" | cut -d ' ' -f 1 | sort -u)
    install_packages "${packages[@]}"
  else
    echo "This is not Debian 12, so nothing is installed for you. You need (by Debian's names):"
    packages_of "$@" | sed 's/^/  /'
  fi
}

# configure FOLDER [MESON OPTION]...: makes a build folder, or sets the options of one that exists.
configure() {
  local folder=$1
  shift
  if [[ -f $folder/build.ninja ]]; then
    # A folder keeps its cross file, and `meson configure` takes none.
    local option options=()
    for option in "$@"; do
      if [[ $option != --cross-file=* ]]; then options+=("$option"); fi
    done
    meson configure "$folder" "${options[@]}" >/dev/null
  else
    meson setup "$folder" "$@"
  fi
}

# make_venv FOLDER REQUIREMENTS: makes a Python environment, unless it already has that list.
make_venv() {
  if cmp -s "$2" "$1/requirements.txt"; then return 0; fi
  echo "Installing the Python packages of $2 in $1"
  { [[ -x $1/bin/pip ]] || python3 -m venv "$1"; } &&
    "$1/bin/pip" install --quiet --disable-pip-version-check --requirement "$2" &&
    cp "$2" "$1/requirements.txt"
}

# Makes Clang the compiler of new build folders. Meson adds ccache only to a compiler that it chose.
use_clang() {
  local launcher=
  if command -v ccache >/dev/null; then launcher="ccache "; fi
  export CC=${launcher}clang-19 CXX=${launcher}clang++-19
}

# Go's build cache sees neither weft's headers nor what pkg-config says. This prints a flag of the
# go command that changes with both, and does nothing else: -D is for relative imports.
go_cache_flag() {
  local digest
  digest=$(pkg-config --cflags --libs weft | cat - include/weft/*.h | sha256sum)
  echo "-gcflags=weft.invalid/weft=-D=${digest%% *}"
}

# Prints the options of `meson setup build-NAME` in docs/cross-compiling.md, so that the tests build
# what the page says.
documented_options() {
  sed -n "s/^meson setup build-$1 //p" docs/cross-compiling.md | sed 's/ -Dtests=disabled//'
}

# use_pocl FOLDER: hides the other drivers from a sanitizer's tests, since Mesa's leak, and spares
# them the building of the programs that the native build's tests have built.
use_pocl() {
  export OCL_ICD_VENDORS=pocl.icd
  [[ -d build/tests/opencl_cache ]] || return 0
  mkdir -p "$1/tests" && cp -ru build/tests/opencl_cache "$1/tests/"
}

# build_wheel: makes the Python package of this checkout in .cache/wheel, and reuses its objects.
build_wheel() {
  require_groups build wheel && make_venv .cache/wheel-tools bindings/python/build_requirements.txt &&
    rm -rf .cache/wheel &&
    PATH=$PWD/.cache/wheel-tools/bin:$PATH pip wheel --quiet --disable-pip-version-check --no-deps \
      --no-build-isolation --config-settings=build-dir=build-wheel --wheel-dir .cache/wheel .
}

# install_wheel FOLDER: puts that package into a Python environment.
install_wheel() {
  echo "Building weft's Python package, and installing it in $1"
  build_wheel &&
    "$1/bin/pip" install --quiet --disable-pip-version-check --no-deps --force-reinstall .cache/wheel/*.whl
}

# For a toolchain that does not look in /usr/include: shows it the libraries that are only headers.
share_headers() {
  local name
  mkdir -p .cache/headers
  for name in CL doctest hwy nlohmann protozero utf8 utf8.h xxhash.h; do
    ln -sfn "/usr/include/$name" ".cache/headers/$name"
  done
  export CPLUS_INCLUDE_PATH=$PWD/.cache/headers
}

# Puts Zig's toolchain on the PATH, with a Meson that knows it.
use_zig() {
  make_venv .cache/zig tools/cross/requirements.txt && share_headers &&
    export PATH=$PWD/.cache/zig/bin:$PATH
}
