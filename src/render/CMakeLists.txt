ecocompute_module(render USES advice report)
