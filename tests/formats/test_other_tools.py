"""`import` of llama-bench's, vLLM's and SGLang's results."""

import csv
import io
import json
import shlex
import shutil
import subprocess

import pytest

from support.evidence import columns, empty_store, everything_mine, mine, opens
from support.llama_cpp import ask_worker, prepare
from support.reports import SHARED, write

BENCH = {
    "build_number": 7000,
    "cpu_info": "AMD Ryzen 7 7840U w/ Radeon 780M Graphics",
    "gpu_info": "NVIDIA L40S",
    "backends": "CUDA",
    "model_filename": "C:\\models\\Qwen2.5-3B-Instruct-Q4_K_M.gguf",
    "model_type": "qwen2 3B Q4_K - Medium",
    "model_size": 1_900_000_000,
    "model_n_params": 3_090_000_000,
    "n_batch": 2048,
    "n_gpu_layers": 99,
    "n_prompt": 0,
    "n_gen": 128,
    "test_time": "2026-10-01T10:00:00Z",
    "avg_ts": 200.5,
    "samples_ts": [200, 201],
}
SERVED = {
    "backend": "openai",
    "model_id": "Qwen/Qwen2.5-7B-Instruct",
    "num_prompts": 100,
    "completed": 100,
    "request_rate": "inf",
    "max_concurrency": 8,
    "max_concurrent_requests": 16,
    "total_input_tokens": 51_200,
    "total_output_tokens": 12_800,
    "output_throughput": 400.25,
}
ON_L40S = ("--gpu=L40S", "--precision=FP8")


def take(ecocompute, *results, flags=(), expect=0):
    lines = "".join(json.dumps(result) + "\n" for result in results)
    return ecocompute("import", write(ecocompute.folder / "r.jsonl", lines), *flags).expect(expect)


REAL = {
    "llama-bench-3070ti-bf16.json": ([], "BF16", 3.09, [53.23]),
    "llama-bench-3070ti-q8_0.json": ([], "Q8_0", 3.09, [92.89]),
    "llama-bench-3070ti-q4_k_m.json": ([], "Q4_K_M", 3.09, [135.08]),
    "llama-bench-8060s-depths.jsonl": ([], "Q4_K_M", 1.24, [195.65, 188.79, 173.36, 126.86, 64.62]),
    "llama-bench-8060s.csv": ([], "UD_Q4_K_XL", 30.53, [97.34]),
    "llama-bench-8060s-table.txt": ([], "Q8_0", 0.7516, [206.08]),
    "vllm-2026-l4-fp8.json": (["--gpu=L4", "--precision=FP8"], "FP8", 7, [28.34]),
    "vllm-2025-h200.json": (["--gpu=8x H200", "--engine=SGLang"], "MXFP4", 120, [4014.17]),
}


@pytest.mark.skipif(not SHARED.exists(), reason="needs ../shared")
@pytest.mark.parametrize("name", REAL)
def test_real_files_give_their_speeds_and_questions_that_work(ecocompute, name):
    flags, precision, size, speeds = REAL[name]
    said = ecocompute("import", SHARED / "other-tools" / name, *flags).expect(0).stdout
    rows = everything_mine(ecocompute)
    assert set(columns(rows, "precision", "joules_per_token")) == {(precision, None)}
    assert rows[0]["params_b"] == pytest.approx(size, rel=0.03)
    assert [round(row["tokens_per_s"], 2) for row in rows] == speeds
    assert "speed only" in said and mine(ecocompute) == []
    ecocompute(*shlex.split(said.split("Now you can ask:")[1])[1:]).expect(0)


@pytest.mark.skipif(not SHARED.exists(), reason="needs ../shared")
def test_real_sglang_runs_need_all_that_they_do_not_say(ecocompute):
    command = ["import", SHARED / "other-tools/sglang-2024-h200.jsonl"]
    refusal = ecocompute(*command).expect(2).stderr
    assert all(flag in refusal for flag in ("--gpu", "--model", "--precision", "--cards"))
    command += ["--gpu=H200", "--model=meta-llama/Llama-3.3-70B-Instruct", "--precision=BF16"]
    assert "does not fit on one" in ecocompute(*command).expect(2).stderr
    ecocompute(*command, "--cards=4").expect(0)
    rows = columns(everything_mine(ecocompute), "engine", "num_gpus", "rate", "prompt_tokens")
    assert len(rows) == 7 and rows[0] == ("sglang", 4, 1, 509)


@pytest.mark.skipif(not shutil.which("llama-bench"), reason="needs llama-bench")
def test_the_real_llama_benchs_four_outputs_agree(ecocompute, tmp_path):
    ask_worker(prepare("synthetic:tiny", "FP16", tmp_path / "tiny.gguf"))
    for forms in (("json", "md"), ("csv", "jsonl")):
        command = "llama-bench -m tiny.gguf -p 8 -n 4 -r 1 -t 1 -o {} -oe {}".format(*forms)
        done = subprocess.run(command.split(), cwd=tmp_path, capture_output=True, text=True)
        found = []
        for text in (done.stdout, done.stderr):
            empty_store(ecocompute)
            ecocompute("import", write(tmp_path / "result.txt", text), "--model=tiny").expect(0)
            (row,) = everything_mine(ecocompute)
            assert (row["precision"], row["tokens"], row["gpu_arch"]) == ("FP16", 4, "unknown")
            found.append(row["tokens_per_s"])
        assert found[0] == pytest.approx(found[1], abs=0.01)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, {"model": "Qwen2.5-3B-Instruct", "batch_size": 1, "n": 1, "window": "decode"}),
        ({"n_depth": 4096}, {"prompt_tokens": 4096, "tokens": 128}),
        ({"n_prompt": 384}, {"prompt_tokens": 384, "tokens_per_s": 200.5 / 4}),
        ({"model_filename": "blobs/sha256-12ab"}, {"model": "qwen2-3B", "precision": "Q4_K_M"}),
        ({"model_filename": "qwen-3b-f16.gguf"}, {"precision": "Q4_K_M"}),
        ({"model_type": "qwen3moe 3B.A1B Q4_K - Medium"}, {"flags": ["mixture_of_experts"]}),
        ({"gpu_info": "NVIDIA L40S, NVIDIA L40S"}, {"num_gpus": 2, "gpu_model": "NVIDIA L40S"}),
        ({"gpu_info": "T4, L4", "split_mode": "none", "main_gpu": 1}, {"gpu_model": "L4"}),
        ({"gpu_info": "T4, L4", "devices": "CUDA0"}, {"gpu_model": "T4", "num_gpus": 1}),
        ({"gpu_info": "T4, L4", "tensor_split": "0.00/1.00"}, {"gpu_model": "L4"}),
        ({"gpu_info": "Acme 9000 (driver)"}, {"gpu_model": "Acme 9000"}),
        ({"gpu_info": "L4, L4 (NVIDIA)", "backends": "CUDA,Vulkan"}, {"num_gpus": 1}),
        ({"gpu_info": "L4, L4, L4, L4", "backends": "CUDA,Vulkan"}, {"num_gpus": 2}),
        ({"gpu_info": "L4, L4", "backends": "CUDA,BLAS,RPC"}, {"num_gpus": 2}),
        ({"n_gpu_layers": 0}, {"gpu_model": "AMD Ryzen 7 7840U"}),
        ({"type_k": "q8_0", "type_v": "q8_0"}, {"options": "kv_cache=q8_0"}),
    ],
    ids=str,
)
def test_llama_bench_is_read_by_what_it_did(ecocompute, change, expected):
    take(ecocompute, BENCH | {"n_prompt": 512, "n_gen": 0, "avg_ts": 9000}, BENCH | change)
    (row,) = everything_mine(ecocompute)
    assert row | expected == row


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"n_gpu_layers": 20}, "on the CPU"),
        ({"n_gpu_layers": 36}, "on the CPU"),
        ({"n_cpu_moe": 10}, "on the CPU"),
        ({"model_size": 72e9, "model_n_params": 120e9, "n_gpu_layers": -1}, "on the CPU"),
        ({"model_size": 6_200_000_000}, "--precision"),
        ({"gpu_info": "", "backends": None}, "--gpu NAME"),
        ({"avg_ts": -1}, "cannot be right"),
    ],
    ids=str,
)
def test_a_speed_that_is_not_what_it_seems_is_refused(ecocompute, change, said):
    assert said in take(ecocompute, BENCH | change, expect=2).stderr
    assert everything_mine(ecocompute) == []


def test_appended_csv_old_markdown_and_logs_are_found_in_a_folder(ecocompute, tmp_path):
    table = io.StringIO()
    for speed in (100, 101):
        csv.writer(table).writerows([BENCH, (BENCH | {"avg_ts": speed}).values()])
    (tmp_path / "in").mkdir()
    write(tmp_path / "in/a.csv", table.getvalue())
    (tmp_path / "in/b.md").write_text(
        "ggml_vulkan: 0 = NVIDIA L4 (NVIDIA) | uma: 0\n"
        "| model | size | params | backend | ngl | test | t/s |\n| --- | --: |\n"
        "| llama 7B mostly Q4_0 | 3.56 GiB | 6.74 B | Vulkan | 99 | tg 128 | 52.1 ± 0.1 |\n"
        "\nbuild: abc (1234)\n",
        "utf-16",
    )
    write(tmp_path / "in/c.log", "load {0}\n" + json.dumps([BENCH], indent=2))
    write(tmp_path / "in/README.md", "Notes.")
    assert "README" not in ecocompute("import", "in").expect(0).stderr
    rows = everything_mine(ecocompute)
    assert [row["tokens_per_s"] for row in rows] == [100, 101, 52.1, 200.5]
    assert columns(rows, "gpu_model", "stack_id")[2] == ("NVIDIA L4", "llamacpp-b1234")
    assert "0 added" in ecocompute("import", "in/c.log").stdout
    assert ecocompute("forget", "in", "--json").json["removed"] == 4


SERVER = {"model_path": "org/Llama-3.1-8B-AWQ", "tp_size": 2, "version": "0.5.3"}


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, {"batch_size": 8, "rate": None, "prompt_tokens": 512, "engine": "vllm"}),
        ({"request_rate": float("inf"), "max_concurrency": None}, {"batch_size": 100}),
        ({"request_rate": 2.5, "max_concurrency": None}, {"rate": 2.5, "tokens": 128}),
        ({"request_rate": 100, "duration": 32}, {"rate": None, "batch_size": 8}),
        ({"model_id": "Qwen/Qwen2.5-7B-Instruct-AWQ"}, {"precision": "FP8"}),
        ({"completed": 50}, {"doubtful": True, "prompt_tokens": 1024}),
        ({"itls": [[0.01] * 1000] * 600, "texts": ['"}]Infinity']}, {"tokens_per_s": 400.25}),
        (
            {"backend": "sglang-oai", "server_info": SERVER},
            {"stack_id": "sglang0.5.3", "num_gpus": 2},
        ),
    ],
    ids=range(8),
)
def test_a_serving_result_is_read_by_what_it_did(ecocompute, change, expected):
    take(ecocompute, SERVED | change, flags=ON_L40S)
    (row,) = everything_mine(ecocompute)
    assert row | expected == row


def test_flags_supply_what_a_file_lacks_and_overrule_nothing_unsaid(ecocompute, tmp_path):
    refusal = take(ecocompute, SERVED, expect=2).stderr
    assert "--gpu" in refusal and "--precision" in refusal and "--model" not in refusal
    assert (
        "7B parameters"
        in take(ecocompute, SERVED, flags=[*ON_L40S, "--model=70B"], expect=2).stderr
    )
    notes = take(ecocompute, BENCH, flags=["--gpu=T4", "--precision=Q8_0"]).stderr
    assert "--gpu is not used" in notes and "--precision is not used" in notes
    write(tmp_path / "cut.json", json.dumps([BENCH | {"avg_ts": 5}, BENCH])[:-30])
    assert "cut short" in ecocompute("import", "cut.json").expect(3).stderr
    assert columns(everything_mine(ecocompute), "gpu_model") == [("NVIDIA L40S",)]


def test_the_user_chooses_among_the_cards_that_are_listed(ecocompute):
    listed = BENCH | {"gpu_info": "Intel(R) Iris(R) Xe Graphics, NVIDIA L4, NVIDIA L4"}
    take(ecocompute, listed, flags=["--gpu=L4", "--cards=1"])
    assert columns(everything_mine(ecocompute), "gpu_model", "num_gpus") == [("NVIDIA L4", 1)]


@pytest.mark.parametrize("change", [{"ramp_up_strategy": "linear"}, {"accept_length": 2.7}])
def test_a_ramp_or_a_draft_model_is_passed_over(ecocompute, change):
    assert "no measurement" in take(ecocompute, SERVED | change, flags=ON_L40S, expect=2).stderr


TABLE = (
    "| model | size | params | backend | ngl | test | t/s |\n"
    "| ----- | ---: | -----: | ------- | --: | ---: | --: |\n"
    "| qwen2 3B Q8_0 | 3.05 GiB | 3.09 B | CUDA | 99 | tg128 | 131.25 ± 0.40 |\n"
)
FOUND = "  Device 0: NVIDIA L4, compute capability 8.9, VMM: yes\n"


def as_csv(*results):
    table = io.StringIO()
    for result in results:
        csv.writer(table).writerows([result, result.values()])
    return table.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        json.dumps([BENCH | {"gpu_info": ""}]),
        json.dumps([BENCH | {"gpu_info": "llvmpipe (LLVM 19.1.1, 256 bits)"}]),
        as_csv(BENCH | {"gpu_info": ""}),
        FOUND + "ggml_cuda_init: failed to initialize CUDA: unknown error\n" + TABLE,
        "ggml_vulkan: Found 0 Vulkan devices:\n" + TABLE,
    ],
    ids=range(5),
)
def test_a_gpu_build_that_found_no_gpu_is_refused_whatever_the_flags(ecocompute, tmp_path, text):
    refusal = ecocompute("import", write(tmp_path / "r.txt", text), "--gpu=L4").expect(2)
    assert "found no GPU" in refusal.stderr


def test_another_makers_graphics_do_not_pass_for_the_named_card(ecocompute):
    take(ecocompute, BENCH | {"gpu_info": "Intel(R) UHD Graphics"}, flags=["--gpu=L4"])
    assert columns(everything_mine(ecocompute), "gpu_model") == [("Intel(R) UHD Graphics",)]


def test_a_table_that_is_cut_anywhere_gives_its_speed_or_nothing(ecocompute, tmp_path):
    (tmp_path / "in").mkdir()
    for lost in range(1, 75):
        write(tmp_path / f"in/{lost}.md", FOUND + TABLE[:-lost])
    assert "15.md, line 4: it is cut short" in ecocompute("import", "in").expect(2).stderr
    assert columns(everything_mine(ecocompute), "tokens_per_s") == [(131.25,)]


ON_L4 = BENCH | {"gpu_info": "NVIDIA L4", "avg_ts": 131.25}


@pytest.mark.parametrize(
    "text",
    [
        "".join(f"\x1b[32m{line}\x1b[0m\n" for line in (FOUND + TABLE).splitlines()),
        "".join(f"> {line}\n" for line in (FOUND + TABLE).splitlines()),
        f"```\n{FOUND}{TABLE}```\n\n| card | price |\n| --- | --- |\n| L4 | 2000 |\n",
        FOUND + TABLE.replace("131.25", "**131.25**"),
        f"```csv\n{as_csv(ON_L4)}```\n",
        f"```json\n{json.dumps([ON_L4])}\n```\n",
        as_csv(ON_L4).replace("\n", "\nggml_cuda_init: found 1 CUDA devices:\n" + FOUND, 1),
        as_csv(ON_L4 | {"n_gen": 0, "n_prompt": 512}, {"fit_target": 0} | ON_L4),
    ],
    ids=["colours", "quoted", "page", "bold", "fenced CSV", "fenced JSON", "logs", "two builds"],
)
def test_llama_bench_is_read_as_it_was_pasted(ecocompute, tmp_path, text):
    ecocompute("import", write(tmp_path / "r.txt", text)).expect(0)
    assert columns(everything_mine(ecocompute), "gpu_model", "tokens_per_s") == [
        ("NVIDIA L4", 131.25)
    ]


ONE = {"model_path": "/srv/Llama-3.1-8B/", "tp_size": 2, "kv_cache_dtype": "fp8_e4m3"}
SGLANG = SERVED | {"backend": "sglang", "model_id": None, "num_prompts": None, "server_info": ONE}
SHARING = {"dataset_name": "generated-shared-prefix"}


@pytest.mark.parametrize(
    ("change", "reason", "cards"),
    [
        ({"errors": [""] * 100, "cache_report": {"cache_hit_rate_pct": 0.4}}, None, 2),
        ({"errors": [""] * 100 + ['500 ["]'] * 60}, "60 of its 160 requests failed", 2),
        ({"cache_report": {"cache_hit_rate_pct": 95}}, "95% of the prompts", 2),
        ({"cached_tokens": [256] * 100}, "50% of the prompts", 2),
        (SHARING, "share their beginnings", 2),
        (SHARING | {"server_info": ONE | {"disable_radix_cache": True}}, None, 2),
        ({"server_info": {"prefill": [ONE], "decode": [ONE, ONE]}}, "3 servers", 6),
        ({"server_info": [ONE | {"sizes": [1, [2]]}, ONE]}, "2 servers", 4),
        ({"server_info": ONE | {"tp_size": None, "workers_count": 4}}, "4 servers", 4),
    ],
    ids=range(9),
)
def test_a_serving_result_is_no_surer_than_its_run(ecocompute, change, reason, cards):
    said = take(ecocompute, SGLANG | change, flags=ON_L40S).stderr
    (row,) = everything_mine(ecocompute)
    assert (row["model"], row["options"]) == ("Llama-3.1-8B", "kv_cache=fp8_e4m3")
    assert (row["doubtful"], row["num_gpus"]) == (reason is not None, cards)
    assert not reason or (reason in row["withheld"] and reason in said)


@pytest.mark.parametrize("setting", [{"device": "cpu"}, {"cpu_offload_gb": 4}], ids=str)
def test_a_server_that_used_the_cpu_is_refused(ecocompute, setting):
    result = SGLANG | {"server_info": ONE | setting}
    assert "on the CPU" in take(ecocompute, result, flags=ON_L40S, expect=2).stderr


@pytest.mark.parametrize(
    ("model", "precision"),
    [
        ("/data/fp8-vs-bf16/Qwen2.5-7B", None),
        ("awq-lab/Qwen2.5-7B", None),
        ("D:\\gpt-oss\\Qwen2.5-7B", None),
        ("/data/fp8/Qwen2.5-7B-AWQ/", "AWQ_INT4"),
        ("/fp8/hub/models--Qwen--Qwen2.5-7B-AWQ/snapshots/b25037", "AWQ_INT4"),
    ],
)
def test_only_a_paths_last_part_names_a_format_and_the_flag_wins(ecocompute, model, precision):
    result = SERVED | {"model_id": model}
    said = take(ecocompute, result, flags=["--gpu=L40S"], expect=0 if precision else 2).stderr
    assert precision or "--precision" in said
    assert [row["precision"] for row in everything_mine(ecocompute)] == [precision] * bool(
        precision
    )
    empty_store(ecocompute)
    take(ecocompute, result, flags=["--gpu=L40S", "--precision=BF16"])
    assert columns(everything_mine(ecocompute), "precision", "params_b") == [("BF16", 7)]


def test_speeds_open_no_gate(ecocompute):
    served = SERVED | {"model_id": "Qwen/Qwen2.5-3B", "max_concurrency": 1}
    for precision, speed in (("FP16", 30), ("NF4", 120)):
        flags = ["--gpu=L40S", "--engine=transformers", "--precision", precision]
        take(ecocompute, served | {"output_throughput": speed}, flags=flags)
    assert not opens(ecocompute)
