ecocompute_module(cli USES api derive drop_in study sweep LIBRARIES CLI11::CLI11)

add_executable(ecocompute main.cpp)
target_link_libraries(ecocompute PRIVATE ecocompute_cli)
ecocompute_compile_like_core(ecocompute)
set_target_properties(ecocompute PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
