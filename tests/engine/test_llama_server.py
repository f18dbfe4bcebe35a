"""`--engine openai` against a real llama-server, started and stopped around each run."""

import shlex
import shutil

import pytest

from support.fake_server import free_port
from support.gguf import talker, write_gguf
from support.llama_cpp import ask_worker, prepare


@pytest.mark.skipif(not shutil.which("llama-server"), reason="llama-server is not on PATH")
def test_measures_llama_server(measure, tmp_path):
    files = {"FP16": tmp_path / "f16.gguf", "Q8_0": tmp_path / "q8_0.gguf"}
    made = ask_worker(
        prepare("synthetic:smollm2-135m", "FP16", files["FP16"]),
        prepare(files["FP16"], "Q8_0", files["Q8_0"]),
    )
    assert all(reply["ok"] for reply in made)
    port = free_port()
    serve = f"llama-server --port {port} --threads 1 --ctx-size 512 --parallel 2 --no-warmup -m"
    measured = measure(
        env={"LLAMA_API_KEY": "sk-test-0123456789", "OPENAI_API_KEY": "sk-test-0123456789"},
        engine="openai",
        worker_cmd=None,
        precision=None,
        arm=[f"{arm}=http://127.0.0.1:{port}" for arm in files],
        arm_start=[f"{arm}={serve} {shlex.quote(str(file))}" for arm, file in files.items()],
        tokens=4,
        iterations=1,
        prompt_tokens=1,
        batch_size=2,
    )
    assert [run["tokens"] for run in measured.runs] == [8, 8]
    assert measured.session["stack"]["engine"] == "llama.cpp"
    assert measured.session["stack"]["engine_version"] != "unknown"
    assert measured.session["arms"][0]["params_b"] == pytest.approx(0.135, abs=0.005)
    assert "prompt cache" not in measured.warnings
    for file in files.values():
        file.unlink()


@pytest.mark.skipif(not shutil.which("llama-server"), reason="llama-server is not on PATH")
def test_llama_server_is_held_to_its_file_and_its_slots(measure, tmp_path):
    model, port = write_gguf(tmp_path / "talker.gguf", *talker()), free_port()
    serve = f"llama-server --port {port} --threads 1 -c 512 -np 1 -m {shlex.quote(str(model))}"
    measured = measure(
        expect=4,
        engine="openai",
        worker_cmd=None,
        precision=None,
        arm=[f"{arm}=127.0.0.1:{port}" for arm in ("FP16", "Q8_0")],
        arm_start=[f"{arm}={serve}" for arm in ("FP16", "Q8_0")],
        tokens=100,
        batch_size=4,
    )
    assert "in turns" in measured.run("FP16")["error"]
    assert "holds FP16, not Q8_0" in measured.run("Q8_0")["error"]
