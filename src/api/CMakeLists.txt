find_path(HTTPLIB_INCLUDE_DIR httplib.h REQUIRED)

ecocompute_module(api USES render advice validate)
target_include_directories(ecocompute_api SYSTEM PRIVATE ${HTTPLIB_INCLUDE_DIR})
ecocompute_embed(ecocompute_api openapi_outline schemas/openapi.yaml)
# The HTTP library takes as long to compile as all the rest, so the two compile side by side.
set_source_files_properties(http_server.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
