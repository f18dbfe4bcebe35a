ecocompute_module(sweep USES study)
