"""A model's folder, and whether it can be measured under a given precision's name."""

import json
import re
from importlib.util import find_spec
from pathlib import Path

from torch_worker.precisions import PRECISIONS
from torch_worker.request import Json, Refusal
from torch_worker.software import Packages, is_before

# Values of quant_method that each stand for one algorithm. Others, such as compressed-tensors, are
# containers that may hold any.
ALGORITHMS = ("aqlm", "awq", "bitsandbytes", "fp8", "gptq", "hqq", "mxfp4")

# What transformers 5 needs to load each quant_method. It dropped autoawq and auto-gptq.
KERNELS = {
    "awq": ("gptqmodel",),
    "gptq": ("gptqmodel", "optimum"),
    "compressed-tensors": ("compressed-tensors",),
    "hqq": ("hqq",),
    "quanto": ("optimum-quanto",),
}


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
        self.model_type = config.get("model_type")
        self.has_own_code = "auto_map" in config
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

    def why_unknown(self, packages: Packages) -> str | None:
        if not isinstance(self.model_type, str) or transformers_knows(self.model_type):
            return None
        return (
            f"transformers {packages['transformers']} does not know the model type "
            f"'{self.model_type}'" + ", and a model's own code is never run" * self.has_own_code
        )

    def require_kernels(self, packages: Packages) -> None:
        """The library's own advice is pip, which would not reach an environment that we made."""
        needed = wanted = KERNELS.get(self.method or "", ())
        version = packages["transformers"]
        if self.method == "awq" and is_before(version, 5):
            needed = ("autoawq",)
        elif self.method == "gptq" and is_before(version, 5) and "auto-gptq" in packages:
            needed = ("optimum",)
        # autoawq imports an activation that 4.57 removed.
        broken = needed == ("autoawq",) and not is_before(version, 4, 57)
        if broken or not packages.keys() >= set(needed):
            raise Refusal(
                f"{self.folder} is quantized with {self.method}, for which this environment "
                f"(transformers {version}) has no working kernels; give --python an environment of "
                f"your own with torch, transformers 5, accelerate and {' and '.join(wanted)}"
            )

    def may_be_called(self, name: str) -> bool:
        if name in PRECISIONS:
            return PRECISIONS[name].library == self.method
        named = [algorithm for algorithm in ALGORITHMS if algorithm in name.lower()]
        return not named or self.method in named or self.method not in ALGORITHMS


def transformers_knows(model_type: str) -> bool:
    # Most types have a folder of their name, and importing the whole list takes seconds.
    spec = find_spec("transformers")
    if spec and Path(spec.origin or "").with_name("models").joinpath(model_type).is_dir():
        return True
    from transformers import CONFIG_MAPPING

    return model_type in CONFIG_MAPPING


def quantization_method(settings: Json | None) -> str | None:
    if not isinstance(settings, dict):
        return None
    if settings.get("load_in_4bit") or settings.get("load_in_8bit"):
        return "bitsandbytes"
    return str(settings.get("quant_method", "unknown")).lower()
