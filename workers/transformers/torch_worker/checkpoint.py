"""A model's folder, and whether it can be measured under a given precision's name."""

import json
import re
from pathlib import Path

from torch_worker.precisions import PRECISIONS
from torch_worker.request import Json, Refusal

# Values of quant_method that each stand for one algorithm. Others, such as compressed-tensors, are
# containers that may hold any.
ALGORITHMS = ("aqlm", "awq", "bitsandbytes", "fp8", "gptq", "hqq", "mxfp4")


class Checkpoint:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        path = Path(folder, "config.json")
        try:
            config = json.loads(path.read_text(encoding="utf-8"))
        except (OSError, ValueError) as error:
            raise Refusal(f"cannot read {path}: {error}") from error
        if not isinstance(config, dict):
            raise Refusal(f"{path} is not a model's configuration")
        self.synthetic = config.get("ecocompute_synthetic") is True
        self.method = quantization_method(config.get("quantization_config"))

    def require_fit(self, name: str) -> None:
        """Refuses what config.json alone rules out. The loaded layers have the last word."""
        if self.method is None:
            if name not in PRECISIONS:
                raise Refusal(
                    f"{self.folder} is not quantized, and {name} cannot be made from it; give "
                    f"--arm a checkpoint in that format, or choose from {', '.join(PRECISIONS)}"
                )
        elif not self.may_be_called(name):
            label = re.sub(r"\W", "_", self.method.upper()) + "_FILE" * (self.method == "fp8")
            raise Refusal(
                f"{self.folder} is already quantized ({self.method}), so it is not {name}; give "
                f"--model the unquantized model, and this one as --arm {label}=MODEL"
            )

    def may_be_called(self, name: str) -> bool:
        if name in PRECISIONS:
            return PRECISIONS[name].library == self.method
        named = [algorithm for algorithm in ALGORITHMS if algorithm in name.lower()]
        return not named or self.method in named or self.method not in ALGORITHMS


def quantization_method(settings: Json | None) -> str | None:
    if not isinstance(settings, dict):
        return None
    if settings.get("load_in_4bit") or settings.get("load_in_8bit"):
        return "bitsandbytes"
    return str(settings.get("quant_method", "unknown")).lower()
