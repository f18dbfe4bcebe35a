ecocompute_module(drop_in USES study advice)
