# Found by hand: its CMake package names a deprecated target, and so warns at every configure.
find_library(SQLITECPP_LIBRARY SQLiteCpp REQUIRED)
find_path(SQLITECPP_INCLUDE_DIR SQLiteCpp/SQLiteCpp.h REQUIRED)

ecocompute_module(evidence USES report LIBRARIES ${SQLITECPP_LIBRARY})
target_include_directories(ecocompute_evidence SYSTEM PRIVATE ${SQLITECPP_INCLUDE_DIR})
ecocompute_embed(ecocompute_evidence published_sessions data/evidence/sessions.csv)
ecocompute_embed(ecocompute_evidence published_observations data/evidence/observations.csv)
ecocompute_embed(ecocompute_evidence card_table data/cards.csv)
ecocompute_embed(ecocompute_evidence model_table data/models.csv)
ecocompute_embed(ecocompute_evidence citation_table data/citations.json)
