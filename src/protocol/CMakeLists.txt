ecocompute_module(protocol USES sensor engine stats)
