"""Every command of the README and the guides, as its page has it, on tiny models and for a moment.

With ECOCOMPUTE_RECORD=1, the output that the pages show for predictions is written anew.
"""

import json
import os
import shlex
import shutil
import sys
import tarfile

import pytest

from support.fake_server import free_port
from support.gguf import talker, write_gguf
from support.llama_cpp import LIBEXEC, WORKER
from support.manual import blocks_of, predictions_of, sections_of
from support.paths import ROOT, STAND_IN
from support.program import read_json

GUIDES = [
    "choose-a-format",
    "check-quality",
    "choose-what-to-serve",
    "rented-card",
    "publish",
    "pipelines",
]
PAGES = ["README.md", *(f"docs/{guide}.md" for guide in GUIDES)]
SECTIONS = {heading: found for page in PAGES for heading, found in sections_of(page).items()}
BRIEFLY = "--tokens 8 --warmup 1 --threads 1"
TINY = "--model synthetic:tiny --no-quality"
needs_llama_cpp = pytest.mark.skipif(not WORKER.exists(), reason="built without llama.cpp")


def changed(command, flags, names=None):
    """A measurement gets those flags and names in place of the page's."""
    if command[0] != "measure":
        return command
    more = shlex.split(flags)
    words = [(names or {}).get(word, word) for word in command]
    for flag in {word for word in more if word.startswith("--")} & set(words):
        at = words.index(flag)
        del words[at : at + 2]
    return words + more


def follow(ecocompute, heading, flags="", names=None):
    commands = SECTIONS[heading].commands
    return [ecocompute(*changed(command, flags, names)).expect(0) for command in commands]


def has_the_columns_of(answer, heading):
    """Whether the table is headed as the section shows it. Its figures differ each time."""
    (sample,) = SECTIONS[heading].samples
    columns = next(line for line in sample.splitlines() if "format  " in line)
    return columns.split() in [line.split() for line in answer.stdout.splitlines()]


def arms_of(folder):
    return {result["arm"] for result in read_json(folder / "session.json")["results"]}


def test_no_section_goes_untested():
    source = (ROOT / "tests/docs/test_guides.py").read_text()
    predicted = [command for page in PAGES for command, _ in predictions_of(page)]
    untested = [
        heading
        for heading, section in SECTIONS.items()
        if f'"{heading}"' not in source and any(c not in predicted for c in section.commands)
    ]
    assert untested == []
    assert len(SECTIONS) == sum(len(sections_of(page)) for page in PAGES)


@pytest.mark.parametrize("page", [page for page in PAGES if predictions_of(page)])
def test_predictions_are_shown_as_they_are_printed(ecocompute, page):
    del ecocompute.env["COLUMNS"]
    ecocompute.env["HF_HUB_OFFLINE"] = "1"
    for command, shown in predictions_of(page):
        printed = ecocompute(*command).expect(0).stdout
        if os.environ.get("ECOCOMPUTE_RECORD"):
            (ROOT / page).write_text((ROOT / page).read_text().replace(shown, printed))
        else:
            assert printed == shown, "tests/README.md says how to record it again"


def test_a_question_in_words(ecocompute):
    (answer,) = follow(ecocompute, "Say what you will do with it")
    assert "2 x RTX 3090" in answer.stdout and "32768" in answer.stdout


@needs_llama_cpp
def test_measuring_formats(ecocompute):
    flags = f"{BRIEFLY} --no-quality --repeats 1"
    follow(ecocompute, "Measure it on your card", flags, {"Qwen/Qwen2.5-3B": "synthetic:tiny"})
    assert arms_of(ecocompute.folder / "qwen") == {"FP16", "Q8_0", "Q4_K_M"}
    assert (ecocompute.folder / "qwen/report.html").exists()


def test_measuring_ollama(ecocompute, ollama):
    ecocompute.env["OLLAMA_HOST"] = ollama.host
    (command,) = SECTIONS["Measure your Ollama models"].commands
    assert "ollama pull qwen2.5:3b-instruct-q8_0" in ecocompute(*command).stderr
    for kind in (None, "q8_0", "q4_K_M"):
        ollama.create(f"talker:1m-instruct-{kind or 'fp16'}", kind)
    flags = f"{BRIEFLY} --no-quality --repeats 1 --out out"
    follow(ecocompute, "Measure your Ollama models", flags, {"qwen2.5:3b": "talker:1m"})
    assert arms_of(ecocompute.folder / "out") == {"FP16", "Q8_0", "Q4_K_M"}


@pytest.fixture
def on_a_talker(ecocompute):
    """The flags for a tiny model that has a real vocabulary, and so can answer and be scored."""
    write_gguf(ecocompute.folder / "talker.gguf", *talker())
    return f"{BRIEFLY} --model talker.gguf --repeats 2"


@needs_llama_cpp
def test_the_first_command_of_the_readme(ecocompute, on_a_talker):
    measure, _ = SECTIONS["ecocompute"].commands
    assert has_the_columns_of(ecocompute(*changed(measure, on_a_talker)).expect(0), "ecocompute")


@needs_llama_cpp
def test_answering_prompts(ecocompute, on_a_talker):
    (ecocompute.folder / "examples").symlink_to(ROOT / "examples")
    (answered,) = follow(ecocompute, "Have each format answer them", on_a_talker)
    assert has_the_columns_of(answered, "Have each format answer them")
    assert "capital of Australia" in (ecocompute.folder / "answers/answers.md").read_text()


def test_the_example_of_a_file_of_prompts(measure, ecocompute, worker):
    (table,) = blocks_of("docs/check-quality.md", "csv")
    (ecocompute.folder / "prompts.csv").write_text(table)
    worker.arm(tokens_per_s=3000, answers={"What is the capital of Australia?": "It is Canberra."})
    answers = measure(prompts="prompts.csv", tokens=None, iterations=None).result("NF4")["answers"]
    assert (answers["n"], answers["correct_percent"]) == (3, 50)


@needs_llama_cpp
def test_scoring_a_text(ecocompute, on_a_talker):
    (ecocompute.folder / "README.md").write_text((ROOT / "README.md").read_text()[:1000])
    follow(ecocompute, "Score your own text", on_a_talker)
    _, *arms = read_json(ecocompute.folder / "scored/session.json")["results"]
    assert [arm["quality"]["method"] for arm in arms] == ["exact", "exact"]


@needs_llama_cpp
def test_loading_llama_server(ecocompute):
    own = LIBEXEC.parent / "checkout/llama-server"
    server = own if own.exists() else shutil.which("llama-server")
    if not server:
        pytest.skip("there is no llama-server")
    ecocompute.env["ECOCOMPUTE_LLAMA_SERVER"] = str(server)
    follow(ecocompute, "Try it without a GPU", f"{BRIEFLY} {TINY} --repeats 1 --duration 1")
    loads = read_json(ecocompute.folder / "load/session.json")["loads"]
    assert [load["rate"] for load in loads] == [1, 2]


@pytest.mark.usefixtures("gpu")
def test_loading_another_server_and_sizing_its_fleet(ecocompute):
    (command,) = SECTIONS["Measure one replica under load"].commands
    port = free_port()

    def with_stand_in(argument):
        arm, is_start, _ = argument.partition("=vllm serve ")
        if not is_start:
            return argument.replace("localhost:8000", f"localhost:{port}")
        script = json.dumps({"watts": 300 if arm == "FP16" else 150, "step_s": 0.005})
        server = [sys.executable, "-S", STAND_IN / "server.py", port, script, f"{arm}.log"]
        return f"{arm}=exec {shlex.join(map(str, server))}"

    flags = "--tokens 20 --warmup 1 --repeats 2 --duration 1.5 --cooldown 0 --arrivals constant"
    measured = ecocompute(*map(with_stand_in, changed(command, flags))).expect(0)
    assert has_the_columns_of(measured, "Measure one replica under load")
    (fleet,) = follow(ecocompute, "Size the fleet from the measurement")
    assert "use AWQ" in fleet.stdout and "kWh" in fleet.stdout


@pytest.mark.usefixtures("gpu")
def test_renting_a_card(ecocompute, worker):
    (expected,) = follow(ecocompute, "Before you rent")
    assert "predicted" in expected.stdout

    # There is no card for llama.cpp to use, so the scripted worker takes its place.
    worker.set(load={"engine": {"name": "llama.cpp", "version": "b9222"}, "params_b": 1.54})
    worker.arm(tokens_per_s=3000, divergence=0)
    worker.arm("Q4_K_M", watts=100, divergence=0.04)
    flags = f"--engine worker --worker-cmd {shlex.quote(worker.command)} --repeats 2 --cooldown 0"
    diagnosis, measured = follow(ecocompute, "On the rented machine", flags)
    assert ["nvml", "ok"] in [line.split()[:2] for line in diagnosis.stdout.splitlines()]
    assert has_the_columns_of(measured, "Read the answer")

    ecocompute.env["ECOCOMPUTE_HOME"] = str(ecocompute.folder / "at-home")
    _, advice = follow(ecocompute, "Bring it home")
    assert "You measured" in advice.stdout


@pytest.mark.usefixtures("gpu")
def test_publishing(ecocompute, worker):
    # The preset needs a card for its bitsandbytes, so the scripted worker takes the engine's place.
    worker.arm(tokens_per_s=3000, divergence=0)
    (command,) = SECTIONS["Measure as the dataset requires"].commands
    at = command.index("--preset")
    command = [*command[:at], *command[at + 2 :], "--worker-cmd", worker.command]
    preset = "--precision NF4,INT8 --prompt-tokens 2048"
    ecocompute(*changed(command, f"{preset} --engine worker --repeats 2")).expect(0)

    (verdicts,) = follow(ecocompute, "Check the reports and pack them")
    assert "dataset-eligible" in verdicts.stdout
    with tarfile.open(ecocompute.folder / "submission.tar.gz") as bundle:
        assert sum(name.endswith("energy.json") for name in bundle.getnames()) == 6

    paper, _, _, charts, _ = follow(ecocompute, "Write it up")
    assert paper.stdout.splitlines()[0] in (ROOT / "docs/publish.md").read_text().splitlines()
    assert "power-against-time" in charts.stdout
    for name, mark in {"results.html": "<html", "why.svg": "<svg", "table.tex": "tabular"}.items():
        assert mark in (ecocompute.folder / name).read_text()

    table, citations = follow(ecocompute, "Share the data and give credit")
    assert "NF4" in table.stdout and "zenodo.22958675" in citations.stdout


@needs_llama_cpp
def test_comparing_before_and_after(ecocompute):
    *measurements, comparison = SECTIONS["Fail on a regression"].commands
    for command in measurements:
        ecocompute(*changed(command, f"{BRIEFLY} {TINY} --repeats 2")).expect(0)
    compared = ecocompute(*comparison, "--json")
    arms = compared.json["arms"]
    assert [arm["arm"] for arm in arms] == ["FP16", "Q4_0"]
    # These are real times on a busy machine, so any verdict may come.
    assert compared.code in ({1, 4} if any(arm["regression"] for arm in arms) else {0, 4})


def test_a_tighter_limit_locks_the_gate(ecocompute):
    (command,) = SECTIONS["Allow a quantized format only if it is sure to pay"].commands
    locked = ecocompute(*command[:-1], "2").expect(1)
    assert locked.stdout.startswith("lock_fp16") and "5.6%" in locked.stdout
