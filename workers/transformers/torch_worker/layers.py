"""What a loaded layer really holds, read from its tensors and never from a configuration."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import torch

from torch_worker.precisions import PRECISIONS, TORCH_DTYPES


def dtype_name(dtype: Any) -> str:
    name = str(dtype).removeprefix("torch.")
    return next((ours for ours, torchs in TORCH_DTYPES.items() if torchs == name), name)


def unwrapped(tensor: Any) -> Iterator[Any]:
    """torchao's tensors claim a 16-bit type, and keep their real data inside."""
    inner = tensor.__tensor_flatten__()[0] if hasattr(tensor, "__tensor_flatten__") else []
    for name in inner:
        yield from unwrapped(getattr(tensor, name))
    if not inner:
        yield tensor


def scales_of(layer: Any) -> list[Any]:
    """bitsandbytes keeps its scales beside the parameters."""
    weight, state = getattr(layer, "weight", None), getattr(layer, "state", None)
    blocks = getattr(weight, "quant_state", None)
    found = [
        getattr(blocks, "absmax", None),
        getattr(getattr(blocks, "state2", None), "absmax", None),
        getattr(weight, "SCB", None),
        getattr(state, "SCB", None),
    ]
    return [scale for scale in found if isinstance(scale, torch.Tensor)]


def stored_tensors(module: Any) -> list[Any]:
    scales = chain.from_iterable(map(scales_of, module.modules()))
    tensors = {id(t): t for t in chain(module.parameters(), module.buffers(), scales)}
    return list(chain.from_iterable(map(unwrapped, tensors.values())))


def bytes_of(tensor: Any) -> int:
    return int(tensor.numel() * tensor.element_size())


def is_repacked_for_cpu(layer: Any) -> bool:
    blocks = getattr(getattr(layer, "weight", None), "quant_state", None)
    return bool(getattr(blocks, "packing_format_for_cpu", False))


def format_of(layer: Any) -> str:
    """One of our precisions, or else the type that most of the layer is stored in."""
    stored = dtype_name(max(stored_tensors(layer), key=bytes_of).dtype)
    weight = getattr(layer, "weight", None)
    if stored in TORCH_DTYPES:
        return stored
    if (blocks := getattr(weight, "quant_state", None)) is not None:
        nested = blocks.original_nested if is_repacked_for_cpu(layer) else blocks.nested
        return str(blocks.quant_type).upper() + ("_DQ" if nested else "")
    if stored == "int8" and type(weight).__name__ == "Int8Params":
        threshold = layer.state.threshold
        named = (name for name, known in PRECISIONS.items() if known.int8_threshold == threshold)
        return next(named, f"INT8 with threshold {threshold}")
    if stored.startswith("float8") and type(weight).__module__.startswith("torchao"):
        # The attribute has had both names.
        dynamic = any(getattr(weight, a, None) for a in ("act_quant_kwargs", "input_quant_func"))
        return "FP8_DYN" if dynamic else "FP8_WO"
    return stored
