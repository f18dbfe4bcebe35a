find_path(RAPIDJSON_INCLUDE_DIR rapidjson/schema.h REQUIRED)

ecocompute_module(validate USES report)
target_include_directories(ecocompute_validate SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIR})
foreach(name energy energy-ext flat flat-ext session)
  string(REPLACE "-" "_" function ${name}_schema)
  ecocompute_embed(ecocompute_validate ${function} schemas/${name}.schema.json)
endforeach()
