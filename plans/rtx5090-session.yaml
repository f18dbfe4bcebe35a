# Hongping Zhang's RTX 5090 four-precision session (CC BY 4.0): five models on a bitsandbytes track
# and a torchao track. The publisher ran the first before and after a restart; this runs both so.
# The sweep stops after the first session: restart the machine, and run the same command again.
dataset: 10.5281/zenodo.22855133
sessions: 2
restart_between_sessions: true
tokens: 256
sample_rate: 10
repeats: 3
matrix:
  track:
    - {precision: [NF4, INT8], iterations: 10, stack: torch2.14.0-cu13.0-tf4.57.6-bnb0.50.2}
    - {precision: [FP8_WO, FP8_DYN], iterations: 3, stack: torch2.14.0-cu13.0-torchao0.18.0}
  model:
    - Qwen/Qwen2-0.5B
    - TinyLlama/TinyLlama-1.1B-intermediate-step-1431k-3T
    - Qwen/Qwen2-1.5B
    - Qwen/Qwen2.5-3B
    - Qwen/Qwen2-7B
