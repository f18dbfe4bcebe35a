ecocompute_module(catalog USES io)
ecocompute_embed(ecocompute_catalog card_table data/cards.csv)
ecocompute_embed(ecocompute_catalog model_table data/models.csv)
ecocompute_embed(ecocompute_catalog model_shapes data/shapes.json)
