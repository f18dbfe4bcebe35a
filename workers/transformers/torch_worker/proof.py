"""Proves that a loaded model is quantized as named and sits where the meter looks."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from torch_worker.hardware import Hardware
from torch_worker.layers import dtype_name, format_of, is_repacked_for_cpu
from torch_worker.precisions import PRECISIONS, TORCH_DTYPES
from torch_worker.request import Json, Refusal

# Routers and a few sensitive layers may stay wide. Below this share, the name would mislead.
LEAST_SHARE = 0.9


@dataclass
class Proof:
    settings: Json
    warnings: list[str] = field(default_factory=list)


def prove_placement(model: Any, hardware: Hardware) -> list[str]:
    """Returns the devices that hold it, by the meter's names."""
    # Some quantized formats keep their matrices in buffers. Vectors there, such as the rotary
    # frequencies, are no weights and may stay on the CPU.
    matrices = [buffer for buffer in model.buffers() if buffer.ndim >= 2]
    used = {str(tensor.device) for tensor in [*model.parameters(), *matrices]}
    if strays := used - hardware.devices.keys():
        raise Refusal(
            f"part of the model is on {', '.join(sorted(strays))}, whose energy is not measured; "
            "use a smaller model, or add a card to --device"
        )
    return [name for device, name in hardware.devices.items() if device in used]


def counts_as(held: str, name: str) -> bool:
    if name in PRECISIONS:
        return held == name
    if "FP8" in name.upper():
        return held.startswith(("float8", "FP8"))
    # A bare storage type, such as int32, does not say which format is packed in it.
    claims = [claim for claim in ("NF4", "FP4", "INT8") if claim in name.upper()]
    return held not in TORCH_DTYPES and (held.islower() or all(map(held.startswith, claims)))


def prove_precision(model: Any, layer_weights: dict[str, int], name: str) -> Proof:
    """Call after a forward pass: some formats expand their weights only then."""
    layers = {path: model.get_submodule(path) for path in layer_weights}
    formats = {path: format_of(layer) for path, layer in layers.items()}
    others = [path for path, held in formats.items() if not counts_as(held, name)]
    share = 1 - sum(layer_weights[path] for path in others) / sum(layer_weights.values())
    census = ", ".join(f"{n} x {held}" for held, n in Counter(formats.values()).most_common())
    if share < LEAST_SHARE:
        raise Refusal(
            f"only {share:.0%} of the layers' weights are {name} after loading (layers: {census}); "
            "name the format that the model really has, or use libraries and a card that support it"
        )
    proof = Proof({"layers": census, "compute_dtype": compute_dtype(model, list(layers.values()))})
    if others:
        proof.warnings.append(
            f"{len(others)} of {len(layers)} layers, such as {others[0]}, are not {name}. "
            f"They hold {1 - share:.1%} of the layers' weights."
        )
    for layer in layers.values():
        if hasattr(getattr(layer, "state", None), "threshold"):
            proof.settings["int8_threshold"] = layer.state.threshold
    if name == "NF4_DQ" and any(map(is_repacked_for_cpu, layers.values())):
        proof.warnings.append(
            "On this CPU bitsandbytes expands NF4_DQ's scales after loading, so it runs as NF4 "
            "does. Only its perplexity says anything about double quantization."
        )
    return proof


def compute_dtype(model: Any, layers: list[Any]) -> str:
    activations = model.get_input_embeddings().weight.dtype
    used = {getattr(layer, "compute_dtype", None) or activations for layer in layers}
    return ", ".join(sorted(map(dtype_name, used)))
