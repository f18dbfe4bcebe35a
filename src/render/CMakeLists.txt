ecocompute_module(render USES report)
