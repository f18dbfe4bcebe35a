"""One loaded model: generating with it and scoring text."""

import os
from typing import Any

import torch
import transformers

from torch_worker.checkpoint import Checkpoint
from torch_worker.hardware import Hardware
from torch_worker.layers import bytes_of, stored_tensors
from torch_worker.loading import import_bitsandbytes, load_weights
from torch_worker.precisions import PRECISIONS, Precision
from torch_worker.proof import prove_placement, prove_precision
from torch_worker.request import UNSUPPORTED, Json, Refusal
from torch_worker.scoring import OVERFLOW, predictions
from torch_worker.skeleton import Skeleton
from torch_worker.software import Packages


class Model:
    def __init__(
        self,
        checkpoint: Checkpoint,
        name: str,
        compute: str,
        batch_size: int,
        hardware: Hardware,
        packages: Packages,
    ) -> None:
        self.checkpoint, self.name, self.batch_size = checkpoint, name, batch_size
        self.hardware = hardware
        if "bitsandbytes" in (checkpoint.method, PRECISIONS.get(name, Precision()).library):
            import_bitsandbytes(hardware, packages)
        config = transformers.AutoConfig.from_pretrained(checkpoint.folder, trust_remote_code=False)
        self.skeleton = Skeleton(config)
        self.tokenizer = None if checkpoint.synthetic else load_tokenizer(checkpoint)
        self.network = load_weights(checkpoint, config, name, compute, hardware)
        self.network.generation_config = plain_greedy(self.network.generation_config)
        self.device = self.network.get_input_embeddings().weight.device
        self.prompts: dict[tuple[str, int], Any] = {}
        self.devices = prove_placement(self.network, hardware)
        first_logits = self.logits(self.encode("A first sentence.", True))
        if not first_logits.isfinite().all():
            raise Refusal(OVERFLOW)
        self.vocabulary = first_logits.shape[1]
        self.proof = prove_precision(self.network, self.skeleton.layer_weights(), name)

    def facts(self) -> Json:
        settings = self.proof.settings | {
            "attention": getattr(self.network.config, "_attn_implementation", None),
            "quant_method": self.checkpoint.method,
            "TORCH_DISABLE_NATIVE_JIT": os.environ.get("TORCH_DISABLE_NATIVE_JIT"),
        }
        return {
            "params_b": self.skeleton.parameter_count() / 1e9,
            "weight_bytes": sum(map(bytes_of, stored_tensors(self.network))),
            "devices": self.devices,
            "threads": torch.get_num_threads(),
            "settings": settings,
            "predicts": self.tokenizer is not None,
            "warnings": self.proof.warnings + self.caveats(),
        }

    def caveats(self) -> list[str]:
        found = []
        if self.checkpoint.synthetic and self.name == "INT8":
            found.append(
                "Random weights give no outlier activations, which LLM.int8() spends extra time "
                "on. INT8 may cost more on the real model."
            )
        before_ampere = any(card < (8, 0) for card in self.hardware.cuda_capabilities)
        if before_ampere and "BF16" in self.proof.settings["compute_dtype"]:
            found.append("This card only emulates BF16, which makes it a slow baseline; use FP16.")
        return found

    def generate(self, prompt: str, prompt_tokens: int, tokens: int) -> Json:
        warnings = self.check_length(prompt_tokens + tokens)
        if (prompt, prompt_tokens) not in self.prompts:
            self.prompts[prompt, prompt_tokens] = self.prompt_batch(prompt, prompt_tokens)
        batch = self.prompts[prompt, prompt_tokens]
        output = self.network.generate(
            input_ids=batch,
            attention_mask=torch.ones_like(batch),
            min_new_tokens=tokens,
            max_new_tokens=tokens,
        )
        for index in range(len(self.hardware.cards)):
            torch.cuda.synchronize(index)
        made = output.numel() - batch.numel()
        return {"tokens": made, "prompt_tokens": batch.shape[1], "warnings": warnings}

    def tokenize(self, text: str, start: int, count: int) -> Json:
        if self.tokenizer is None:
            raise Refusal(UNSUPPORTED)
        return {
            "ids": self.encode(text, False)[start : start + count],
            "bos": next(iter(self.start_tokens(text[:100])), None),
            "vocabulary": self.vocabulary,
            "longest_window": self.skeleton.trained_positions(),
        }

    def predict(self, request: Json) -> Json:
        return predictions(self.logits(request["ids"]), request)

    def logits(self, ids: list[int]) -> Any:
        # Not inference_mode, whose tensors torchao cannot transpose.
        with torch.no_grad():
            return self.network(torch.tensor([ids], device=self.device), use_cache=False).logits[0]

    def encode(self, text: str, with_start_token: bool) -> list[int]:
        if self.tokenizer is None:
            return list(text.encode())
        encoding = self.tokenizer(text, add_special_tokens=with_start_token, verbose=False)
        return list(encoding["input_ids"])

    def start_tokens(self, text: str) -> list[int]:
        """The BOS token, if the tokenizer puts one before a text."""
        plain, marked = self.encode(text, False), self.encode(text, True)
        return marked[:1] if marked[:1] != plain[:1] else []

    def prompt_batch(self, prompt: str, length: int) -> Any:
        """Equal rows would all choose the same experts, so each starts elsewhere in the text.

        With more rows than the text has tokens, the later ones also skip through it.
        """
        plain, start = self.encode(prompt, False), self.start_tokens(prompt)
        if not plain:
            raise Refusal("the tokenizer makes no tokens of the prompt")
        spacing = max(1, len(plain) // self.batch_size)
        rows = []
        for row in range(self.batch_size):
            stride = 1 + row // len(plain)
            text = [plain[(row * spacing + i * stride) % len(plain)] for i in range(length)]
            rows.append((start + text)[:length] if length > 1 or row == 0 else text)
        return torch.tensor(rows, device=self.device)

    def check_length(self, needed: int) -> list[str]:
        trained = self.skeleton.trained_positions()
        if trained is None or needed <= trained:
            return []
        excess = f"prompt and output take {needed} positions, and the model has {trained}"
        if self.skeleton.has_position_table:
            raise Refusal(f"{excess}; lower --prompt-tokens or --tokens")
        return [f"The {excess}. Speed and energy are valid, but the text would not be."]


def load_tokenizer(checkpoint: Checkpoint) -> Any:
    try:
        # Splitting keeps a text that spells a special token from becoming that token.
        return transformers.AutoTokenizer.from_pretrained(
            checkpoint.folder, trust_remote_code=False, split_special_tokens=True
        )
    except (OSError, TypeError, ValueError) as error:
        raise Refusal(f"cannot load the tokenizer in {checkpoint.folder}: {error}") from error


def plain_greedy(own: Any) -> Any:
    """Drops the checkpoint's sampling, penalties, beams and cache settings, which all cost time."""
    ends = own.eos_token_id
    first_end = ends[0] if isinstance(ends, list) and ends else ends
    return transformers.GenerationConfig(
        do_sample=False, num_beams=1, use_cache=True, eos_token_id=ends, pad_token_id=first_end
    )
