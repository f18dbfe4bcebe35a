"""What transformers makes of a checkpoint. Run by the converter's Python.

Usage: FOLDER TEXT_FILE WINDOW. If FOLDER does not exist, a tiny random model is saved there first.
"""

import json
import sys
from pathlib import Path

import sentencepiece
import torch
import transformers


def save_tiny_checkpoint(folder, text_file):
    folder.mkdir()
    sentencepiece.SentencePieceTrainer.train(
        input=text_file,
        model_prefix=folder / "tokenizer",
        model_type="bpe",
        vocab_size=512,
        byte_fallback=True,
        normalization_rule_name="identity",
        remove_extra_whitespaces=False,
        minloglevel=2,
    )
    torch.manual_seed(0)
    # Large weights make the likelihood depend sharply on which tokens came before.
    config = transformers.LlamaConfig(
        vocab_size=512,
        hidden_size=64,
        intermediate_size=128,
        num_hidden_layers=2,
        num_attention_heads=2,
        initializer_range=0.2,
    )
    transformers.LlamaForCausalLM(config).save_pretrained(folder)


@torch.no_grad()
def score(folder, text, window):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    ids = torch.tensor(tokenizer(text, add_special_tokens=False).input_ids)
    if tokenizer(text).input_ids[0] == tokenizer.bos_token_id:
        ids[::window] = tokenizer.bos_token_id
    windows = [part[None] for part in ids.split(window) if len(part) > 1]
    counts = [part.shape[1] - 1 for part in windows]
    losses = [model(part, labels=part).loss.item() for part in windows]
    prompt = torch.tensor([tokenizer(text).input_ids[:8]])
    greedy = model.generate(prompt, do_sample=False, max_new_tokens=8, eos_token_id=None)
    return {
        "nll": sum(loss * count for loss, count in zip(losses, counts, strict=True)),
        "tokens": sum(counts),
        "greedy": greedy[0, 8:].tolist(),
    }


if __name__ == "__main__":
    folder, text_file = Path(sys.argv[1]), Path(sys.argv[2])
    if not folder.exists():
        save_tiny_checkpoint(folder, text_file)
    print(json.dumps(score(folder, text_file.read_text(), int(sys.argv[3]))))
