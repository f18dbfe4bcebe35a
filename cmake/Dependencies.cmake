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

# conda-forge's libraries need the C++ runtime that lies beside them, not the compiler's older one.
get_target_property(fmt_library fmt::fmt LOCATION)
get_filename_component(ECOCOMPUTE_DEPENDENCY_LIBDIR "${fmt_library}" DIRECTORY)
link_directories("${ECOCOMPUTE_DEPENDENCY_LIBDIR}")
