ecocompute_module(derive USES validate)
