ecocompute_module(study USES protocol render)
