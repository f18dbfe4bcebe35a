# The parameters of `ecocompute energy_estimate`. docs/flags.md lists every key.
model_name: TinyLlama/TinyLlama-1.1B-Chat-v1.0
params_b: 1.1
precision: NF4
# This machine's card. Without one, name what to estimate for: ada, RTX 4090, ...
gpu_arch: auto
batch_size: 1
context_length: 2048
tokens: 256
iterations: 10
warmup: 2
sample_rate_hz: 10
thermal_mode: cold
power_trace: true
quality_probe: true
