ecocompute_module(api USES render advice validate LIBRARIES CURL::libcurl)
target_include_directories(ecocompute_api SYSTEM PRIVATE ${BOOST_INCLUDE_DIR})
ecocompute_embed(ecocompute_api openapi_outline schemas/openapi.yaml)
