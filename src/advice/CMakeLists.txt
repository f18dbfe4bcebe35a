find_path(EIGEN_INCLUDE_DIR Eigen/Cholesky REQUIRED PATH_SUFFIXES eigen3)

ecocompute_module(advice USES evidence stats)
ecocompute_embed(ecocompute_advice physics_table data/physics.csv)
target_include_directories(ecocompute_advice SYSTEM PRIVATE ${EIGEN_INCLUDE_DIR})
# Unoptimized, Eigen is a hundred times slower, which would make debug builds unusable.
set_source_files_properties(gaussian_process.cpp linear_model.cpp PROPERTIES
  COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
