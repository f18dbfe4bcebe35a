ecocompute_module(compare USES report)
