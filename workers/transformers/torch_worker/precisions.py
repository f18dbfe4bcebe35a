"""The precisions that this worker makes, and what each needs."""

from dataclasses import dataclass

from torch_worker.hardware import Hardware
from torch_worker.software import Packages, is_before

TORCH_DTYPES = {"FP16": "float16", "BF16": "bfloat16", "FP32": "float32"}


@dataclass(frozen=True)
class Precision:
    # None for the unquantized ones.
    library: str | None = None
    double_quantization: bool = False
    # LLM.int8() computes columns with an activation above this in 16 bits; 0 turns that off.
    int8_threshold: float | None = None
    quantizes_activations: bool = False


PRECISIONS = {
    **dict.fromkeys(TORCH_DTYPES, Precision()),
    "NF4": Precision("bitsandbytes"),
    "NF4_DQ": Precision("bitsandbytes", double_quantization=True),
    "INT8": Precision("bitsandbytes", int8_threshold=6.0),
    "INT8_PURE": Precision("bitsandbytes", int8_threshold=0.0),
    "FP8_WO": Precision("torchao"),
    "FP8_DYN": Precision("torchao", quantizes_activations=True),
}


def canonical_precision(typed: str) -> str:
    """Known names in their one spelling; any other as typed."""
    name = "FP8_WO" if typed.upper() == "FP8" else typed.upper()
    return name if name in PRECISIONS else typed


def why_unavailable(name: str, hardware: Hardware, packages: Packages) -> str | None:
    precision = PRECISIONS.get(name, Precision())
    if precision.library is None:
        return None
    if precision.library not in packages:
        return f"{precision.library} is not installed"
    version = packages[precision.library]
    if precision.library == "torchao":
        return torchao_obstacle(precision, version, hardware)
    if "accelerate" not in packages:
        return "accelerate is not installed"
    return bitsandbytes_obstacle(precision, version, hardware)


def bitsandbytes_obstacle(precision: Precision, version: str, hardware: Hardware) -> str | None:
    if not hardware.cards and is_before(version, 0, 46):
        return f"bitsandbytes {version} needs an NVIDIA card; 0.46 and later run on a CPU"
    from_hopper = any(capability >= (9, 0) for capability in hardware.cuda_capabilities)
    if precision.int8_threshold is not None and from_hopper and is_before(version, 0, 45):
        return f"bitsandbytes {version} has no 8-bit kernels for Hopper and later; 0.45 added them"
    return None


def torchao_obstacle(precision: Precision, version: str, hardware: Hardware) -> str | None:
    if is_before(version, 0, 10):
        return f"torchao {version} is too old; 0.10 or later is needed"
    before_ada = any(capability < (8, 9) for capability in hardware.cuda_capabilities)
    if precision.quantizes_activations and (before_ada or not hardware.cards):
        return "it needs a card of compute capability 8.9 or more (Ada, Hopper, Blackwell)"
    return None
