# Found by hand: its CMake package names a static library that conda-forge leaves out.
find_library(UCHARDET_LIBRARY uchardet REQUIRED)
find_path(UCHARDET_INCLUDE_DIR uchardet/uchardet.h REQUIRED)

ecocompute_module(io USES core LIBRARIES OpenSSL::Crypto ${UCHARDET_LIBRARY})
target_include_directories(ecocompute_io SYSTEM PRIVATE ${UCHARDET_INCLUDE_DIR})
