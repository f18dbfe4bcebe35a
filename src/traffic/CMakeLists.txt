ecocompute_module(traffic USES engine stats LIBRARIES OpenSSL::SSL)
target_include_directories(ecocompute_traffic SYSTEM PRIVATE ${BOOST_INCLUDE_DIR})
