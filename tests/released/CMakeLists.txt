# A user's project, which tests/install/test_install.py fills and builds against an installed copy.
cmake_minimum_required(VERSION 3.25)
project(released LANGUAGES C CXX)

find_package(ecocompute 0.1 REQUIRED)

add_library(headers OBJECT headers.cpp)
target_link_libraries(headers PRIVATE ecocompute::ecocompute)
# Those who include sensor/nvml_*.hpp bring NVIDIA's header.
target_include_directories(headers PRIVATE ${NVML_INCLUDE_DIR})

if(EXISTS ${PROJECT_SOURCE_DIR}/src/cli)
  find_package(CLI11 REQUIRED)
  file(GLOB sources src/cli/*.cpp)
  add_executable(cli ${sources})
  set_target_properties(cli PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  # src holds only cli, so every other header is the installed one.
  target_include_directories(cli PRIVATE src)
  target_link_libraries(cli PRIVATE CLI11::CLI11
    ecocompute::api ecocompute::derive ecocompute::drop_in ecocompute::study ecocompute::sweep)
  add_subdirectory(examples/library)
endif()
