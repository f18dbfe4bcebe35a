"""A model as its configuration describes it, unquantized and without weights."""

import copy
from functools import cached_property
from typing import Any

import torch
from transformers import AutoModelForCausalLM


class Skeleton:
    """Quantized layers pack their weights, so every count comes from here."""

    def __init__(self, config: Any) -> None:
        config = copy.deepcopy(config)
        vars(config).pop("quantization_config", None)
        with torch.device("meta"):
            self.model = AutoModelForCausalLM.from_config(config, trust_remote_code=False)
        self.model.tie_weights()

    def shapes(self) -> dict[str, list[int]]:
        return {name: list(weight.shape) for name, weight in self.model.named_parameters()}

    def parameter_count(self) -> int:
        return sum(weight.numel() for weight in self.model.parameters())

    def layer_weights(self) -> dict[str, int]:
        """The weights in each layer that a precision applies to: not embeddings, not the head."""
        head = self.model.get_output_embeddings()
        counts = {
            name: sum(w.numel() for w in layer.parameters(recurse=False) if w.ndim >= 2)
            for name, layer in self.model.named_modules()
            if layer is not head and not isinstance(layer, torch.nn.Embedding)
        }
        return {name: count for name, count in counts.items() if count > 0}

    def trained_positions(self) -> int | None:
        positions: int | None = getattr(self.model.config, "max_position_embeddings", None)
        return positions

    @cached_property
    def has_position_table(self) -> bool:
        """Rotary positions go on past the trained ones; a learned table ends there."""
        return any(
            isinstance(layer, torch.nn.Embedding) and ("position" in name or name.endswith("wpe"))
            for name, layer in self.model.named_modules()
        )
