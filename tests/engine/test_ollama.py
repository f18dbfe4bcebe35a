"""The real Ollama, as `--engine ollama` and as a server of `--engine openai`."""

import json
import threading
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from support.fake_server import free_port
from support.gguf import talker, write_gguf
from support.ollama import Ollama

PLAN = {"worker_cmd": None, "model": "talker:1m", "precision": "Q8_0", "tokens": 64}
PLAN["no_quality"] = True  # measure/quality has the tests of that


def install(ollama):
    ollama.create("talker:1m-instruct-fp16")
    ollama.create("talker:1m-instruct-q8_0", "q8_0")
    return ollama


@pytest.fixture
def native(measure, ollama):
    install(ollama)

    def run(host=ollama.host, **options):
        return measure(env={"OLLAMA_HOST": host}, **PLAN | {"engine": "ollama"} | options)

    return run


@pytest.fixture
def served(measure, ollama):
    install(ollama)

    def run(fp16="talker:1m-instruct-fp16", q8_0="talker:1m-instruct-q8_0", **options):
        arms = {
            "arm": [f"FP16={ollama.url}", f"Q8_0={ollama.url}"],
            "arm_model": [f"FP16={fp16}", f"Q8_0={q8_0}"],
        }
        return measure(**PLAN | {"engine": "openai"} | arms | options)

    return run


@contextmanager
def altered(ollama, change, on_generation=lambda request: None):
    """A proxy for what takes a card or an account: `change(path, entry)` edits listed models."""

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def do_GET(self):
            request = self.rfile.read(int(self.headers["Content-Length"] or 0))
            if request and json.loads(request).get("prompt"):
                on_generation(json.loads(request))
            with closing(HTTPConnection(ollama.host)) as connection:
                connection.request(self.command, self.path, request)
                reply = connection.getresponse()
                body = reply.read()
            if self.path in ("/api/ps", "/api/tags"):
                models = [m | (change(self.path, m) or {}) for m in json.loads(body)["models"]]
                body = json.dumps({"models": models}).encode()
            self.send_response(reply.status)
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.02,), daemon=True).start()
        yield f"127.0.0.1:{proxy.server_port}"
        proxy.shutdown()


def test_a_bare_tag_gives_the_model_the_engine_and_the_format(ecocompute, ollama):
    install(ollama)
    quick = ["--tokens=8", "--iterations=1", "--warmup=1", "--repeats=1", "--no-quality", "--json"]
    env = {"OLLAMA_HOST": ollama.host}
    session = ecocompute("measure", "talker:1m-instruct-q8_0", *quick, env=env).expect(0).json
    assert [arm["precision"] for arm in session["plan"]["arms"]] == ["FP16", "Q8_0"]


def test_finds_the_tags_and_measures_them_one_at_a_time(native, ollama):
    ollama.create("talker:1m", "q4_K_M", num_ctx=64, repeat_penalty=1.5)
    ollama.create("talker:1m-base-q8_0", "q8_0", temperature=1)
    ollama.ask("/api/generate", {"model": "talker:1m-instruct-q8_0"})
    in_memory = []
    with altered(ollama, lambda *_: None, lambda _: in_memory.append(ollama.loaded())) as host:
        measured = native(host, engine=None, precision="Q8_0,Q4_K_M", prompt_tokens=200)
    tags = ["talker:1m-instruct-fp16", "talker:1m-instruct-q8_0", "talker:1m"]
    assert {tuple(names) for names in in_memory} == {(tag,) for tag in tags}
    assert ollama.loaded() == []

    installed = {model["name"]: model for model in ollama.ask("/api/tags")["models"]}
    for facts, tag in zip(measured.session["arms"], tags, strict=True):
        assert facts["settings"]["served_model"] == tag
        assert (facts["sha256"], facts["file_bytes"]) == tuple(
            map(installed[tag].get, ["digest", "size"])
        )
        assert facts["params_b"] == 1443072 / 1e9
        assert facts["settings"]["placement"] == "0% GPU"
    assert [run["tokens"] for run in measured.runs] == [128] * 3
    # This vocabulary spells most words, and each arm reads the same ones.
    prompts = [run["prompt_tokens"] for run in measured.runs]
    assert 200 < min(prompts) > max(prompts) - 12
    assert measured.session["stack"]["engine"] == "ollama"
    assert measured.session["stack"]["engine_version"] == ollama.ask("/api/version")["version"]
    assert measured.result("Q4_K_M")["differs_in"] == ["precision"]
    assert "checked" not in measured.warnings
    assert "resident" not in measured.warnings


def test_says_what_to_pull_or_start_or_name(native, ollama):
    def says(expect, **options):
        refused = native(expect=expect, **options)
        assert not refused.out.exists()
        return refused.stderr

    pulls = "ollama pull talker:1m-instruct-q4_K_M && ollama pull talker:1m-instruct-q5_0"
    assert f"`{pulls}`" in says(3, precision="Q8_0,Q4_K_M,Q5_0")
    pulls = "ollama pull qwen2.5:3b-instruct-fp16 && ollama pull qwen2.5:3b-instruct-q8_0"
    assert f"`{pulls}`" in says(3, model="qwen2.5:3b")
    assert "ollama pull hf.co/acme/tiny:Q8_0`" in says(3, model="hf.co/acme/tiny:Q4_K_M")
    assert "ollama serve" in says(4, host=f"127.0.0.1:{free_port()}")
    assert "not a format that Ollama runs" in says(64, precision="NF4")
    assert "needs a model" in says(64, model=None)
    assert "holds FP16, not Q8_0" in says(2, arm="Q8_0=talker:1m-instruct-fp16")

    ollama.create("talker:1m-python-q4_K_M", "q4_K_M")
    assert "pull talker:1m-instruct-q4_K_M`" in says(3, precision="Q4_K_M")
    larger = write_gguf(ollama.folder / "larger.gguf", *talker(layers=4))
    ollama.create("talker:3m-instruct-fp16", file=larger)
    assert "several sizes" in says(64, model="talker")
    ollama.create("talker:1m-chat-q8_0", "q8_0", temperature=1)
    assert "--arm Q8_0=TAG" in says(64)


def test_a_model_that_is_never_unloaded_is_named_during_the_wait(native, ollama):
    tag = "talker:1m-instruct-fp16"
    ollama.ask("/api/generate", {"model": "talker:1m-instruct-q8_0"})
    asked = []

    def stays(path, _):
        return {"name": tag} if path == "/api/ps" and asked else None

    with altered(ollama, stays, asked.append) as host:
        said = native(host, precision="FP16", timeout=4, tokens=8).stderr
    assert f"Waiting for Ollama to unload {tag}" in said
    assert f"Ollama did not unload {tag} within 4 s" in said


def test_a_cloud_model_is_refused(native, ollama, served):
    assert "cloud model" in native(model="gpt-oss:120b-cloud", expect=64).stderr
    assert "cloud model" in served(q8_0="glm-4.6:cloud", expect=64).stderr
    with altered(ollama, lambda *_: {"remote_host": "https://cloud.invalid"}) as host:
        assert "cloud model" in native(host, expect=2).stderr


def test_an_answer_that_ends_early_is_continued(native, ollama, tmp_path):
    keys, tensors = talker()
    # Its cycle of about 140 words now has an end.
    brief = write_gguf(
        ollama.folder / "brief.gguf", keys | {"tokenizer.ggml.eos_token_id": 400}, tensors
    )
    options = {"model": ollama.create("brief:1m", file=brief), "precision": "FP16", "iterations": 1}
    with altered(ollama, lambda *_: None, lambda _: threading.Event().wait(0.2)) as slowly:
        measured = native(slowly, tokens=150, **options)
    assert "the rest of short answers" in measured.result("FP16")["withheld"]
    assert measured.run("FP16")["tokens"] == 150
    assert "ended an answer early" in measured.warnings
    failed = native(tokens=600, out=tmp_path / "long", expect=4, **options)
    assert "lower --tokens" in failed.run("FP16")["error"]


def test_swapped_models_fail(served):
    measured = served("talker:1m-instruct-q8_0", "talker:1m-instruct-fp16", expect=4)
    assert "holds Q8_0, not FP16" in measured.run("FP16")["error"]
    assert "holds FP16, not Q8_0" in measured.run("Q8_0")["error"]


def test_a_header_that_lies_is_not_believed(served, ollama):
    keys, tensors = talker()
    liar = write_gguf(ollama.folder / "liar.gguf", keys | {"general.file_type": 7}, tensors)
    measured = served(q8_0=ollama.create("liar", file=liar), expect=4)
    assert "holds FP16, not Q8_0" in measured.run("Q8_0")["error"]
    digests = [model["digest"] for model in ollama.ask("/api/tags")["models"]]
    assert measured.session["arms"][0]["settings"]["digest"] in digests
    assert ollama.loaded() == []


@pytest.mark.parametrize("context", [256, 480, 540])
def test_a_context_that_cuts_the_prompt_or_the_answer_fails(served, ollama, context):
    short = ollama.create("short", "q8_0", num_ctx=context)
    measured = served(q8_0=short, prompt_tokens=128, tokens=300, iterations=1, expect=4)
    assert measured.run("FP16")["prompt_tokens"] == pytest.approx(512, rel=0.15)
    assert "num_ctx" in measured.run("Q8_0")["error"]


def test_a_batch_counts_only_if_it_is_served_together(served, measure, tmp_path):
    for run in served(batch_size=4, expect=4).runs:
        assert "OLLAMA_NUM_PARALLEL=4" in run["error"]
    (tmp_path / "parallel").mkdir()
    with closing(Ollama(tmp_path / "parallel", OLLAMA_NUM_PARALLEL="4")) as parallel:
        options = PLAN | {"engine": "ollama", "batch_size": 4, "tokens": 200, "out": tmp_path / "4"}
        measured = measure(env={"OLLAMA_HOST": install(parallel).host}, **options)
    assert measured.run("Q8_0")["tokens"] == 4 * 2 * 200


@pytest.mark.parametrize("share", [0.7, 1])
def test_a_model_that_is_partly_on_the_cpu_decides_nothing(native, ollama, gpu, share):
    def on_card(_path, model):
        return {"size_vram": round(model["size"] * (share if "fp16" in model["name"] else 1))}

    def draw(request):
        gpu.draw(400 if "fp16" in request["model"] else 100, 5)
        threading.Event().wait(0.4)

    with altered(ollama, on_card, draw) as host:
        result = native(host, tokens=8).result("Q8_0")
    assert result["delta_percent"] is not None
    assert ("only 70% of FP16 on the card" in (result["withheld"] or "")) == (share < 1)
