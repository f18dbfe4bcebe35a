ecocompute_module(sensor USES io stats LIBRARIES ${CMAKE_DL_LIBS})
target_include_directories(ecocompute_sensor SYSTEM PRIVATE ${NVML_INCLUDE_DIR})
