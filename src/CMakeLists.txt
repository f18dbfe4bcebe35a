# The library, which is all but `main`, and the program. docs/layout.md describes the folders, and
# tests/layout/test_includes.py says which may use which.
add_library(ecocompute_library STATIC)
ecocompute_compile_as_ours(ecocompute_library)
set_target_properties(ecocompute_library PROPERTIES OUTPUT_NAME ecocompute)

# Each line is compiled as one file. They take about equally long, so that no core waits for another.
ecocompute_add_folders(ecocompute_library base catalog model analysis formats)
ecocompute_add_folders(ecocompute_library sensor engine load measure mlcube)
ecocompute_add_folders(ecocompute_library validate derive evidence sweep cli)
ecocompute_add_folders(ecocompute_library advice render api)

# Unoptimized, Eigen is a hundred times slower, which would make debug builds unusable.
file(GLOB_RECURSE eigen_sources gaussian_process.cpp linear_model.cpp)
set_source_files_properties(${eigen_sources} PROPERTIES COMPILE_OPTIONS -O2)

configure_file(base/version.hpp.in ${PROJECT_BINARY_DIR}/generated/base/version.hpp)

ecocompute_embed(ecocompute_library card_table data/cards.csv)
ecocompute_embed(ecocompute_library citation_table data/citations.json)
ecocompute_embed(ecocompute_library converter_packages environments/converter.yml)
ecocompute_embed(ecocompute_library explorer_script src/render/page/explorer.js)
ecocompute_embed(ecocompute_library model_shapes data/shapes.json)
ecocompute_embed(ecocompute_library model_table data/models.csv)
ecocompute_embed(ecocompute_library openapi_outline schemas/openapi.yaml)
ecocompute_embed(ecocompute_library page_script src/render/page/page.js)
ecocompute_embed(ecocompute_library page_style src/render/page/page.css)
ecocompute_embed(ecocompute_library physics_table data/physics.csv)
ecocompute_embed(ecocompute_library published_measurements data/evidence/measurements.csv)
ecocompute_embed(ecocompute_library published_observations data/evidence/observations.csv)
ecocompute_embed(ecocompute_library published_sessions data/evidence/sessions.csv)
ecocompute_embed(ecocompute_library quality_table data/quality_loss.csv)
ecocompute_embed(ecocompute_library quality_text data/quality.txt)
foreach(name code dialogue spanish)
  ecocompute_embed(ecocompute_library quality_${name} data/quality/${name}.txt)
endforeach()
ecocompute_embed(ecocompute_library question_script src/render/page/question.js)
ecocompute_embed(ecocompute_library source_table data/evidence/sources.csv)
foreach(name energy energy-ext flat flat-ext session)
  string(REPLACE "-" "_" function ${name}_schema)
  ecocompute_embed(ecocompute_library ${function} schemas/${name}.schema.json)
endforeach()

target_compile_features(ecocompute_library PUBLIC cxx_std_20)
target_include_directories(ecocompute_library PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src>
  $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/generated>)
target_include_directories(ecocompute_library SYSTEM PRIVATE
  ${BOOST_INCLUDE_DIR} ${EIGEN_INCLUDE_DIR} ${NVML_INCLUDE_DIR} ${RAPIDJSON_INCLUDE_DIR}
  ${SQLITECPP_INCLUDE_DIR} ${UCHARDET_INCLUDE_DIR})
# The public headers show neither of these, but the program and the tests use the other headers too.
target_link_libraries(ecocompute_library PUBLIC
  $<BUILD_INTERFACE:fmt::fmt> $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
target_link_libraries(ecocompute_library PRIVATE $<BUILD_INTERFACE:CLI11::CLI11>)
ecocompute_link_libraries(ecocompute_library
  CURL::libcurl fmt::fmt OpenSSL::Crypto OpenSSL::SSL Threads::Threads yaml-cpp::yaml-cpp
  ${CMAKE_DL_LIBS} ${SQLITECPP_LIBRARY} ${UCHARDET_LIBRARY})

add_executable(ecocompute cli/main.cpp)
ecocompute_compile_as_ours(ecocompute)
target_link_libraries(ecocompute PRIVATE ecocompute_library)
set_target_properties(ecocompute PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
