# Hongping Zhang's llama.cpp session on an RTX 4090 (CC BY 4.0): F16 against Q4_0, as the slope over
# three output lengths, from the hardware energy counter. Not an MLPerf result.
#
# The model is gated: accept its licence on the hub and set HF_TOKEN. The publisher's third arm is
# the file that MLPerf Client v2.0 ships. If you have it, add:
#   arm: ["mlperf:Q4_0=Llama-3.1-8B-Instruct-Q4_0.gguf"]
# The publisher timed one generation for each run. Thirty make the shortest window long enough for
# the counter.
dataset: 10.5281/zenodo.22295184
model: meta-llama/Llama-3.1-8B-Instruct
precision: Q4_0
lengths: [64, 320, 576]
iterations: 30
repeats: 5
sensor: nvml-counter
