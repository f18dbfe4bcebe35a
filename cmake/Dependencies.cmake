find_package(Threads REQUIRED)
find_package(CLI11 REQUIRED)
find_package(CURL REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(yaml-cpp REQUIRED)
find_path(BOOST_INCLUDE_DIR boost/math/distributions/students_t.hpp REQUIRED)
find_path(NVML_INCLUDE_DIR nvml.h REQUIRED
  PATH_SUFFIXES targets/x86_64-linux/include targets/sbsa-linux/include)
find_path(EIGEN_INCLUDE_DIR Eigen/Cholesky REQUIRED PATH_SUFFIXES eigen3)
find_path(RAPIDJSON_INCLUDE_DIR rapidjson/schema.h REQUIRED)
# Found by hand: its CMake package names a deprecated target, and so warns at every configure.
find_library(SQLITECPP_LIBRARY SQLiteCpp REQUIRED)
find_path(SQLITECPP_INCLUDE_DIR SQLiteCpp/SQLiteCpp.h REQUIRED)
# Found by hand: its CMake package names a static library that conda-forge leaves out.
find_library(UCHARDET_LIBRARY uchardet REQUIRED)
find_path(UCHARDET_INCLUDE_DIR uchardet/uchardet.h REQUIRED)

# conda-forge's libraries need the C++ runtime that lies beside them, not the compiler's older one.
get_target_property(fmt_library fmt::fmt LOCATION)
get_filename_component(ECOCOMPUTE_DEPENDENCY_LIBDIR "${fmt_library}" DIRECTORY)
link_directories("${ECOCOMPUTE_DEPENDENCY_LIBDIR}")
