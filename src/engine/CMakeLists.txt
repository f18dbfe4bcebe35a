ecocompute_module(engine USES record LIBRARIES CURL::libcurl)
ecocompute_embed(ecocompute_engine quality_text data/quality.txt)
ecocompute_embed(ecocompute_engine published_stacks data/evidence/sessions.csv)
ecocompute_embed(ecocompute_engine converter_packages environments/converter.yml)
