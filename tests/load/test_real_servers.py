"""Load on a real llama-server, which the binary starts itself, and on a real Ollama."""

import shutil

import pytest

from support.llama_cpp import LIBEXEC, WORKER
from support.measuring import as_flags
from support.traffic import UnderLoad

BRIEF = {"duration": 2, "repeats": 1, "warmup": 1, "tokens": 12, "no_quality": True}


def measure(ecocompute, expect=0, env=None, **options):
    out = ecocompute.folder / "out"
    done = ecocompute("measure", "--out", out, *as_flags(BRIEF | options), env=env)
    return UnderLoad(done.code, done.stdout, done.stderr, out).expect(expect)


def test_starts_llama_server_for_each_arm(ecocompute):
    own = LIBEXEC.parent / "checkout/llama-server"
    server = own if own.exists() else shutil.which("llama-server")
    if not (server and WORKER.exists()):
        pytest.skip("there is no llama-server")
    env = {"ECOCOMPUTE_LLAMA_SERVER": str(server)}
    measured = measure(
        ecocompute, env=env, model="synthetic:tiny", rate="2,4", threads=1, max_ttft_ms=60_000
    )
    assert [arm["label"] for arm in measured.session["plan"]["arms"]] == ["FP16", "Q4_0"]
    assert measured.session["stack"]["engine"] == "llama.cpp"
    assert measured.result("Q4_0")["differs_in"] == ["precision"]
    for arm in ("FP16", "Q4_0"):
        rows = measured.requests(4, arm, phase="window")
        assert [(row["status"], row["cached_tokens"]) for row in rows] == 8 * [("ok", "0")]
        assert all(12 <= int(row["output_tokens"]) <= 16 for row in rows)
        assert measured.run_at(4, arm)["prompt_tokens"] == pytest.approx(32, abs=5)
    assert "Q4_0 meets your latency limit at up to 4 requests a second" in measured.stdout


@pytest.mark.skipif(not WORKER.exists(), reason="built without llama.cpp")
def test_a_missing_llama_server_is_named(ecocompute):
    env = {"ECOCOMPUTE_LLAMA_SERVER": "nowhere"}
    assert "not a file" in measure(ecocompute, 64, env, model="synthetic:tiny", rate=2).stderr


@pytest.mark.parametrize("route", ["/v1", "/v1/chat/completions", "own"])
def test_ollama(ecocompute, ollama, route):
    tags = {"FP16": ollama.create("talker:fp16"), "Q8_0": ollama.create("talker:q8_0", "q8_0")}
    flags = {
        "arm": [f"{arm}={ollama.url}{route}" for arm in tags],
        "arm_model": [f"{arm}={tag}" for arm, tag in tags.items()],
    }
    if route == "own":
        flags = {"engine": "ollama", "precision": "Q8_0"}
    measured = measure(
        ecocompute, env={"OLLAMA_HOST": ollama.host}, model="talker", rate=3, **flags
    )
    assert measured.session["stack"]["engine"] == "ollama"
    for arm in tags:
        rows = measured.requests(3, arm, phase="window")
        assert [(row["status"], row["output_tokens"]) for row in rows] == 6 * [("ok", "12")]
        assert measured.at(3, arm)["ttft_ms"]["p50"] > 0
