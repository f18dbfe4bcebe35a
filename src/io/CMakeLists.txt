ecocompute_module(io USES core LIBRARIES OpenSSL::Crypto)
