# Builds a file into TARGET as `std::string_view ecocompute::embedded::FUNCTION()`, declared in the
# generated header "embedded/FUNCTION.hpp". PATH is relative to the repository root.
function(ecocompute_embed target function path)
  set(path "${PROJECT_SOURCE_DIR}/${path}")
  set(root "${PROJECT_BINARY_DIR}/generated")
  file(CONFIGURE OUTPUT "${root}/embedded/${function}.hpp" @ONLY CONTENT [=[
#pragma once
#include <string_view>
namespace ecocompute::embedded {
std::string_view @function@();
}
]=])
  # The hash makes the source change with the file, which compiler caches cannot see otherwise.
  file(SHA256 "${path}" hash)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${path}")
  file(CONFIGURE OUTPUT "${root}/embedded/${function}.cpp" @ONLY CONTENT [=[
// @hash@
#include "embedded/@function@.hpp"
asm(".pushsection .rodata\n"
    "ecocompute_@function@_begin: .incbin \"@path@\"\n"
    "ecocompute_@function@_end:\n"
    ".popsection");
extern "C" __attribute__((visibility("hidden"))) const char ecocompute_@function@_begin[],
    ecocompute_@function@_end[];
std::string_view ecocompute::embedded::@function@() {
  return {ecocompute_@function@_begin, ecocompute_@function@_end};
}
]=])
  target_sources(${target} PRIVATE "${root}/embedded/${function}.cpp")
endfunction()
