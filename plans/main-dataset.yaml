# The published configurations of Hongping Zhang's EcoCompute dataset v1.1.0 (CC BY 4.0).
#
# It was measured on four cards. Cells that do not fit yours are dropped; the 14B model needs 40 GB.
# Its stacks differ from card to card and two were never published in full, so none is pinned. For
# the A800's, add:   stack: torch2.1.0-cu12.1-tf4.36.0-bnb0.41.3
dataset: 10.5281/zenodo.19647290
tokens: 256
iterations: 10
sample_rate: 10
matrix:
  track:
    # Tesla T4, RTX 4090D and RTX 5090
    - {model: Qwen/Qwen2-0.5B, precision: NF4}
    - {model: TinyLlama/TinyLlama-1.1B-Chat-v1.0, precision: NF4}
    - {model: Qwen/Qwen2-1.5B, precision: NF4}
    - {model: Qwen/Qwen2.5-3B, precision: NF4}
    - {model: Qwen/Qwen2-7B, precision: NF4}
    # A800. Five repeats give each of five arms every place in the order.
    - {model: mistralai/Mistral-7B-v0.1, precision: &all [NF4, NF4_DQ, INT8, INT8_PURE], repeats: 5}
    - {model: 01-ai/Yi-1.5-9B, precision: *all, repeats: 5}
    - {model: Qwen/Qwen2.5-14B, precision: *all, repeats: 5}
