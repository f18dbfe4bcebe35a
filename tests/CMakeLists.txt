find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

# `test_programs` is everything that the tests need beyond the product.
add_custom_target(test_programs)

file(GLOB_RECURSE unit_test_sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(unit_tests ${unit_test_sources})
target_include_directories(unit_tests PRIVATE .)
target_link_libraries(unit_tests PRIVATE ecocompute_cli GTest::gtest_main rapidcheck_gtest)
set_target_properties(unit_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
ecocompute_compile_as_ours(unit_tests)
add_dependencies(test_programs unit_tests)

add_subdirectory(stand_in)
add_subdirectory(fuzz)
