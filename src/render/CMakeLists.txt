ecocompute_module(render USES advice compare validate)
ecocompute_embed(ecocompute_render page_style src/render/page/page.css)
ecocompute_embed(ecocompute_render page_script src/render/page/page.js)
ecocompute_embed(ecocompute_render explorer_script src/render/page/explorer.js)
