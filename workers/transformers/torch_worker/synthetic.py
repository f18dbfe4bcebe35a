"""Random weights in a model's shape, as a checkpoint that loads like any other."""

import json
import math
import random
from typing import BinaryIO

import torch
from transformers import AutoConfig

from torch_worker.request import Json
from torch_worker.skeleton import Skeleton

# Drawing billions of numbers takes minutes, so weights are cut from a pool of this many.
POOL_SIZE = 1 << 23
FP16_BYTES = 2
# As transformers initializes a model; activations then stay far from overflowing.
WEIGHT_DEVIATION = 0.02


def write_random_weights(config: Json, path: str) -> None:
    """Streams a safetensors file; the library's writer would hold all of it in memory."""
    shapes = Skeleton(AutoConfig.for_model(**config)).shapes()
    noise = torch.randn(POOL_SIZE, generator=torch.Generator().manual_seed(0)) * WEIGHT_DEVIATION
    pool = memoryview(noise.half().numpy().tobytes())
    offsets = random.Random(0)
    with open(path, "wb") as file:
        write_header(file, shapes)
        for name, shape in shapes.items():
            left = math.prod(shape)
            if name.endswith("norm.weight"):
                file.write(torch.ones(left).half().numpy().tobytes())
                continue
            while left > 0:
                start = offsets.randrange(POOL_SIZE)
                count = min(left, POOL_SIZE - start)
                file.write(pool[start * FP16_BYTES : (start + count) * FP16_BYTES])
                left -= count


def write_header(file: BinaryIO, shapes: dict[str, list[int]]) -> None:
    header: Json = {"__metadata__": {"format": "pt"}}
    end = 0
    for name, shape in shapes.items():
        start, end = end, end + math.prod(shape) * FP16_BYTES
        header[name] = {"dtype": "F16", "shape": shape, "data_offsets": [start, end]}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    file.write(len(text).to_bytes(8, "little") + text)
