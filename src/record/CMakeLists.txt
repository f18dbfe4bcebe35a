ecocompute_module(record USES core)
