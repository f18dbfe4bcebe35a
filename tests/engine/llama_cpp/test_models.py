"""What --model and --arm accept, and the cache of files made from them."""

import hashlib
import shutil

import pytest

from support.measuring import snapshot


def digest(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def cached(ecocompute, pattern):
    return sorted(ecocompute.home.glob(f"cache/models/*/{pattern}"))


def records(measured, path):
    return digest(path) in (measured.out / "session.json").read_text()


def test_a_synthetic_shape_is_measured_hashed_and_made_only_once(llama, tiny):
    first = llama(model="synthetic:TINY", precision="Q4_0,q8_0", batch_size=2)
    assert [(run["status"], run["tokens"]) for run in first.runs] == [("ok", 8)] * 3
    assert first.result("Q4_0")["perplexity_delta_percent"] is None
    assert all(records(first, path) for path in tiny.values())
    assert "Quantizing" in first.stderr
    assert "Quantizing" not in llama(model="synthetic:tiny").stderr


def test_a_damaged_cached_file_is_made_again(ecocompute, llama, tiny):
    llama(model="synthetic:tiny")
    (path,) = cached(ecocompute, "*q4_0.gguf")
    path.write_bytes(path.read_bytes()[:-4] + b"oops")
    assert "has changed" in llama(model="synthetic:tiny").stderr
    assert digest(path) == digest(tiny["Q4_0"])


def test_a_users_file_is_left_alone_and_noticed_when_it_changes(ecocompute, llama, tiny, tmp_path):
    folder = tmp_path / "my modèls; $HOME"
    folder.mkdir()
    model = shutil.copy(tiny["FP16"], folder / "it's.gguf")
    before = snapshot(folder)
    assert records(llama(model=model), tiny["Q4_0"])
    assert snapshot(folder) == before
    model.write_bytes(model.read_bytes()[:-2] + b"\0\0")
    llama(model=model)
    assert len(cached(ecocompute, "*q4_0.gguf")) == 2


def test_ready_made_files_are_used_as_they_are(ecocompute, llama, tiny):
    measured = llama(model=tiny["FP16"].parent, arm=f"Q8_0={tiny['Q8_0']}")
    assert records(measured, tiny["FP16"])
    assert records(measured, tiny["Q8_0"])
    assert cached(ecocompute, "*.gguf") == []


def test_a_quantized_file_never_stands_in_for_the_baseline(llama, tiny):
    assert "already quantized (Q4_0)" in llama(expect=2, model=tiny["Q4_0"]).stderr


def test_a_format_that_needs_statistics_says_how_to_get_them(ecocompute, llama):
    refused = llama(expect=3, model="synthetic:tiny", precision="IQ2_XXS")
    assert "llama-imatrix" in refused.stderr
    assert cached(ecocompute, "scratch") == []


@pytest.mark.parametrize(
    ("length", "cause"), [(0, "not a GGUF"), (100, "not a GGUF"), (-1000, "cut off")]
)
def test_a_broken_file_is_refused_before_any_run(llama, tiny, tmp_path, length, cause):
    model = tmp_path / "broken.gguf"
    model.write_bytes(tiny["FP16"].read_bytes()[:length])
    refused = llama(expect=3, model=model)
    assert cause in refused.stderr
    assert not (refused.out / "session.json").exists()


@pytest.mark.parametrize(
    ("options", "code", "cause"),
    [
        ({"model": "synthetic:qwen2-7"}, 64, "Did you mean qwen2-7b"),
        ({"model": "models/missing.gguf"}, 3, "no model file or folder"),
        ({"model": "./missing"}, 3, "no model file or folder"),
        ({"model": "sys"}, 3, "holds no model"),
        ({"model": "synthetic:tiny", "engine": "llama.cpp", "precision": "NF4"}, 64, "NF4"),
    ],
)
def test_what_is_no_model_is_explained(llama, options, code, cause):
    assert cause in llama(expect=code, **options).stderr


def test_only_the_default_model_gives_way_to_its_shape(llama):
    refused = llama(expect=3, model="HuggingFaceTB/SmolLM2-135M-Instruct")
    assert "cannot fetch" in refused.stderr
    measured = llama(precision="Q4_K_M")
    assert "synthetic:smollm2-135m in place of the default" in measured.warnings
    # This shape's rows are 576 wide.
    assert "do not divide into Q4_K_M's blocks" in measured.warnings
