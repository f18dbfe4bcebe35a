# The warnings that all of our own code builds clean under. Designated initializers leave members
# out on purpose.
set(ECOCOMPUTE_WARNINGS -Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers)

# Gives a target our warnings and the shared precompiled header.
function(ecocompute_compile_like_core target)
  target_compile_options(${target} PRIVATE ${ECOCOMPUTE_WARNINGS})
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
endfunction()
