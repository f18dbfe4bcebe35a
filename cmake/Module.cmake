# The warnings that all of our own code builds clean under. Designated initializers leave members
# out on purpose.
set(ECOCOMPUTE_WARNINGS -Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers)

# A Release build compiles each target as one file, so the JSON and formatting templates are
# instantiated once for each. File-local names must therefore differ within a folder.
string(COMPARE EQUAL "${CMAKE_BUILD_TYPE}" Release unity_by_default)
option(ECOCOMPUTE_UNITY "Compile each target as one file" ${unity_by_default})

# Gives a target our warnings, and makes it one file in a unity build.
function(ecocompute_compile_as_ours target)
  target_compile_options(${target} PRIVATE ${ECOCOMPUTE_WARNINGS})
  set_target_properties(${target} PROPERTIES
    UNITY_BUILD ${ECOCOMPUTE_UNITY} UNITY_BUILD_BATCH_SIZE 0)
endfunction()

# The same, with the shared precompiled header.
function(ecocompute_compile_like_core target)
  ecocompute_compile_as_ours(${target})
  if(NOT target STREQUAL "ecocompute_core")
    target_precompile_headers(${target} REUSE_FROM ecocompute_core)
  endif()
endfunction()

# Makes the calling folder the library ecocompute::NAME. USES names the folders that it may call,
# and the linker holds it to them. LIBRARIES are third-party ones that its headers do not show.
function(ecocompute_module name)
  cmake_parse_arguments(PARSE_ARGV 1 module "" "" "USES;LIBRARIES")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(ecocompute_${name} STATIC ${sources})
  add_library(ecocompute::${name} ALIAS ecocompute_${name})
  list(TRANSFORM module_USES PREPEND ecocompute_)
  target_link_libraries(ecocompute_${name} PUBLIC ${module_USES} PRIVATE ${module_LIBRARIES})
  ecocompute_compile_like_core(ecocompute_${name})

  # For Install.cmake. A library's package is taken to have the name before its "::", or its own.
  set_property(GLOBAL APPEND PROPERTY ECOCOMPUTE_MODULES ${name})
  set(packages)
  foreach(library IN LISTS module_LIBRARIES)
    if(TARGET ${library})
      string(REGEX REPLACE "::.*" "" package ${library})
      list(APPEND packages ${package})
    endif()
  endforeach()
  set_target_properties(ecocompute_${name} PROPERTIES ECOCOMPUTE_PACKAGES "${packages}")
endfunction()
