"""The questions and the files whose outputs are on record, as arguments of the binary."""

import itertools

# Copies of what two releases wrote; see tests/released/README.md.
SESSIONS = [
    "e5f4972/whole",
    "e5f4972/doubted",
    "e5f4972/interrupted",
    "e5f4972/sensorless",
    "b16587a/plain",
    "b16587a/options",
    "b16587a/load",
]

CARDS = ["T4", "3060", "4090", "5090", "A100", "H100", "MI300X"]
MODELS = ["1.1B", "Qwen/Qwen2-7B", "Qwen3-32B", "Qwen3-30B-A3B"]
FORMATS = ["NF4", "INT8", "Q4_K_M", "FP8 --engine vllm"]
VARIATIONS = [
    "--precision NF4 --stack bitsandbytes=0.43.3",
    "--precision NF4 --batch-size 8",
    "--precision NF4 --host-watts 250",
    "--precision NF4 --max-perplexity-increase 5",
    "--precision Q4_0 --prompt-tokens 8000",
    "--precision Q4_0 --baseline Q8_0",
    "--precision Q2_K --engine ollama",
    "--precision Q8_0 --power-limit 200",
    "--precision AWQ --engine vllm --rate 4",
    "--precision AWQ --engine sglang --cards 2 --batch-size 32",
    "--precision NVFP4 --engine tensorrt-llm",
    "--precision FP16",
    "--precision FP8 --tokens-per-day 1e7 --price 0.2 --carbon 300",
]


def questions():
    grid = itertools.product(CARDS, MODELS, FORMATS)
    yield from (f"--gpu {card} --model {model} --precision {name}" for card, model, name in grid)
    for card, variation in itertools.product(["4090", "H100"], VARIATIONS):
        yield f"--gpu {card} --model Qwen/Qwen2-7B {variation}"


def answers():
    """Commands that answer from the evidence alone."""
    asked = "--gpu 4090 --model Qwen/Qwen2-7B"
    return [
        f"advise {asked}",
        f"advise {asked} --precision NF4",
        f"advise {asked} --precision NF4 --format report",
        f"advise {asked} --precision Q4_0 --host-watts 120 --tokens-per-day 1e7 --price 0.2",
        "advise --gpu H100 --model Llama-3.1-70B --cards 2 --engine vllm --rate 4",
        f"gate {asked} --precision Q4_0",
        f"gate {asked} --precision INT8",
        f"optimize {asked} --max-latency-ms 50",
        f"optimize {asked} --engine llama.cpp --batch-size 1,4 --json",
        "optimize --gpu 3090 --model Qwen3-32B --precision Q5_K_M --batch-size 1",
        "crossover --precision NF4",
        "list --gpu T4",
        "list --gpu T4 --precision NF4 --format csv",
        "list --gpu A2 --format flat",
        "list --mine",
        "list --mine --format csv",
        "cite int8 ada --format text",
    ]


def writers():
    """Commands that write what a release stored in another form."""
    for session in SESSIONS:
        for notation in ["markdown", "latex", "html"]:
            yield f"report {session} --format {notation} --out -"
        yield f"report {session} --list-charts"
        for target in ["flat", "csv", "results"]:
            yield f"convert {session} --to {target}"
    yield from [
        "report b16587a/sweep --format markdown",
        "report b16587a/sweep --format html --out -",
        "report b16587a/plain --chart power-against-time --format svg --out -",
        "convert b16587a/plain --to runs",
        "convert b16587a/plain/NF4/1/energy.json --to flat",
        "validate b16587a/plain",
        "validate b16587a/plain/NF4/1/energy.json --json",
        "compare e5f4972/whole e5f4972/whole --max-regression 5",
        "compare b16587a/plain b16587a/plain --format markdown",
        "compare b16587a/load b16587a/load --json",
        "optimize b16587a/load --demand 10 --price 0.2",
        "cite b16587a/plain --format text",
    ]
