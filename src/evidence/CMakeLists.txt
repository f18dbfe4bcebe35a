# Found by hand: its CMake package names a deprecated target, and so warns at every configure.
find_library(SQLITECPP_LIBRARY SQLiteCpp REQUIRED)
find_path(SQLITECPP_INCLUDE_DIR SQLiteCpp/SQLiteCpp.h REQUIRED)

ecocompute_module(evidence USES report LIBRARIES ${SQLITECPP_LIBRARY})
target_include_directories(ecocompute_evidence SYSTEM PRIVATE ${SQLITECPP_INCLUDE_DIR})
ecocompute_embed(ecocompute_evidence published_sessions data/evidence/sessions.csv)
ecocompute_embed(ecocompute_evidence published_observations data/evidence/observations.csv)
ecocompute_embed(ecocompute_evidence citation_table data/citations.json)
ecocompute_embed(ecocompute_evidence published_measurements data/evidence/measurements.csv)
ecocompute_embed(ecocompute_evidence source_table data/evidence/sources.csv)
ecocompute_embed(ecocompute_evidence quality_table data/evidence/quality.csv)
