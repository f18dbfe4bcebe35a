ecocompute_module(report USES io stats)
