# Hongping Zhang's RTX 4090 deep dive (CC BY 4.0): five models at FP16, NF4 and INT8, on the stack
# of its July session and on that of its two August sessions.
dataset: 10.5281/zenodo.22037483
precision: [NF4, INT8]
tokens: 256
iterations: 10
sample_rate: 10
repeats: 3
matrix:
  stack:
    - torch2.4.1-cu12.1-tf4.46.3-bnb0.45.5
    - torch2.5.1-cu12.1-tf4.57.6-bnb0.43.3
  model:
    - Qwen/Qwen2-0.5B
    - TinyLlama/TinyLlama-1.1B-Chat-v1.0
    - Qwen/Qwen2-1.5B
    - Qwen/Qwen2.5-3B
    - Qwen/Qwen2-7B
