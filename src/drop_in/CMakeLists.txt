ecocompute_module(drop_in USES study advice LIBRARIES OpenSSL::Crypto)
