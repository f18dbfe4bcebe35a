"""`measure --prompts`, from its file to all that is made of its session, on the scripted worker."""

import json
import re
import shutil
import signal
import stat

import pytest

from support.measuring import snapshot
from support.paths import ROOT
from support.program import read_json
from support.sharing import measure_once
from support.sweeping import Sweep
from support.waiting import wait_until

EXPECTED = {
    "Zebra: what is nine times two?": "#### 18",
    "Zebra: what is the capital of France?": "Paris",
    "Zebra: what is one less than minus two?": -3,
    "Zebra: tell a story.": None,
}
PROMPTS = list(EXPECTED)
REPLIES = {
    "FP16": ["Okapi: $18.00", "Okapi: PARIS", "Okapi: 3", "Okapi ``` <b>\x1b[31m"],
    "NF4": ["<think>18</think>Okapi: 19", "Okapi: PARIS", "Okapi: -3", "Okapi at length"],
}
PLAN = {"tokens": 40, "iterations": None, "repeats": 2}
ANSWER_KEYS = """n joules_per_answer seconds_per_answer tokens_per_answer tokens_delta_percent
delta_percent confidence_interval cut_percent identical_percent correct_percent
joules_per_correct_answer lost gained accuracy_change accuracy_interval""".split()  # noqa: SIM905


def write_prompts(folder, expected=EXPECTED):
    path = folder / "prompts.jsonl"
    path.write_text(
        "".join(json.dumps({"prompt": p, "answer": a}) + "\n" for p, a in expected.items())
    )
    return path


def script_answers(worker):
    """NF4 draws half of the power, but writes four times as much."""
    for arm, tokens in [("FP16", [10, 10, 10, 10]), ("NF4", [39, 39, 39, 99])]:
        replies = dict(zip(PROMPTS, REPLIES[arm], strict=True))
        worker.arm(arm, answers=replies, answer_tokens=dict(zip(PROMPTS, tokens, strict=True)))


@pytest.fixture
def prompts(tmp_path, worker):
    script_answers(worker)
    return write_prompts(tmp_path)


@pytest.fixture(scope="session")
def answered(tmp_path_factory):
    def scenario(measure, worker, _gpu):
        script_answers(worker)
        return measure(prompts=write_prompts(measure.program.folder), **PLAN | {"repeats": 3})

    return measure_once(tmp_path_factory, "answers", scenario).measured


def texts_under(path):
    files = snapshot(path) if path.is_dir() else {path.name: path.read_bytes()}
    return {name for name, data in files.items() if b"Zebra" in data or b"Okapi" in data}


def test_the_verdict_follows_the_energy_of_an_answer(answered):
    result = answered.result("NF4")
    answers = result["answers"]
    assert list(answers) == ANSWER_KEYS
    runs = [run for run in answered.runs if run["arm"] == "NF4"]
    assert answers["joules_per_answer"] == pytest.approx(
        sum(run["joules"] for run in runs) / 12, rel=0.02
    )
    assert result["delta_percent"] < 0 < answers["delta_percent"]
    assert answers["confidence_interval"][0] < answers["delta_percent"]
    assert (result["verdict"], result["eco_gate"]) == ("costs", "lock_fp16")
    assert answered.session["best"] == ["FP16"]
    counted = {"n": 4, "tokens_per_answer": 39.25, "cut_percent": 25, "identical_percent": 25}
    assert answers | counted | {"lost": 1, "gained": 1, "accuracy_change": 0} == answers
    assert answers["correct_percent"] == pytest.approx(200 / 3)
    assert "was cut off at the limit of 40 tokens in 1 of 4" in answered.warnings
    for words in ("J/answer", "66.7%", "more energy per answer", "Only 3 of the 4"):
        assert words in answered.stdout


def test_the_answers_are_saved_privately_and_are_easy_to_read(answered):
    files = texts_under(answered.out)
    assert files == {"answers.md"} | {run["answers_jsonl"] for run in answered.runs}
    assert {stat.S_IMODE((answered.out / name).stat().st_mode) for name in files} == {0o600}
    first = json.loads((answered.out / "NF4/1/answers.jsonl").read_text().splitlines()[0])
    assert first | {"reply": "Okapi: 19", "thinking": "18", "correct": False} == first
    page = (answered.out / "answers.md").read_text()
    for words in (
        "- NF4 lost 1 answer: [1](#prompt-1).\n- NF4 gained 1 answer: [3](#prompt-3).",
        "### NF4: wrong (lost), 39 tokens",
        "The same answer as FP16.",
        "````text\nOkapi ``` <b> [31m\n````",
    ):
        assert words in page


def test_nothing_that_is_made_of_the_session_holds_a_text(ecocompute, answered, tmp_path):
    energy = answered.energy_path("NF4")
    for command in (
        ["validate", answered.out, "--bundle", "bundle"],
        ["report", answered.out, "--out", "page.html"],
        ["recut", energy, "--window", "whole-process", "--out", "recut"],
        ["validate", "recut"],
        ["convert", energy, "--to", "flat"],
        ["import", answered.out],
        ["list", "--json"],
    ):
        outcome = ecocompute(*command)
        assert outcome.code in ((0, 1) if command[0] == "validate" else (0,)), outcome.stderr
        assert "Zebra" not in outcome.stdout and "Okapi" not in outcome.stdout
    assert (tmp_path / "bundle/manifest.json").exists()
    assert texts_under(tmp_path) == set()


def test_reports_do_not_claim_the_protocols_workload(ecocompute, answered):
    energy, flat = answered.energy("NF4"), answered.flat_report("NF4")
    assert energy["schema_version"].endswith("+ext") and flat["schema"].endswith("+ext")
    assert (energy["measurement"]["window"], flat["window"]) == ("answers", "answers")
    assert energy["measurement"]["iterations"] == 4
    assert "tokens" not in flat
    checked = ecocompute("validate", answered.energy_path("NF4"), "--json")
    assert set(re.findall(r'"clause": "(.*)"', checked.stdout)) == {"4.8", "4.3.2", "4.4.1"}
    ecocompute(
        "recut", answered.energy_path("NF4"), "--window", "whole-process", "--out", "cut"
    ).expect(0)
    assert "derive the report again" not in ecocompute("validate", "cut").stdout
    for file in (answered.out / "session.json", answered.out / "NF4/report.json"):
        ecocompute("validate", file).expect(0)


def test_the_store_keeps_the_rows_out_of_advice_on_energy(ecocompute, answered, tmp_path):
    card = answered.session["sensor"]["devices"][0]["name"]

    def advice():
        asked = ["--gpu", card, "--params-b", 1.1, "--precision", "NF4", "--json"]
        answer = ecocompute("advise", *asked).expect(0).json
        return [answer[key] for key in ("basis", "delta_percent", "joules_per_token")]

    before = advice()
    out = shutil.copytree(answered.out, tmp_path / "copy")
    ecocompute("import", out).expect(0)
    assert advice() == before
    listed = ecocompute("list", "--mine").expect(0).stdout
    assert "+292.5%" in listed and "66.7% (+0.0 points)" in listed
    ecocompute("forget", out).expect(0)
    assert snapshot(out) == snapshot(answered.out)


def test_without_a_sensor_or_expectations_the_rest_still_works(measure, worker, tmp_path):
    worker.arm(tokens_per_s=2000)
    worker.arm("NF4", answer_tokens=600)
    (tmp_path / "p.txt").write_text("One\nTwo\n")
    measured = measure(prompts="p.txt", tokens=None, iterations=2, repeats=2)
    plan, answers = measured.session["plan"], measured.result("NF4")["answers"]
    assert (plan["tokens"], plan["context_length"]) == (1024, 2048)
    assert measured.run("NF4")["tokens"] == 2400
    known = (
        "n seconds_per_answer tokens_per_answer tokens_delta_percent cut_percent identical_percent"
    )
    assert [key for key, value in answers.items() if value is not None] == known.split()
    assert answers["tokens_per_answer"] == 600
    assert "per answer" in measured.stdout and "J/answer" not in measured.stdout
    assert "--to results" in measure.program("convert", measured.out, "--to=csv").expect(2).stderr


@pytest.mark.parametrize(
    ("flags", "code", "words"),
    [
        ({"batch_size": 2}, 64, "--batch-size cannot be used with --prompts"),
        ({"lengths": "4,8"}, 64, "--lengths cannot be used"),
        ({"rate": 2}, 64, "--rate cannot be used"),
        ({"context_length": 40}, 2, "line 1: the prompt and an answer of 40 tokens do not fit"),
        ({"prompts": "absent.jsonl"}, 3, "cannot read absent.jsonl"),
        ({"prompts": "broken.jsonl"}, 2, "broken.jsonl, line 2: it is not valid JSON"),
        (
            {"engine": "command", "worker_cmd": None, "precision": None}
            | {"arm": ["FP16=true {tokens}", "NF4=true {tokens}"]},
            64,
            "command engine cannot answer",
        ),
    ],
)
def test_is_refused_before_anything_starts(measure, worker, prompts, tmp_path, flags, code, words):
    (tmp_path / "broken.jsonl").write_text('{"prompt": "a"}\n{"prompt": \n')
    assert words in measure(expect=code, **PLAN | {"prompts": prompts} | flags).stderr
    assert worker.log() == [] and not measure.out.exists()


def test_an_engines_words_are_shown_but_not_saved(measure, worker, prompts):
    worker.arm(tokens_per_s=2000)
    worker.fault("crash", op="answer", call=3, precision="NF4", words="Bad input: " + PROMPTS[1])
    measured = measure(prompts=prompts, expect=4, **PLAN | {"repeats": 3})
    assert "Bad input: Zebra" in measured.stderr
    assert "the prompt on line 2 of prompts.jsonl got no answer" in measured.run("NF4")["error"]
    assert all("answers." in name for name in texts_under(measured.out))
    assert worker.loaded().count("NF4") == 2, "it is given up"


def test_a_sweep_keeps_an_engines_words_in_a_private_file(ecocompute, worker, prompts):
    sweep = Sweep(ecocompute, worker)
    worker.arm(tokens_per_s=2000)
    worker.fault("crash", op="answer", call=3, precision="NF4", words="Bad input: " + PROMPTS[1])
    sweep.plan(prompts=str(prompts), tokens=40, iterations=1)
    (folder,) = sweep.folders()
    # This is what a job of Slurm runs, whose output is a log too.
    job = sweep("--cell", folder.name, expect=4)
    assert "Zebra" not in job.stdout + job.stderr
    assert "private-log.txt" in (folder / "log.txt").read_text()
    assert "Bad input: Zebra" in (folder / "private-log.txt").read_text()
    modes = {stat.S_IMODE((sweep.out / name).stat().st_mode) for name in texts_under(sweep.out)}
    assert modes == {0o600}


def test_a_gate_that_follows_the_answers_is_no_contradiction(ecocompute, answered, tmp_path):
    opened = answered.flat_report("NF4") | {"eco_gate": "allow_quant"}
    opened |= {"recommendation": "uncertain", "confidence_interval": [-99, 1]}
    for report in (opened, {key: opened[key] for key in opened.keys() - {"answers"}}):
        (tmp_path / "report.json").write_text(json.dumps(report))
        said = ecocompute("validate", "report.json").stdout
        assert ("eco_gate is allow_quant" in said) == ("answers" not in report)


def test_a_worker_that_cannot_answer_is_told_so(measure, worker, prompts):
    worker.arm("NF4", answers=None)
    assert "the request `answer`" in measure(prompts=prompts, expect=4).run("NF4")["error"]


def test_resumes_with_the_same_prompts_only(ecocompute, measure, worker, prompts):
    worker.arm(tokens_per_s=2000)
    worker.fault("stall", op="load", run=4, seconds=60)
    running = measure.start(prompts=prompts, **PLAN)
    wait_until(lambda: len(worker.loaded()) == 4, "the last run starts")
    running.signal(signal.SIGINT)
    measure.finish(running).expect(130)
    assert "lost 1 answer" in (measure.out / "answers.md").read_text()

    before = snapshot(measure.out)
    write_prompts(prompts.parent, EXPECTED | {PROMPTS[0]: 19})
    resume = ["measure", "--resume", "--out", measure.out]
    assert "have changed" in ecocompute(*resume).expect(2).stderr
    assert snapshot(measure.out) == before

    moved = write_prompts(prompts.parent).rename(prompts.with_name("moved.jsonl"))
    (measure.out / "answers.md").write_text("My notes")
    assert (
        "answers.md is not up to date" in ecocompute(*resume, "--prompts", moved).expect(0).stderr
    )
    assert (measure.out / "answers.md").read_text() == "My notes"
    session = read_json(measure.out / "session.json")
    assert [session["results"][1][key] for key in ("n", "arm")] == [2, "NF4"]
    assert session["results"][1]["answers"]["identical_percent"] == 25
    assert all((measure.out / run["answers_jsonl"]).exists() for run in session["runs"])
    assert len(list(measure.out.glob("superseded/1/*/2/answers.jsonl"))) == 1


def test_resumes_from_another_folder(ecocompute, measure, worker, prompts, tmp_path):
    worker.arm(tokens_per_s=2000)
    worker.fault("crash", op="load", run=4)
    (tmp_path / "text.txt").write_text("Some prose. " * 200)
    measure(prompts=prompts.name, quality_text="text.txt", expect=4, **PLAN)
    (tmp_path / "elsewhere").mkdir()
    ecocompute.folder = tmp_path / "elsewhere"
    ecocompute("measure", "--resume", "--out", measure.out).expect(0)


def test_the_example_is_read_whole(measure, worker):
    worker.arm(tokens_per_s=10_000)
    measured = measure(prompts=ROOT / "examples/prompts/model-written.jsonl", iterations=None)
    assert (
        measured.session["prompts"] | {"count": 20, "expected": 18} == measured.session["prompts"]
    )
    assert "not used" not in measured.stderr


def test_a_saving_is_not_picked_if_it_surely_costs_accuracy(measure, gpu, worker, tmp_path):
    expected = {f"What is {number}?": number for number in range(12)}
    right = {prompt: str(number) for prompt, number in expected.items()}
    worker.arm(answers=right, answer_tokens=4)
    worker.arm("INT8", watts=130)
    worker.arm("NF4", answers={})
    plan = PLAN | {"precision": "NF4,INT8", "repeats": 3, "host_watts": 20}
    measured = measure(prompts=write_prompts(tmp_path, expected), **plan)
    lossy = measured.result("NF4")
    assert lossy["answers"]["delta_percent"] < lossy["wall"]["delta_percent"] < 0
    assert (lossy["answers"]["lost"], lossy["eco_gate"]) == (12, "lock_fp16")
    assert "NF4" not in measured.session["best"]
