"""Names as people type them, and files that are not what their name or header says."""

import struct

import pytest

from support.evidence import advise
from support.gguf import talker, write_gguf
from support.llama_cpp import ask_worker, load, prepare


@pytest.fixture(scope="module")
def q4_k_m(tiny, tmp_path_factory):
    file = tmp_path_factory.mktemp("k") / "tiny-UD-Q4_K_XL.gguf"
    assert ask_worker(prepare(tiny["FP16"], "Q4_K_M", file))[0]["ok"]
    return file


def relabelled(source, file_type, out):
    content = source.read_bytes()
    at = content.index(b"general.file_type") + len(b"general.file_type") + 4
    out.write_bytes(content[:at] + struct.pack("<I", file_type) + content[at + 4 :])
    return out


def inspect(path, precision):
    return {"op": "inspect", "model": str(path), "precision": precision}


def test_the_tensors_decide_the_precision(tiny, q4_k_m, tmp_path):
    files = tiny | {"Q4_K_M": q4_k_m}
    cases = [(held, claimed) for held in files for claimed in (1, 2, 7, 15, 18, 32, 999)]
    paths = [relabelled(files[held], n, tmp_path / f"{held}-{n}.gguf") for held, n in cases]
    replies = ask_worker(*(inspect(path, "FP16") for path in paths))
    assert [reply["precision"] for reply in replies] == [held for held, _ in cases]


def test_every_format_that_llama_cpp_makes_is_recognized(tiny, tmp_path):
    names = "BF16 FP32 Q6_K Q5_0 Q5_1 Q5_K_S Q5_K_M Q4_1 Q4_K_S Q3_K_S Q3_K_M Q3_K_L Q2_K IQ4_NL"
    names = [*names.split(), "IQ4_XS", "TQ2_0"]
    assert all(
        r["ok"] for r in ask_worker(*(prepare(tiny["FP16"], n, tmp_path / n) for n in names))
    )
    replies = ask_worker(*(inspect(tmp_path / name, name) for name in names))
    assert [reply["precision"] for reply in replies] == names


def test_a_quantized_file_with_an_fp16_header_is_no_baseline(llama, tiny, tmp_path):
    liar = relabelled(tiny["Q8_0"], 1, tmp_path / "tiny-f16.gguf")
    assert "already quantized (Q8_0)" in llama(model=liar, expect=2).stderr
    llama(model=tiny["FP16"], arm=f"Q8_0={liar}")


def test_a_command_is_held_to_its_file(llama, tiny):
    def arms(first, second):
        return [
            f"FP16=true {first}; sleep {{tokens}}e-2",
            f"Q8_0=true {second}; sleep {{tokens}}e-2",
        ]

    swapped = llama(arm=arms(tiny["Q8_0"], tiny["FP16"]), threads=None, expect=2)
    assert "holds Q8_0, not FP16" in swapped.stderr
    measured = llama(arm=arms(tiny["FP16"], tiny["Q8_0"]), lengths="1,60", warmup=0, threads=None)
    assert measured.session["arms"][1]["params_b"] == 1312000 / 1e9
    assert "what you intend: placement, prompt length" in measured.warnings
    wait = "; sleep {tokens}e-2"
    free = [f"FP16=true --lora {tiny['Q8_0']}{wait}", f"v2=true {tiny['Q4_0']}{wait}"]
    llama(arm=free, lengths="1,60", warmup=0, threads=None)


def test_all_parts_of_a_split_file_count(ecocompute, tmp_path):
    keys, tensors = talker()
    split = {"split.count": struct.pack("<H", 2), "split.no": struct.pack("<H", 0)}
    keys |= split | {"general.file_type": 2, "split.tensors.count": -len(tensors)}
    first = write_gguf(tmp_path / "big-70b-00001-of-00002.gguf", keys, {})
    rest = split | {"split.no": struct.pack("<H", 1)}
    write_gguf(tmp_path / "big-70b-00002-of-00002.gguf", rest, tensors)
    wrong, right = ask_worker(load(first, "Q4_0"), load(first))
    assert "holds FP16" in wrong["error"]
    assert right["settings"]["tensor_types"] == "f16 100%"
    answer = advise(ecocompute, gpu="4090", model=first, engine="tgi")
    assert answer["params_b"] == pytest.approx(right["params_b"], rel=1e-3)


def test_a_command_is_sized_by_every_part_of_its_file(llama, tmp_path):
    keys, tensors = talker()
    parts = []
    for number in range(3):
        split = {"split.count": struct.pack("<H", 3), "split.no": struct.pack("<H", number)}
        some = dict(list(tensors.items())[number::3])
        parts.append(write_gguf(tmp_path / f"m-0000{number + 1}-of-00003.gguf", keys | split, some))
    plan = {"arm": f"FP16=true -m {parts[0]}; sleep {{tokens}}e-2", "lengths": "1,60"}
    (arm,) = llama(warmup=0, threads=None, **plan).session["arms"]
    assert arm["file_bytes"] == sum(part.stat().st_size for part in parts)
    parts[2].unlink()
    assert parts[2].name in llama(warmup=0, threads=None, expect=3, **plan).stderr


def test_a_publishers_own_mixture_is_measured_under_its_name(llama, tiny, q4_k_m):
    measured = llama(model=tiny["FP16"], arm=f"ud-q4_k_xl={q4_k_m}")
    assert measured.result("UD-Q4_K_XL")["differs_in"] == ["precision"]
    for other in ("FP16", "Q8_0"):
        llama(model=tiny["FP16"], arm=f"UD-Q4_K_XL={tiny[other]}", expect=2)


@pytest.mark.parametrize(
    ("options", "arm"),
    [
        ({"model": "acme/tiny:UD-Q4_K_XL"}, "UD-Q4_K_XL"),
        ({"model": "acme/tiny", "precision": "UD-Q4_K_XL"}, "UD-Q4_K_XL"),
        ({"model": "acme/tiny", "arm": "UD-Q4_K_XL=acme/tiny:ud-q4_k_xl"}, "UD-Q4_K_XL"),
        ({"model": "hf.co/acme/tiny:Q4_K_M"}, "Q4_K_M"),
        (
            {"model": "https://huggingface.co/acme/tiny", "arm": "Q4_K_M=hf.co/acme/tiny:Q4_K_M"},
            "Q4_K_M",
        ),
        (
            {
                "model": "acme/tiny",
                "arm": "Q4_K_M=https://hf.co/acme/tiny/blob/main/tiny-Q4_K_M.gguf",
            },
            "Q4_K_M",
        ),
    ],
)
def test_the_hubs_names(llama, hub, q4_k_m, options, arm):
    hub.files |= dict.fromkeys([q4_k_m.name, "tiny-Q4_K_M.gguf"], q4_k_m.read_bytes())
    companions = ["mtp-", "eagle3-", "dflash-", "dspark-", "imatrix-", "mmproj-"]
    hub.files |= {f"{start}tiny-{p}.gguf": b"unused" for start in companions for p in ("F16", arm)}
    hub.files["tiny-UD-Q4_K_M.gguf"] = hub.files["tiny-q8_0_q4_k_m.gguf"] = b"unused"
    assert [result["arm"] for result in llama(**options).session["results"]] == ["FP16", arm]
    fetched = [request.path for request in hub.downloads()]
    assert fetched == ["/storage/tiny-f16.gguf", f"/storage/tiny-{arm}.gguf"]


@pytest.mark.parametrize("bos", [True, False])
def test_each_window_opens_with_bos_where_the_model_asks_for_it(llama, tmp_path, bos):
    keys, tensors = talker()
    model = write_gguf(tmp_path / "m.gguf", keys | {"tokenizer.ggml.add_bos_token": bos}, tensors)
    scores = []
    # The texts differ only in their first token, whose place BOS takes.
    for first in ("a", "of"):
        (tmp_path / "text").write_text(first + " kettle long cable" * 6)
        measured = llama(model=model, precision="FP16", quality_text=tmp_path / "text")
        scores.append(measured.session["arms"][0]["quality"])
    assert (scores[0]["nll"] == scores[1]["nll"]) == bos
    assert scores[0]["bos"] is bos


def test_ready_made_files_need_no_home(ecocompute, llama, tiny, tmp_path):
    (tmp_path / "file").touch()
    del ecocompute.env["ECOCOMPUTE_HOME"], ecocompute.env["XDG_CACHE_HOME"]
    env = {"HOME": str(tmp_path / "file"), "XDG_DATA_HOME": ""}
    measured = llama(model=tiny["FP16"], arm=f"Q8_0={tiny['Q8_0']}", env=env)
    assert measured.session["arms"][1]["sha256"]
    assert "Set ECOCOMPUTE_HOME" in llama(model=tiny["FP16"], env=env, expect=3).stderr
