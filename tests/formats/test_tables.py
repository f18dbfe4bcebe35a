"""Tables as people keep them: what pairs with what, what is understood, and what cannot be."""

import json

import pytest
from pytest import approx

from support.evidence import (
    LOCKED,
    SAVING,
    advise,
    columns,
    everything_mine,
    gate,
    import_rows,
    mine,
    opens,
)

FP16 = LOCKED | {"precision": "FP16", "n": 5, "joules_per_token": 4.0}
NF4 = FP16 | {"precision": "NF4", "joules_per_token": 2.0}


@pytest.mark.parametrize(
    ("column", "baselines", "arms"),
    [
        ("engine", "vllm", "transformers"),
        ("torch", "2.1.0", "2.14.0"),
        ("stack_id", "old", "new"),
        ("num_gpus", 2, 1),
        ("power_limit_w", 300, 220),
        ("prompt_tokens", 2000, 32),
        ("tokens", 64, 256),
        ("window", "whole-process", "generation"),
        ("thermal", "steady", "cold"),
        ("batch_size", 1, 8),
        ("session", "monday", "friday"),
        ("date", "2025-01-01", "2026-09-01"),
    ],
)
def test_rows_under_different_conditions_are_no_pair(ecocompute, column, baselines, arms):
    outcome = import_rows(ecocompute, FP16 | {column: baselines}, NF4 | {column: arms})
    assert "no baseline" in outcome.stderr
    assert mine(ecocompute) == []
    rows = columns(everything_mine(ecocompute), "joules_per_token", "delta_percent", "baseline")
    assert rows == [(4.0, None, None), (2.0, None, None)]


def test_each_engine_pairs_with_its_own_baseline(ecocompute):
    served = {"engine": "vllm", "vllm": "0.11.1"}
    rows = [FP16 | {"engine": "transformers", "torch": "2.9.0"}]
    rows += [FP16 | served | {"joules_per_token": 2.0}]
    rows += [NF4 | {"torch": "2.9.0", "bitsandbytes": "0.48.0"}]
    rows += [NF4 | served | {"precision": "AWQ", "joules_per_token": 1.5}]
    import_rows(ecocompute, *rows, NF4 | {"precision": "Q4_0"})
    assert columns(mine(ecocompute), "precision", "delta_percent") == [
        ("NF4", -50),
        ("AWQ_INT4", -25),
    ]


def test_a_bf16_row_is_a_baseline(ecocompute):
    import_rows(ecocompute, FP16 | {"precision": "bf16"}, NF4)
    assert columns(mine(ecocompute), "baseline", "delta_percent") == [("BF16", -50)]
    assert advise(ecocompute, **LOCKED)["delta_percent"] == -50


@pytest.mark.parametrize(
    ("baselines", "deltas"), [((4, 5), [-50, -40]), ((2, 4, 8), [-50, -25]), ((4,), [-50, -25])]
)
def test_repeats_pair_in_order_or_else_with_the_mean(ecocompute, baselines, deltas):
    rows = [FP16 | {"joules_per_token": joules} for joules in baselines]
    import_rows(ecocompute, *rows, NF4, NF4 | {"joules_per_token": 3})
    assert [row["delta_percent"] for row in mine(ecocompute)] == approx(deltas)


@pytest.mark.parametrize("change", [{"flags": "called_outlier"}, {"n": 1}], ids=str)
def test_a_pair_is_no_surer_than_its_baseline(ecocompute, change):
    import_rows(ecocompute, FP16 | change, NF4)
    assert not opens(ecocompute)


def test_the_baselines_perplexity_may_be_in_its_row_or_in_a_later_copy(ecocompute):
    llama = {"gpu": "RTX 4090", "model": "Llama-3.1-8B-Instruct"}
    rows = [FP16 | llama, NF4 | llama | {"precision": "Q4_0"}]
    question = llama | {"precision": "Q4_0", "max_perplexity_increase": 6}
    import_rows(ecocompute, *rows)
    assert gate(ecocompute, **question)["eco_gate"] == "allow_quant"
    again = import_rows(ecocompute, rows[0] | {"ppl": 7}, rows[1] | {"ppl": 14}, name="later.csv")
    assert "0 added" in again.stdout
    answer = gate(ecocompute, **question)
    assert (answer["perplexity_delta_percent"], answer["eco_gate"]) == (100, "lock_fp16")


def test_energy_follows_from_watts_and_speed_and_speed_may_stand_alone(ecocompute):
    row = {"gpu": "L40S", "model_id": "acme/widget-2b", "precision": "NF4", "Tokens/s": 50}
    import_rows(ecocompute, row | {"Power (W)": 200}, row | {"precision": "INT8"})
    rows = columns(everything_mine(ecocompute), "model", "joules_per_token", "tokens_per_s")
    assert rows == [("acme/widget-2b", 4, 50), ("acme/widget-2b", None, 50)]
    flat = ecocompute("list", "--mine", "--all", "--format", "flat").expect(0)
    assert flat.json == [] and "skipped 2" in flat.stderr


def test_headings_are_read_as_a_person_would_and_the_rest_named(ecocompute):
    typed = {"Batch size (seqs)": 32, "Input tokens": 900, "Params (B)": 3.1, "Params (M)": 3100}
    outcome = import_rows(ecocompute, SAVING | typed | {"Operator": "me"}, flags=["--json"])
    assert columns(mine(ecocompute), "batch_size", "prompt_tokens", "params_b") == [(32, 900, 3.1)]
    assert outcome.json[0]["notes"] == ["these columns are ignored: 'Params (M)', 'Operator'"]
    assert "'Operator'" in outcome.stderr


@pytest.mark.parametrize("dates", [("20/09/2026", "05/01/2025"), ("9/20/26", "1/5/25")], ids=str)
def test_local_dates_tell_the_newest_stack(ecocompute, dates):
    new = SAVING | {"date": dates[0], "bitsandbytes": "0.50.2", "vs_fp16_pct": 12}
    import_rows(ecocompute, new, SAVING | {"date": dates[1], "bitsandbytes": "0.43.3"})
    assert [row["timestamp"] for row in mine(ecocompute)] == ["2026-09-20", "2025-01-05"]
    assert advise(ecocompute, **LOCKED)["delta_percent"] == 12


@pytest.mark.parametrize("date", ["01/02/2026", "last week", "46285"])
def test_a_date_that_cannot_be_read_is_named(ecocompute, date):
    assert date in import_rows(ecocompute, SAVING | {"date": date}).stderr
    assert mine(ecocompute)[0]["timestamp"] is None


def test_cards_are_read_as_a_person_would_and_strangers_named(ecocompute):
    typed = ["L40S (node3)", "2x L40S", "L40S x4", "8 \N{MULTIPLICATION SIGN} L40S", "MI300X"]
    outcome = import_rows(ecocompute, *[SAVING | {"gpu": gpu} for gpu in [*typed, "RTX 4900"]])
    assert columns(mine(ecocompute), "gpu_model", "num_gpus") == [
        *[("L40S", count) for count in (1, 2, 4, 8)],
        ("MI300X", 1),
        ("RTX 4900", 1),
    ]
    assert "'RTX 4900' is not a known card" in outcome.stderr and "Did you mean" in outcome.stderr
    assert "MI300X" not in outcome.stderr


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"vs_fp16_pct": -99.9}, "ratios lie from 0.05 to 20"),
        ({"vs_fp16_pct": None, "baseline_joules_per_token": 0.1}, "ratios lie from 0.05 to 20"),
        ({"joules_per_token": 0.0044, "watts": 200, "tokens_per_s": 45.4}, "4.41 joules"),
        ({"watts": 200, "tokens_per_s": 500}, "0.4 joules"),
        ({"n": 10**9}, "limit of 1000000"),
        ({"model": "m" * 3_000_000}, "limit of 2000"),
        ({"gpu": "2x L40S", "num_gpus": 4}, "2 cards"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_an_impossible_row_is_refused(ecocompute, change, cause):
    error = import_rows(ecocompute, SAVING | change, expect=2).stderr
    assert "line 2" in error and cause in error and len(error) < 400
    assert everything_mine(ecocompute) == []


@pytest.mark.parametrize(
    "other",
    [
        {"session": "friday"},
        {"model": "Qwen/Qwen2.5-3B-Instruct"},
        {"delta_ppl_pct": 100},
        {"prompt_tokens": 2000},
    ],
    ids=str,
)
def test_equal_figures_of_different_things_are_different_rows(ecocompute, other):
    row = SAVING | {"session": "monday", "delta_ppl_pct": 5, "prompt_tokens": 32}
    import_rows(ecocompute, row, row | other)
    assert len(mine(ecocompute)) == 2


def test_equal_rows_with_no_session_are_one_whatever_their_file(ecocompute):
    import_rows(ecocompute, SAVING, SAVING)
    import_rows(ecocompute, SAVING | {"flags": "sign_only"}, name="copy.csv")
    assert columns(mine(ecocompute), "n", "flags") == [(5, ["sign_only"])]


def test_thousands_of_rows_with_one_energy_are_each_stored_once(ecocompute):
    rows = [SAVING | {"session": f"s{i}", "n": 10**6} for i in range(4000)]
    assert "4000 added" in import_rows(ecocompute, *rows).stdout
    assert "0 added" in import_rows(ecocompute, *rows).stdout
    assert advise(ecocompute, **LOCKED)["n"] == 2**31 - 1
    assert len({row["session_id"] for row in mine(ecocompute)}) == 4000


def test_someone_elses_table_informs_advice_and_keeps_its_credit(ecocompute):
    theirs = SAVING | {"doi": "10.1234/abc", "credit": "A. Author", "licence": "MIT"}
    import_rows(ecocompute, theirs, flags=["--as-published"])
    assert everything_mine(ecocompute) == []
    listed = ecocompute("list", "--gpu", "L40S", "--json").json
    assert columns(listed, "origin", "published_by", "licence") == [
        ("published", "A. Author", "MIT")
    ]
    answer = advise(ecocompute, **LOCKED)
    assert (answer["delta_percent"], answer["stack_id"]) == (-30, None)
    assert columns(answer["evidence"], "doi", "credit") == [("10.1234/abc", "A. Author")]


def test_someone_elses_row_overrides_no_published_one(ecocompute):
    question = {"gpu": "5090", "model": "Qwen/Qwen2.5-3B", "stack": "bitsandbytes=0.50.2"}
    stack = advise(ecocompute, **question)["stack_id"]
    row = SAVING | {"gpu": "RTX 5090", "stack_id": stack, "date": "2026-12-01"}
    assert "credit" in import_rows(ecocompute, row, flags=["--as-published"]).stderr
    answer = advise(ecocompute, **question)
    assert (answer["n"], answer["delta_percent"]) == (2, approx(-7.7, abs=0.05))


@pytest.mark.parametrize("origin", ["published", None])
def test_the_published_export_rounded_to_four_decimals_changes_no_advice(ecocompute, origin):
    before = ecocompute("crossover", "--json").json
    keys = "gpu_model num_gpus engine stack_id model params_b precision batch_size n"
    rows = [
        {key: row[key] for key in keys.split()}
        | {key: round(row[key], 4) for key in ("joules_per_token", "baseline_joules_per_token")}
        | {"origin": origin}
        for row in ecocompute("list", "--json").json
    ]
    import_rows(ecocompute, *rows)
    assert ecocompute("crossover", "--json").json == before
    assert len(mine(ecocompute)) == (0 if origin else len(rows))


@pytest.mark.parametrize("spelling", ["AWQ-INT4", "awq", "int4 awq"])
def test_a_precision_has_one_spelling(ecocompute, spelling):
    import_rows(ecocompute, SAVING | {"precision": spelling, "engine": "vllm"})
    ranking = advise(ecocompute, precision=None, engine="vllm", **LOCKED)
    assert [(a["precision"], a["basis"]) for a in ranking if "AWQ" in a["precision"]] == [
        ("AWQ_INT4", "measured")
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("modèle-3b,".encode() + b"caf\xe9", "UTF-8 mixed with another encoding"),
        ("модель-3b,понедельник".encode("cp1251"), "WINDOWS-1251"),
        ("modèle-3b,Müller año ®".encode("cp1252"), None),
    ],
    ids=["mixed", "cyrillic", "western"],
)
def test_text_is_read_rightly_or_refused_with_the_cause(ecocompute, tmp_path, content, cause):
    header = b"gpu,precision,joules_per_token,vs_fp16_pct,model,session\n"
    (tmp_path / "runs.csv").write_bytes(header + b"L4,NF4,2,5," + content + b"\n")
    outcome = ecocompute("import", "runs.csv")
    if cause:
        assert cause in outcome.expect(3).stderr and "Save it as UTF-8" in outcome.stderr
    else:
        assert columns(mine(ecocompute), "model", "session_id") == [("modèle-3b", "Müller año ®")]


def test_a_report_with_no_baseline_is_an_absolute_row(ecocompute, tmp_path):
    report = {
        "system_under_test": {"gpu": "L40S"},
        "workload": {"model_name": "m-3b", "precision": "NF4", "batch_size": 1},
        "results": {"basis": "measured", "energy_per_token_mj": 1500},
    }
    (tmp_path / "energy.json").write_text(json.dumps(report))
    ecocompute("import", "energy.json").expect(0)
    assert columns(everything_mine(ecocompute), "joules_per_token", "baseline") == [(1.5, None)]


PAIR = SAVING | {"n": 1}
UNPAIRED = LOCKED | {"n": 5, "precision": "NF4", "joules_per_token": 2.8}
BASELINE = UNPAIRED | {"precision": "FP16", "joules_per_token": 4}
WIDE = SAVING | {"n": 2, "interval_low": -80, "interval_high": 140}
NO_SURER = {
    "two undecided sessions": [
        WIDE | {"session": "a"},
        WIDE | {"session": "b", "vs_fp16_pct": -31},
    ],
    "one run of the baseline": [BASELINE | {"n": 1}]
    + [UNPAIRED | {"n": 1, "joules_per_token": joules} for joules in (2.8, 2.81, 2.82)],
    "one pair, rounded twice": [PAIR, PAIR | {"joules_per_token": 2.8034, "vs_fp16_pct": -30.2}],
    "one pair, named twice": [PAIR | {"session": "mon"}, PAIR | {"session": "monday"}],
    "called doubtful": [SAVING | {"doubtful": "true"}],
    "called failed": [SAVING | {"status": "Failed"}],
    "a flag spelt otherwise": [SAVING | {"flags": "Sign-Only"}],
    "called uncertain": [SAVING | {"recommendation": "uncertain"}],
    "an interval in one cell": [SAVING | {"confidence_interval": "[-60, 20]"}],
    "outside its interval": [SAVING | {"interval_low": 10, "interval_high": 20}],
    "engines by their versions": [BASELINE | {"llama_cpp": "b6000"}, UNPAIRED | {"torch": "2.5"}],
    "called an outlier": [SAVING | {"flags": "Outlier"}],
    "another cache": [BASELINE | {"kv_cache": "f16"}, UNPAIRED | {"kv_cache": "q4_0"}],
    "another backend": [BASELINE | {"Backend": "vLLM"}, UNPAIRED | {"Backend": "transformers"}],
    "a limit on one side": [BASELINE, UNPAIRED | {"power_limit_w": 200}],
    "ten times the card's power": [SAVING | {"watts": 2800, "tokens_per_s": 1000}],
    "another size": [BASELINE | {"params_b": 7}, UNPAIRED | {"params_b": 3}],
}


@pytest.mark.parametrize("case", NO_SURER)
def test_rows_that_only_look_sure_leave_the_gate_locked(ecocompute, case):
    import_rows(ecocompute, *NO_SURER[case])
    assert not opens(ecocompute)


def test_unknown_flags_and_a_tables_earlier_rows_are_said(ecocompute):
    assert "'throttled'" in import_rows(ecocompute, SAVING | {"flags": "throttled"}).stderr
    assert "forget" not in import_rows(ecocompute, SAVING, SAVING | {"gpu": "T4"}).stderr
    assert (
        "`ecocompute forget` on the file"
        in import_rows(ecocompute, SAVING | {"vs_fp16_pct": 9}).stderr
    )


def test_each_size_of_a_family_has_its_own_baseline(ecocompute):
    small = {"model": "Qwen2.5", "params_b": 3, "differs_in": ""}
    large = BASELINE | small | {"params_b": 7, "joules_per_token": 8}
    import_rows(ecocompute, large, BASELINE | small | {"joules_per_token": 2.5}, UNPAIRED | small)
    assert columns(mine(ecocompute), "delta_percent") == [(12,)]


def test_one_arm_of_a_session_may_have_several_workloads(ecocompute):
    arm = SAVING | {"session": "2026-10-01-38957586d54e", "arm": "NF4", "prompt_tokens": 32}
    long = arm | {"prompt_tokens": 2000, "joules_per_token": 5.2, "vs_fp16_pct": 30}
    import_rows(ecocompute, arm, long, arm | {"rate": 4}, arm | {"batch_size": 8})
    assert len(mine(ecocompute)) == 4


@pytest.mark.parametrize("names", ["Åsa Öberg; Jörg Müller; Céline", "Þórður Guðmundsson; Ísak"])
def test_western_names_are_not_taken_for_another_code_page(ecocompute, tmp_path, names):
    table = f"gpu,model,precision,joules_per_token,vs_fp16_pct,credit\nL4,a-3b,NF4,2,5,{names}\n"
    (tmp_path / "runs.csv").write_text(table, "cp1252")
    assert "--as-published" in ecocompute("import", "runs.csv").expect(0).stderr
    assert columns(mine(ecocompute), "credit") == [(names,)]
