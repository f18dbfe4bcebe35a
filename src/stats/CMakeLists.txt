ecocompute_module(stats USES core)
target_include_directories(ecocompute_stats SYSTEM PRIVATE ${BOOST_INCLUDE_DIR})
