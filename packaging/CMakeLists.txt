# For FetchContent and add_subdirectory: builds weft with Meson, and defines weft::weft. The library
# is static unless BUILD_SHARED_LIBS is set, and optimised whatever the build type.
cmake_minimum_required(VERSION 3.18)

set(WEFT_MESON_OPTIONS "" CACHE STRING "More arguments of weft's meson setup, split at spaces")
find_program(WEFT_MESON meson REQUIRED)
if(CMAKE_CROSSCOMPILING AND NOT WEFT_MESON_OPTIONS MATCHES "--cross-file")
  message(FATAL_ERROR "To cross-compile weft, add --cross-file FILE to WEFT_MESON_OPTIONS")
endif()

set(build "${CMAKE_CURRENT_BINARY_DIR}/meson")
set(prefix "${CMAKE_CURRENT_BINARY_DIR}/prefix")
set(kind static)
if(BUILD_SHARED_LIBS)
  set(kind shared)
endif()
set(environment)
if(CMAKE_CXX_COMPILER AND NOT CMAKE_CROSSCOMPILING)
  string(JOIN " " compiler
    ${CMAKE_CXX_COMPILER_LAUNCHER} ${CMAKE_CXX_COMPILER} ${CMAKE_CXX_COMPILER_ARG1})
  set(environment "CXX=${compiler}")
endif()
separate_arguments(options UNIX_COMMAND "${WEFT_MESON_OPTIONS}")
set(setup "${CMAKE_COMMAND}" -E env ${environment}
  "${WEFT_MESON}" setup "${build}" "${CMAKE_CURRENT_SOURCE_DIR}/.." "--prefix=${prefix}"
  --libdir=lib -Ddefault_library=${kind} -Dcli=disabled -Dtests=disabled ${options})

# Meson remembers options and compilers, so another command starts afresh.
if(NOT setup STREQUAL "${_WEFT_LAST_SETUP}" OR NOT EXISTS "${build}/build.ninja")
  file(REMOVE_RECURSE "${build}" "${prefix}")
  execute_process(COMMAND ${setup} RESULT_VARIABLE status OUTPUT_VARIABLE log ERROR_VARIABLE log)
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "weft's meson setup failed:\n${log}")
  endif()
  set(_WEFT_LAST_SETUP "${setup}" CACHE INTERNAL "")
endif()

# The package file says how to link, and works before the library exists.
file(MAKE_DIRECTORY "${prefix}/include")
set(package "${prefix}/lib/cmake/weft/weft-config.cmake")
configure_file("${build}/packaging/weft-config.cmake" "${package}" COPYONLY)
include("${package}")
if(NOT TARGET weft::weft)
  message(FATAL_ERROR "${weft_NOT_FOUND_MESSAGE}")
endif()
set_target_properties(weft::weft weft::${kind} PROPERTIES IMPORTED_GLOBAL TRUE)

# A DESTDIR that is meant for the parent's install must not move this one.
get_target_property(library weft::${kind} IMPORTED_LOCATION)
add_custom_target(weft_build
  COMMAND "${CMAKE_COMMAND}" -E env --unset=DESTDIR
    "${WEFT_MESON}" install -C "${build}" --quiet --only-changed
  BYPRODUCTS "${library}"
  USES_TERMINAL VERBATIM)
add_dependencies(weft::${kind} weft_build)
