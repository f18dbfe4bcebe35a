ecocompute_module(record USES catalog)
