# Finds llama.cpp's shared libraries, as the target llama_cpp and LLAMA_CPP_VERSION. Its own CMake
# package would not do: that only describes an installed copy, and most people build in place.
set(ECOCOMPUTE_LLAMA_CPP "" CACHE STRING
  "llama.cpp: an install prefix or a checkout built in build/; empty searches, none skips the worker")

function(ecocompute_llama_cpp_version root library_folder)
  # conda-forge's builds carry the number and commit of its recipe, so ask the package instead.
  file(GLOB package "${root}/conda-meta/llama.cpp-*.json")
  file(GLOB config
    "${library_folder}/cmake/llama/llama-config.cmake" "${library_folder}/../llama-config.cmake")
  set(version unknown)
  if(package MATCHES "llama\\.cpp-([0-9]+)-[^/]*$")
    set(version "b${CMAKE_MATCH_1}")
  elseif(config)
    list(GET config 0 config)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${config}")
    file(READ "${config}" text)
    if(text MATCHES "LLAMA_BUILD_NUMBER +([1-9][0-9][0-9][0-9]+)\\)")
      set(version "b${CMAKE_MATCH_1}")
    elseif(text MATCHES "LLAMA_BUILD_COMMIT +([0-9a-f]+)\\)")
      set(version "${CMAKE_MATCH_1}")
    endif()
  endif()
  set(LLAMA_CPP_VERSION "${version}" PARENT_SCOPE)
endfunction()

function(ecocompute_find_llama_cpp root)
  if(root)
    set(where PATHS "${root}" NO_DEFAULT_PATH)
  endif()
  find_path(llama_headers llama.h ${where} PATH_SUFFIXES include NO_CACHE)
  find_path(ggml_headers gguf.h ${where} PATH_SUFFIXES include ggml/include NO_CACHE)
  set(libraries)
  foreach(name llama ggml ggml-base)
    find_library(${name}_library lib${name}.so ${where} PATH_SUFFIXES lib lib64 build/bin NO_CACHE)
    list(APPEND libraries "${${name}_library}")
  endforeach()

  if(NOT llama_headers OR NOT ggml_headers OR libraries MATCHES NOTFOUND)
    if(root)
      message(FATAL_ERROR "${root} lacks llama.h or libllama.so. ECOCOMPUTE_LLAMA_CPP must name an "
        "install prefix, or a checkout built in build/ with BUILD_SHARED_LIBS=ON.")
    endif()
    return()
  endif()

  get_filename_component(library_folder "${llama_library}" DIRECTORY)
  add_library(llama_cpp INTERFACE IMPORTED)
  target_include_directories(llama_cpp INTERFACE "${llama_headers}" "${ggml_headers}")
  target_link_libraries(llama_cpp INTERFACE ${libraries})
  # A CUDA build refers to the driver's library, which the building machine need not have.
  target_link_options(llama_cpp INTERFACE LINKER:--allow-shlib-undefined)
  ecocompute_llama_cpp_version("${llama_headers}/.." "${library_folder}")
  set(LLAMA_CPP_VERSION "${LLAMA_CPP_VERSION}" PARENT_SCOPE)
  set(LLAMA_CPP_LIBRARY_FOLDER "${library_folder}" PARENT_SCOPE)
endfunction()

if(NOT ECOCOMPUTE_LLAMA_CPP STREQUAL "none")
  ecocompute_find_llama_cpp("${ECOCOMPUTE_LLAMA_CPP}")
endif()
