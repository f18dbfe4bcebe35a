ecocompute_module(engine USES io LIBRARIES CURL::libcurl)
