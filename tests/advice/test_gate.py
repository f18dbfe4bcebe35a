import pytest

from support.evidence import NEW_STACK, bundled, gate, write_evidence, write_runs

SESSIONS = {session["session_id"]: session for session in bundled("sessions")}
# A cost above 15% is the easy case.
SMALL_COSTS = [row for row in bundled("observations") if 0 < float(row["delta_pct"]) < 15]


@pytest.mark.parametrize("row", SMALL_COSTS, ids=lambda row: f"{row['session_id']}-{row['model']}")
def test_it_never_allows_a_measured_cost(ecocompute, row):
    session = SESSIONS[row["session_id"]]
    flags = {key: row[key] for key in ("model", "precision", "batch_size")}
    for stack in (session["stack_id"], None):
        answer = gate(ecocompute, gpu=session["gpu_model"], stack=stack, **flags)
        assert answer["eco_gate"] == "lock_fp16"


def test_one_costly_run_among_savings_locks_it(ecocompute, tmp_path):
    savings = [{"params_b": 3, "delta": -30}] * 30
    tables = write_evidence(tmp_path, *savings, {"params_b": 3, "delta": 1})
    answer = gate(ecocompute, gpu="3090", params_b=3, stack="mine", evidence=tables)
    assert answer["recommendation"] == "quantize"
    assert "measured to cost" in answer["lock_reason"]


def test_an_own_saving_opens_it_only_by_name_where_another_stack_cost(ecocompute, tmp_path):
    own = {"gpu": "RTX 5090", "model": "Qwen/Qwen2.5-3B", "params_b": 3.09, "n": 5}
    ecocompute("import", write_runs(tmp_path / "runs.csv", own)).expect(0)
    question = {"gpu": "5090", "params_b": 3}
    assert "--stack" in gate(ecocompute, **question)["lock_reason"]
    assert gate(ecocompute, stack="bitsandbytes=0.48.0", **question)["eco_gate"] == "allow_quant"


@pytest.mark.parametrize(
    ("model", "limit", "decision"),
    [
        ("7B", None, "allow_quant"),
        ("7B", 13, "allow_quant"),
        ("Qwen/Qwen2-7B", 13, "allow_quant"),
        ("7B", 11, "lock_fp16"),
        ("Qwen/Qwen2-7B-Instruct", 50, "lock_fp16"),
    ],
)
def test_the_quality_limit(ecocompute, model, limit, decision):
    answer = gate(
        ecocompute, gpu="5090", model=model, stack=NEW_STACK, max_perplexity_increase=limit
    )
    assert (answer["recommendation"], answer["eco_gate"]) == ("quantize", decision)


def test_it_fails_closed(ecocompute):
    assert gate(ecocompute, gpu="5090", model="7B", engine="vllm")["eco_gate"] == "lock_fp16"
    too_large = gate(ecocompute, gpu="RTX 4060", model="70B", precision="Q4_0")
    assert (too_large["fits"], too_large["eco_gate"]) == (False, "lock_fp16")
    sure = ["gate", "--gpu", "4090", "--model", "8B", "--precision", "Q4_0"]
    assert "allow_quant" in ecocompute(*sure).expect(0).stdout
    ecocompute(*sure[:-2]).expect(64)
    ecocompute(*sure, "--evidence", "missing").expect(3)
    ecocompute.home.mkdir()
    (ecocompute.home / "store.sqlite").write_text("not a database" * 100)
    ecocompute(*sure).expect(3)
