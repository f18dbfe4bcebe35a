cmake_minimum_required(VERSION 3.25)
project(ecocompute VERSION 0.2.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

# Our own code waits on sensors, engines and disks; more optimization would only slow the first run.
set(CMAKE_CXX_FLAGS_RELEASE "-O1 -DNDEBUG")

option(ECOCOMPUTE_TESTS "Define the test targets" ON)

include(cmake/Dependencies.cmake)
include(cmake/Compile.cmake)
include(cmake/Embed.cmake)
include(cmake/Libexec.cmake)

add_subdirectory(src)
add_subdirectory(workers/llama_cpp)
add_subdirectory(workers/transformers)

include(cmake/Install.cmake)

if(ECOCOMPUTE_TESTS)
  add_subdirectory(tests EXCLUDE_FROM_ALL)
endif()
