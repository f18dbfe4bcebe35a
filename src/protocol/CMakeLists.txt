ecocompute_module(protocol USES sensor traffic)
