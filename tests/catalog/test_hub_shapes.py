"""`advise` reads a model's shape from the hub, and everything else from what it has saved."""

import json
import os
import socket
from contextlib import closing

import pytest
from pytest import approx

from support.evidence import advise, gate
from support.fake_hub import FakeHub, skip_without_real_hub
from support.serving import Server
from support.sparse_gguf import SHAPES, gguf_header, write_sparse_gguf

# A mixture whose name, like Moonlight-16B's, does not say so.
MIXTURE = {
    "model_type": "qwen3_moe",
    "hidden_size": 2048,
    "num_hidden_layers": 24,
    "num_attention_heads": 32,
    "num_key_value_heads": 4,
    "head_dim": 128,
    "moe_intermediate_size": 768,
    "num_experts": 128,
    "num_experts_per_tok": 8,
    "vocab_size": 151936,
}
ASKED = {"gpu": "H100", "model": "acme/Dusk-16B", "precision": "Q4_K_M"}
FILES_GB = {"Q4_K_M": 4.9, "UD_Q2_K_XL": 3.4, "Q8_0": 8.6}


@pytest.fixture
def hub(ecocompute):
    with closing(FakeHub()) as hub:
        hub.repository = ASKED["model"]
        hub.files = {"config.json": json.dumps(MIXTURE).encode(), "model.safetensors": b"weights"}
        ecocompute.env["HF_ENDPOINT"] = hub.url
        ecocompute.env["HF_HOME"] = str(ecocompute.folder / "huggingface")
        yield hub


@pytest.fixture
def gguf_hub(hub):
    """A repository of GGUF files, whose headers have a vocabulary and are followed by weights."""
    keys, shapes = SHAPES["Llama-3.1-8B"]()
    keys["tokenizer.ggml.tokens"] = [f"w{number}" for number in range(20_000)]
    content = gguf_header(keys, shapes)[0] + bytes(8_000_000)
    hub.repository = "acme/Dawn-GGUF"
    hub.sizes = {
        "Dawn-Q4_K_M.gguf": 4_900_000_000,
        "Dawn-UD-Q2_K_XL.gguf": 3_400_000_000,
        "Q8_0/Dawn-Q8_0-00001-of-00002.gguf": 5_000_000_000,
        "Q8_0/Dawn-Q8_0-00002-of-00002.gguf": 3_600_000_000,
        "mmproj-F16.gguf": 900_000_000,
        "imatrix.gguf": 5_000_000,
    }
    hub.files = {name: content if name.startswith("Dawn") else b"" for name in hub.sizes}
    return hub


def ranked_files(ecocompute, model, *flags):
    ranking = (
        ecocompute("advise", "--gpu", "4090", "--model", model, "--json", *flags).expect(0).json
    )
    assert {entry["shape"] for entry in ranking} == {"read"}
    return {e["precision"]: e["weights_gb"] for e in ranking if e["precision"] != "FP16"}


def guess_note(answer):
    assert answer["shape"] == "guessed"
    return next(note for note in answer["notes"] if "is a guess" in note)


def test_advise_asks_once_and_says_so(ecocompute, hub):
    command = [
        "advise",
        "--gpu",
        "H100",
        "--model",
        hub.repository,
        "--precision",
        "Q4_K_M",
        "--json",
    ]
    first = ecocompute(*command).expect(0)
    assert f"Asking {hub.url} for the architecture of acme/Dusk-16B" in first.stderr
    assert (first.json["shape"], first.json["mixture_of_experts"]) == ("read", True)
    assert first.json["params_b"] == approx(15.58, abs=0.01)
    assert [request.path for request in hub.downloads()] == ["/storage/config.json"]
    hub.requests.clear()
    second = ecocompute(*command).expect(0)
    assert (second.json, second.stderr, hub.requests) == (first.json, "", [])


def test_the_others_use_only_what_advise_has_saved(ecocompute, hub):
    server = Server(ecocompute)
    arguments = ASKED | {"engine": "llama.cpp"}
    call = {"name": "should_i_quantize", "arguments": arguments}
    line = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})

    def say_it_is_a_guess():
        answers = [
            json.dumps(gate(ecocompute, **ASKED)),
            server.get("/v1/estimate", **arguments).text,
            ecocompute("mcp", input=line + "\n").expect(0).stdout,
        ]
        assert all("Q4_K_M" in answer for answer in answers)
        return ["is a guess" in answer for answer in answers]

    assert say_it_is_a_guess() == 3 * [True]
    assert gate(ecocompute, **ASKED)["eco_gate"] == "lock_fp16"
    ecocompute("optimize", "--gpu", "H100", "--model", hub.repository, "--engine", "vllm").expect(0)
    assert hub.requests == []
    answer = advise(ecocompute, **ASKED)
    hub.requests.clear()
    assert say_it_is_a_guess() == 3 * [False]
    assert gate(ecocompute, **ASKED)["needs_gb"] == answer["needs_gb"]
    assert hub.requests == []


def test_a_server_reads_no_path(ecocompute):
    folder = ecocompute.folder / "local-7b"
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(MIXTURE))
    reply = Server(ecocompute).get("/v1/estimate", **ASKED | {"model": str(folder)}).json()
    assert reply["input"]["params_b"] == 7


@pytest.mark.parametrize(
    "model", ["Qwen/Qwen3-8B", "Qwen/Qwen3-8B-AWQ", "Dusk-16B", "acme/dusk:16b"]
)
def test_the_hub_is_not_asked_about_a_listed_model_or_a_mere_name(ecocompute, hub, model):
    advise(ecocompute, **ASKED | {"model": model})
    assert hub.requests == []


def test_offline_it_guesses_unless_the_model_was_downloaded(ecocompute, hub):
    ecocompute.env["HF_HUB_OFFLINE"] = "1"
    assert "HF_HUB_OFFLINE" in guess_note(advise(ecocompute, **ASKED))
    root = ecocompute.folder / "huggingface/hub/models--acme--Dusk-16B"
    for path, text in [("refs/main", "abc"), ("snapshots/abc/config.json", json.dumps(MIXTURE))]:
        (root / path).parent.mkdir(parents=True)
        (root / path).write_text(text)
    assert gate(ecocompute, **ASKED)["shape"] == "read"
    assert hub.requests == []


def test_a_token_goes_to_the_hub_alone(ecocompute, hub):
    hub.token = "hf_letmein"
    note = guess_note(advise(ecocompute, **ASKED))
    assert "HTTP 401" in note and "HF_TOKEN" in note
    ecocompute.env["HF_TOKEN"] = hub.token
    assert advise(ecocompute, **ASKED)["shape"] == "read"
    assert [request.token for request in hub.downloads()] == [None]


def test_a_busy_hub_is_not_waited_for(ecocompute, hub):
    hub.limits["/api"] = [{"Retry-After": 200}]
    assert "HTTP 429" in guess_note(advise(ecocompute, **ASKED))


def test_a_silent_hub_is_given_up_on_for_all_models(ecocompute):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        ecocompute.env["HF_ENDPOINT"] = f"http://127.0.0.1:{silent.getsockname()[1]}"
        done = ecocompute("advise", "--gpu", "H100", "--model", "acme/a-7B,acme/b-8B", "--json")
    assert done.expect(0).stderr.count("Asking") == 1
    assert all("did not answer" in guess_note(entry) for entry in done.json)


def test_a_damaged_configuration_is_a_guess_and_a_damaged_cache_is_replaced(ecocompute, hub):
    sound = hub.files["config.json"]
    hub.files["config.json"] = sound[:40]
    assert "damaged" in guess_note(advise(ecocompute, **ASKED))
    hub.files["config.json"] = sound
    assert advise(ecocompute, **ASKED)["shape"] == "read"
    (saved,) = (ecocompute.home / "cache/shapes").iterdir()
    saved.write_text(saved.read_text()[:30])
    assert advise(ecocompute, **ASKED)["shape"] == "read"


def test_a_repository_that_was_empty_is_asked_about_again(ecocompute, hub):
    filled, hub.files = hub.files, {"README.md": b"Uploading."}
    assert "no config.json" in guess_note(advise(ecocompute, **ASKED))
    hub.files = filled
    assert advise(ecocompute, **ASKED)["shape"] == "read"


def test_a_model_with_no_size_in_its_name_is_refused_with_the_cause(ecocompute, hub):
    refused = ecocompute("advise", "--gpu", "H100", "--model", "acme/Absent").expect(64)
    assert "HTTP 404" in refused.stderr and "--params-b" in refused.stderr


@pytest.mark.parametrize("mirror", [False, True])
def test_a_gguf_repository_ranks_its_real_files(ecocompute, gguf_hub, mirror):
    gguf_hub.lists_sizes = gguf_hub.resumes = not mirror
    assert ranked_files(ecocompute, gguf_hub.repository) == FILES_GB
    assert all(request.range for request in gguf_hub.downloads())
    assert mirror or gguf_hub.bytes_sent < 2_000_000
    answer = gate(ecocompute, gpu="4090", model=gguf_hub.repository, precision="Q8_0")
    assert (answer["weights_gb"], answer["cache_gb"]) == (8.6, 0.54)


@pytest.mark.parametrize(
    "model",
    [
        "acme/Dawn-GGUF:q4_k_m",
        "hf.co/acme/Dawn-GGUF:Q4_K_M",
        "https://huggingface.co/acme/Dawn-GGUF/blob/main/Dawn-Q4_K_M.gguf",
    ],
)
def test_a_tag_or_a_link_names_one_file(ecocompute, gguf_hub, model):
    assert ranked_files(ecocompute, model, "--engine", "ollama") == {"Q4_K_M": 4.9}


@pytest.mark.parametrize("trouble", ["cut", "page"])
def test_a_header_that_did_not_arrive_is_asked_for_again(ecocompute, gguf_hub, trouble):
    sound = gguf_hub.files
    if trouble == "cut":
        gguf_hub.cuts = [1000]
    else:
        gguf_hub.files = dict.fromkeys(sound, b"<html>Please sign in.</html>")
    guess = advise(ecocompute, **ASKED | {"model": gguf_hub.repository, "params_b": 8})
    assert guess_note(guess) and guess["weights_gb"] == 4.9
    gguf_hub.files = sound
    assert ranked_files(ecocompute, gguf_hub.repository) == FILES_GB


def test_a_tag_that_the_repository_lacks_is_refused(ecocompute, gguf_hub):
    refused = ecocompute("advise", "--gpu", "4090", "--model", "acme/Dawn-GGUF:Q6_K").expect(64)
    assert "Q4_K_M" in refused.stderr


def test_a_folder_of_gguf_files_is_like_a_repository(ecocompute, tmp_path):
    (tmp_path / "files").mkdir()
    for precision, gb in {"Q4_K_M": 5, "Q8_0": 9}.items():
        file = write_sparse_gguf(
            tmp_path / f"files/Dawn-{precision}.gguf", *SHAPES["Llama-3.1-8B"]()
        )
        os.truncate(file, gb * 10**9)
    assert ranked_files(ecocompute, tmp_path / "files") == {"Q4_K_M": 5, "Q8_0": 9}
    for name in ("Other", "Third"):
        write_sparse_gguf(tmp_path / f"files/{name}-F16.gguf", *SHAPES["SmolLM2-135M"]())
    refused = ecocompute("advise", "--gpu", "4090", "--model", tmp_path / "files").expect(64)
    assert "several models" in refused.stderr


def test_a_small_model_on_the_real_hub(ecocompute, tmp_path):
    model = "HuggingFaceTB/SmolLM2-135M-Instruct"
    skip_without_real_hub(model)
    ecocompute.env |= {"HF_HUB_OFFLINE": "0", "HF_HUB_CACHE": str(tmp_path / "hub")}
    # A revision makes it ask, although the table has this model.
    answer = advise(ecocompute, **ASKED | {"model": f"hf.co/{model}@main"})
    assert (answer["shape"], answer["context_length"]) == ("read", 4096)
    assert answer["total_params_b"] == 0.135
