# How our own code is compiled and linked.

# The warnings that all of our own code builds clean under. Designated initializers leave members
# out on purpose.
set(ECOCOMPUTE_WARNINGS -Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers)

# Most of the compiler's time goes into the templates of JSON, fmt and the standard library, once
# for each file. So a Release build joins the sources into a few large files, and names that are
# local to a file must differ across all of src/. FOLDER joins only each folder's sources, which
# is quicker after a small change.
string(COMPARE EQUAL "${CMAKE_BUILD_TYPE}" Release unity_by_default)
set(ECOCOMPUTE_UNITY ${unity_by_default} CACHE STRING "Join sources: ON, FOLDER or OFF")

# Gives a target our warnings, and makes it one file in a unity build.
function(ecocompute_compile_as_ours target)
  target_compile_options(${target} PRIVATE ${ECOCOMPUTE_WARNINGS})
  if(ECOCOMPUTE_UNITY)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  endif()
endfunction()

# Adds the sources of the named folders to TARGET. In a unity build they are one file together.
function(ecocompute_add_folders target first)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  set(group ${first})
  foreach(folder ${first} ${ARGN})
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
    list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
    if(ECOCOMPUTE_UNITY STREQUAL FOLDER)
      set(group ${folder})
    endif()
    target_sources(${target} PRIVATE ${sources})
    set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# Links TARGET to third-party libraries, in such a way that the installed package finds them again.
# A target's package is taken to have the name before its "::", or the target's own.
function(ecocompute_link_libraries target)
  foreach(library IN LISTS ARGN)
    cmake_path(GET library PARENT_PATH folder)
    if(TARGET ${library})
      string(REGEX REPLACE "::.*" "" package ${library})
      set_property(TARGET ${target} APPEND PROPERTY ECOCOMPUTE_PACKAGES ${package})
    elseif(folder STREQUAL ECOCOMPUTE_DEPENDENCY_LIBDIR)
      cmake_path(GET library FILENAME file)
      set(library "$<BUILD_INTERFACE:${library}>" "$<INSTALL_INTERFACE:-l:${file}>")
    endif()
    target_link_libraries(${target} PRIVATE ${library})
  endforeach()
endfunction()
