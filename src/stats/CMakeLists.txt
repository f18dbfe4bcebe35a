ecocompute_module(stats USES io record)
target_include_directories(ecocompute_stats SYSTEM PRIVATE ${BOOST_INCLUDE_DIR})
