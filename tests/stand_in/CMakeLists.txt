add_library(nvml_stand_in_code OBJECT card.cpp nvml.cpp settings.cpp)
set_target_properties(nvml_stand_in_code PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(nvml_stand_in_code SYSTEM PRIVATE ${NVML_INCLUDE_DIR})
target_compile_options(nvml_stand_in_code PRIVATE ${ECOCOMPUTE_WARNINGS})

# Links the code as tests/nvml/VARIANT/libnvidia-ml.so.1, with only the EXPORTS that are not HIDDEN.
function(nvml_stand_in variant)
  cmake_parse_arguments(PARSE_ARGV 1 symbols "" "" "EXPORTS;HIDDEN")
  list(APPEND symbols_HIDDEN *)
  set(script "${CMAKE_CURRENT_BINARY_DIR}/${variant}.map")
  # A CMake list is already separated as a version script wants it.
  file(CONFIGURE OUTPUT "${script}" CONTENT
    "{ global: ${symbols_EXPORTS}; local: ${symbols_HIDDEN}; };\n")
  set(target nvml_stand_in_${variant})
  add_library(${target} SHARED $<TARGET_OBJECTS:nvml_stand_in_code>)
  target_link_options(${target} PRIVATE "LINKER:--version-script=${script}" "LINKER:-z,nodelete")
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME nvidia-ml
    SUFFIX .so.1
    LINK_DEPENDS "${script}"
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/nvml/${variant})
  add_dependencies(test_programs ${target})
endfunction()

nvml_stand_in(current EXPORTS nvml*)
nvml_stand_in(old EXPORTS nvml* HIDDEN
  nvmlDeviceGetComputeRunningProcesses_v3
  nvmlDeviceGetCurrentClocksEventReasons
  nvmlDeviceGetGraphicsRunningProcesses_v3
  nvmlDeviceGetMPSComputeRunningProcesses_v3
  nvmlDeviceGetMemoryInfo_v2
  nvmlDeviceGetPowerSource
  nvmlDeviceGetTemperatureV)
nvml_stand_in(minimal EXPORTS
  nvmlDeviceGetCount_v2
  nvmlDeviceGetHandleByIndex_v2
  nvmlDeviceGetHandleByUUID
  nvmlDeviceGetName
  nvmlDeviceGetPowerUsage
  nvmlDeviceGetUUID
  nvmlErrorString
  nvmlInit_v2
  nvmlShutdown)

# For the benchmark `load`.
add_executable(streams ${PROJECT_SOURCE_DIR}/bench/baselines/streams.cpp)
target_compile_options(streams PRIVATE ${ECOCOMPUTE_WARNINGS} -O2)
set_target_properties(streams PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
