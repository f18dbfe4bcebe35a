"""Divergence between servers: from their files where those are here, else from their top tokens."""

import math
import os
import shlex
import shutil
import subprocess
from contextlib import ExitStack, closing

import pytest

from support.fake_server import FakeServer, free_port, honest
from support.gguf import rambler, write_gguf
from support.ollama import Ollama
from support.scoring_server import ScoringAnswers
from support.waiting import wait_until

SERVED = {"engine": "openai", "worker_cmd": None, "precision": None, "tokens": 4, "iterations": 1}
LLAMA_SERVER = shutil.which("llama-server")
needs_llama_server = pytest.mark.skipif(not LLAMA_SERVER, reason="llama-server is not on PATH")


@pytest.fixture
def stand_ins(measure):
    def run(baseline, arm, owner="vllm", names=("acme/tiny", "acme/tiny"), **options):
        with FakeServer() as first, FakeServer() as second:
            for server, answer, name in zip((first, second), (baseline, arm), names, strict=True):
                server.answer, server.owner, server.models = answer, owner, [name]
            measured = measure(arm=[f"FP16={first.url}", f"AWQ={second.url}"], **SERVED | options)
        measured.scoring = [request for request in second.requests if not request["stream"]]
        return measured

    return run


@pytest.mark.parametrize("owner", ["vllm", "sglang"])
def test_an_echo_gives_divergence_and_perplexity(stand_ins, owner):
    baseline, arm = ScoringAnswers(0.5, owner), ScoringAnswers(0.55, owner)
    measured = stand_ins(baseline, arm, owner)
    result = measured.result("AWQ")
    assert (result["quality"]["method"], result["quality"]["same_top_percent"]) == ("top_k", 100)
    assert result["quality"]["kl_divergence"] == pytest.approx(baseline.divergence_of(arm), 1e-3)
    assert result["quality"]["tokens"] > 1200
    assert result["perplexity"] == pytest.approx(math.exp(-arm.log_probs[-1]))
    assert result["perplexity_delta_interval"] is not None
    assert len(measured.scoring) < 15
    assert all(request["echo"] and request["cache_salt"] for request in measured.scoring)


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("server", [{"echo": "ignored"}, {"echo": "refused", "most_logprobs": 5}])
def test_without_an_echo_both_are_asked_after_prefixes(stand_ins, text, server, seed):
    baseline, arm = ScoringAnswers(0.5), ScoringAnswers(0.55, **server)
    measured = stand_ins(baseline, arm, seed=seed, quality_text=text)
    result = measured.result("AWQ")
    assert (result["quality"]["method"], result["quality"]["tokens"]) == ("top_k", 256)
    assert result["quality"]["kl_divergence"] == pytest.approx(baseline.divergence_of(arm), 0.07)
    assert result["perplexity"] is None
    assert "Perplexity was not measured for AWQ" in measured.stdout


@pytest.mark.parametrize("echo", ["vllm", "ignored"])
def test_servers_with_other_vocabularies_do_not_compare(stand_ins, text, echo):
    arm = ScoringAnswers(echo=echo, token_pattern=r"\s*\S{1,3}|\s+")
    measured = stand_ins(ScoringAnswers(echo=echo), arm, quality_text=text)
    assert measured.session["arms"][1]["divergence_missing"].startswith("its vocabulary is not")


def test_nor_do_models_whose_names_give_other_sizes(stand_ins):
    measured = stand_ins(ScoringAnswers(), ScoringAnswers(), names=("acme/a-7B", "acme/a-14B-AWQ"))
    assert "another model" in measured.session["arms"][1]["divergence_missing"]


def test_a_server_that_shows_nothing_is_soon_left_alone(stand_ins):
    measured = stand_ins(honest, honest, repeats=2)
    assert len(measured.scoring) <= 5
    assert "Quality was not measured for FP16, AWQ: the engine cannot" in measured.stdout


def serve_command(file, port):
    return [LLAMA_SERVER, "--port", str(port), "-t", "1", "-c", "4096", "-np", "1", "-m", str(file)]


def assert_is_the_workers(result, workers):
    assert result["quality"] == workers["quality"]
    assert result["perplexity_delta_interval"] == workers["perplexity_delta_interval"]


def assert_is_near(result, workers):
    """On other positions of the text, and without the long tail."""
    quality, exact = result["quality"], workers["quality"]
    assert quality["method"] == "top_k"
    assert quality["tokens"] > 200
    assert 0.3 < quality["kl_divergence"] / exact["kl_divergence"] < 1.2
    assert quality["same_top_percent"] == pytest.approx(exact["same_top_percent"], abs=15)


@needs_llama_server
def test_llama_servers_files_are_scored_exactly(measure, ggufs, by_worker, text):
    files, port = ggufs(), free_port()
    measured = measure(
        arm=[f"{arm}=127.0.0.1:{port}" for arm in files],
        arm_start=[f"{arm}={shlex.join(serve_command(file, port))}" for arm, file in files.items()],
        quality_text=text,
        threads=1,
        **SERVED,
    )
    assert_is_the_workers(measured.result("Q4_0"), by_worker(files))


@needs_llama_server
def test_so_are_those_of_our_own_under_load(measure, ggufs, by_worker, text):
    files = ggufs()
    measured = measure(
        env={"ECOCOMPUTE_LLAMA_SERVER": LLAMA_SERVER},
        arm=[f"{arm}={file}" for arm, file in files.items()],
        quality_text=text,
        **SERVED | {"engine": "llama.cpp", "model": None, "iterations": None, "threads": 1},
        **{"concurrency": 1, "duration": 1},
    )
    workers = by_worker(files)
    assert_is_the_workers(measured.result("Q4_0"), workers)
    assert_is_the_workers(measured.session["loads"][0]["results"][1], workers)


@needs_llama_server
def test_a_file_that_is_not_the_servers_is_not_believed(measure, ggufs, by_worker, text, tmp_path):
    files = ggufs()
    workers = by_worker(files)
    ports = {arm: free_port() for arm in files}
    with ExitStack() as servers:
        for arm, file in files.items():
            log = tmp_path / f"{arm}.log"
            output = servers.enter_context(log.open("w"))
            command = serve_command(file, ports[arm])
            server = servers.enter_context(subprocess.Popen(command, stdout=output, stderr=output))
            servers.callback(server.terminate)
            wait_until(lambda log=log: "model loaded" in log.read_text(), "it has loaded")
        write_gguf(tmp_path / "other.gguf", *rambler(seed=1)).replace(files["FP16"])
        arms = [f"{arm}=127.0.0.1:{port}" for arm, port in ports.items()]
        measured = measure(arm=arms, quality_text=text, threads=1, **SERVED)
    assert "the file gives other predictions than the server" in measured.warnings
    assert_is_near(measured.result("Q4_0"), workers)
    assert measured.result("Q4_0")["perplexity_delta_percent"] is None


@needs_llama_server
def test_two_servers_of_one_file_are_asked_themselves(measure, ggufs, text):
    port = free_port()
    serve = shlex.join(serve_command(ggufs()["FP16"], port))
    measured = measure(
        arm=[f"FP16=127.0.0.1:{port}", f"small:FP16=127.0.0.1:{port}"],
        arm_start=[f"FP16={serve}", f"small=LLAMA_ARG_CACHE_TYPE_K=q4_0 {serve}"],
        quality_text=text,
        threads=1,
        **SERVED,
    )
    result = measured.result("small")
    assert result["quality"]["method"] == "top_k"
    assert result["quality"]["kl_divergence"] > 1e-4
    assert result["perplexity_delta_percent"] is None


@pytest.mark.parametrize("files_are_here", [True, False])
def test_ollama(measure, ggufs, by_worker, text, tmp_path, files_are_here):
    files = ggufs()
    # Under a relative path Ollama names files that mean nothing to us, as it does in a container.
    models = tmp_path / "models" if files_are_here else os.path.relpath(tmp_path / "models")
    with closing(Ollama(tmp_path, OLLAMA_MODELS=str(models))) as ollama:
        for arm, file in files.items():
            ollama.create(f"rambler:{arm.lower()}", file=file)
        plan = SERVED | {"engine": "ollama", "model": "rambler", "precision": "Q4_0", "threads": 1}
        measured = measure(env={"OLLAMA_HOST": ollama.host}, quality_text=text, **plan)
        assert ollama.loaded() == []
    check = assert_is_the_workers if files_are_here else assert_is_near
    check(measured.result("Q4_0"), by_worker(files))
