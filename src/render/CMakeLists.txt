ecocompute_module(render USES advice validate)
