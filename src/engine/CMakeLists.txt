ecocompute_module(engine USES io LIBRARIES CURL::libcurl)
ecocompute_embed(ecocompute_engine quality_text data/quality.txt)
ecocompute_embed(ecocompute_engine model_shapes data/shapes.json)
ecocompute_embed(ecocompute_engine published_stacks data/evidence/sessions.csv)
