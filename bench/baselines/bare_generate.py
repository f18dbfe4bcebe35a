"""`bare_generate.py MODEL THREADS PROMPT_TOKENS TOKENS ITERATIONS`: FP16 `generate`, unmetered.

Prints tokens per second.
"""

import sys
import time

import torch
from transformers import AutoModelForCausalLM

threads, prompt_tokens, tokens, iterations = map(int, sys.argv[2:])
torch.set_num_threads(threads)
device = "cuda" if torch.cuda.is_available() else "cpu"
model = AutoModelForCausalLM.from_pretrained(sys.argv[1], dtype=torch.float16).to(device)
prompt = torch.arange(100, 100 + prompt_tokens, device=device)[None]
lengths = {"min_new_tokens": tokens, "max_new_tokens": tokens}


def generate() -> None:
    model.generate(prompt, attention_mask=torch.ones_like(prompt), do_sample=False, **lengths)
    if device == "cuda":
        torch.cuda.synchronize()


generate()
start = time.perf_counter()
for _ in range(iterations):
    generate()
print(tokens * iterations / (time.perf_counter() - start))
