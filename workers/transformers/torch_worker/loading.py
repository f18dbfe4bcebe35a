"""Loads and quantizes a model, leaving none of the choices that move energy to a default."""

import importlib
import logging
import re
import sys
from collections.abc import Iterable
from typing import Any

import torch
import transformers

from torch_worker.checkpoint import Checkpoint
from torch_worker.hardware import Hardware
from torch_worker.precisions import PRECISIONS, TORCH_DTYPES, Precision
from torch_worker.request import Json, Refusal
from torch_worker.software import Packages, is_before


def import_bitsandbytes(hardware: Hardware, packages: Packages) -> None:
    """Call before transformers loads a model class, which may import bitsandbytes itself."""
    version = packages["bitsandbytes"]
    if "bitsandbytes" not in sys.modules and is_before(version, 0, 45, 2):
        # For a training layer, these releases import a module that triton 3.2 removed. Inference
        # does not use triton, and they leave it alone if it seems absent.
        triton = sys.modules.pop("triton", None)
        sys.modules["triton"] = None  # type: ignore[assignment]
        try:
            importlib.import_module("bitsandbytes")
        finally:
            del sys.modules["triton"]
            if triton is not None:
                sys.modules["triton"] = triton
    # With BF16 activations it warns at every INT8 product, which would be timed with the rest.
    logging.getLogger("bitsandbytes.autograd._functions").setLevel(logging.ERROR)
    native = importlib.import_module("bitsandbytes.cextension").lib
    if hardware.backend == "cuda" and not (native and getattr(native, "compiled_with_cuda", True)):
        raise Refusal(
            f"bitsandbytes {version} could not load its kernels for CUDA {torch.version.cuda}; "
            "install a torch and a bitsandbytes that were released at about the same time"
        )


def load_weights(
    checkpoint: Checkpoint, config: Any, name: str, compute: str, hardware: Hardware
) -> Any:
    precision = PRECISIONS.get(name, Precision())
    # Without accelerate, transformers loads to the CPU only, and the model is moved afterwards.
    placed = transformers.utils.is_accelerate_available()
    options = placement(hardware) if placed else {}
    if checkpoint.method is None and precision.library == "bitsandbytes":
        settings = bitsandbytes_format(precision) | bitsandbytes_arithmetic(precision, compute)
        options["quantization_config"] = transformers.BitsAndBytesConfig(**settings)
    elif checkpoint.method == "bitsandbytes":
        config.quantization_config |= bitsandbytes_arithmetic(precision, compute)
    dtype_option = "torch_dtype" if is_before(transformers.__version__, 4, 56) else "dtype"
    options[dtype_option] = loading_dtype(checkpoint, name, compute)

    model, report = transformers.AutoModelForCausalLM.from_pretrained(
        checkpoint.folder,
        config=config,
        trust_remote_code=False,
        output_loading_info=True,
        **options,
    )
    # transformers fills missing weights with noise. Quantized formats rename theirs, so for those
    # the gap shows later, as an unquantized layer.
    if checkpoint.method is None and (missing := sorted(report["missing_keys"])):
        raise Refusal(f"{checkpoint.folder} is incomplete: it has no {missing[0]}")
    require_all_layers(checkpoint, config, report["unexpected_keys"])
    if checkpoint.method == "bitsandbytes":
        cast_unquantized_weights(model, options[dtype_option])
    if not placed:
        model.to(next(iter(hardware.devices)))
    if checkpoint.method is None and precision.library == "torchao":
        quantize_to_fp8(model, precision)
    return model.eval()


def require_all_layers(checkpoint: Checkpoint, config: Any, unused: Iterable[str]) -> None:
    """A vision tower or a head that predicts several tokens may go unused; a layer may not."""
    config = getattr(config, "text_config", None) or config
    layers = getattr(config, "num_hidden_layers", None)
    if layers is None:
        return
    layers += getattr(config, "num_nextn_predict_layers", None) or 0
    for name in sorted(unused):
        found = re.match(r"(?:model|transformer)\.(?:layers|h)\.(\d+)\.", name)
        if found and int(found[1]) >= layers:
            raise Refusal(
                f"the config.json in {checkpoint.folder} covers only a part of its weights: it "
                f"has no place for {name}"
            )


def loading_dtype(checkpoint: Checkpoint, name: str, compute: str) -> Any:
    if checkpoint.method not in (None, "bitsandbytes", "awq", "gptq"):
        return "auto"  # Other formats store scales that only fit the type they were made with.
    return getattr(torch, TORCH_DTYPES[name if name in TORCH_DTYPES else compute])


def cast_unquantized_weights(model: Any, dtype: Any) -> None:
    """transformers 5 leaves those of a quantized checkpoint as stored, whatever type is asked."""
    stored = model.get_input_embeddings().weight.dtype
    for weight in model.parameters():
        if type(weight) is torch.nn.Parameter and weight.dtype == stored:
            weight.data = weight.data.to(dtype)


def placement(hardware: Hardware) -> Json:
    """Never "auto", which moves what does not fit to the CPU or the disk."""
    if len(hardware.cards) <= 1:
        return {"device_map": {"": 0 if hardware.cards else "cpu"}}
    free = {index: torch.cuda.mem_get_info(index)[0] for index in range(len(hardware.cards))}
    return {"device_map": "balanced", "max_memory": free}


def bitsandbytes_format(precision: Precision) -> Json:
    if precision.int8_threshold is not None:
        return {"load_in_8bit": True}
    return {
        "load_in_4bit": True,
        "bnb_4bit_quant_type": "nf4",
        "bnb_4bit_use_double_quant": precision.double_quantization,
    }


def bitsandbytes_arithmetic(precision: Precision, compute: str) -> Json:
    """The settings that stored weights leave open."""
    if precision.int8_threshold is not None:
        return {"llm_int8_threshold": precision.int8_threshold}
    return {"bnb_4bit_compute_dtype": TORCH_DTYPES[compute]}


def quantize_to_fp8(model: Any, precision: Precision) -> None:
    from torchao import quantization

    recipe = quantization.Float8WeightOnlyConfig
    if precision.quantizes_activations:
        recipe = quantization.Float8DynamicActivationFloat8WeightConfig
    head = model.get_output_embeddings()

    def is_chosen(layer: Any, _name: str) -> bool:
        return isinstance(layer, torch.nn.Linear) and layer is not head

    for name, layer in model.named_modules():
        if is_chosen(layer, name):
            floor_row_scales(layer.weight.data)
    # The compiler's settings would also change FP32 arithmetic, for this arm alone.
    quantization.quantize_(model, recipe(set_inductor_config=False), filter_fn=is_chosen)
    torch.cuda.empty_cache()


def floor_row_scales(weight: Any) -> None:
    """torchao divides a row by its largest weight / 448, worked out in the weight's own type. Where
    that underflows the row becomes NaN, so its largest weight is raised just enough to prevent it.
    """
    least_scale = 2**-24 if weight.dtype == torch.float16 else torch.finfo(weight.dtype).tiny
    floor = least_scale * torch.finfo(torch.float8_e4m3fn).max
    largest, columns = weight.abs().max(dim=1)
    rows = (largest < floor).nonzero().flatten()
    faint = weight[rows, columns[rows]]
    weight[rows, columns[rows]] = torch.full_like(faint, floor).copysign(faint)
