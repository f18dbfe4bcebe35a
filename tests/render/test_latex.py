"""Every kind of table that `report` writes, compiled in LaTeX's plain `article` class."""

import itertools
import json
import re
import shutil
import subprocess

import pytest

from support.pages import make_hostile, partial_session
from support.paths import ROOT
from support.program import read_json
from support.studies import plain_session, varied, with_divergence, with_host, write_study
from support.traffic import crossing_session

pytestmark = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")

RELEASED = ROOT / "tests/released"
LONG_MODEL = "nvidia/Llama-3_1-Nemotron-Ultra-253B-v1-Instruct-abliterated-GPTQModel-4bit-vortex-v3"
AWKWARD = "a_b\\input{c} 5% $d$ #1 &~^ [g]*`'\"<|> é ą ß þ «µ» “模型” Модель 🙂 —\u200b"
CARDS = ["NVIDIA H100 80GB HBM3", "NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition"]


def renamed_arm(session, name):
    session = json.loads(json.dumps(session).replace('"NF4"', json.dumps(name)))
    session["results"][1]["precision"] = "NF4"
    return session


def grid(session, models, **lists):
    """A session for each model, and each combination of the lists' values."""
    combinations = itertools.product(enumerate(models), *lists.values())
    return [
        varied(session, model=model, params_b=1 + size, **dict(zip(lists, values, strict=True)))
        for (size, model), *values in combinations
    ]


def with_prompt_cost(session):
    session = varied(session, prompt_lengths=[32, 2048])
    session["results"][0]["joules_per_prompt_token"] = 0.00123
    session["results"][1] |= {
        "joules_per_prompt_token": 0.00251,
        "prompt_delta_percent": 104.1,
        "prompt_confidence_interval": [100.2, 108.3],
    }
    return session


def withheld(session, reason):
    session = varied(session)
    session["results"][1]["withheld"] = reason
    return session


def studies(load, answered, partial):
    """Each is a list of sessions that is reported on its own."""
    plain = plain_session()
    scored = with_divergence(plain)
    hostile = plain_session()
    make_hostile(hostile)
    awkward = renamed_arm(varied(scored, model=AWKWARD, card=AWKWARD), AWKWARD)
    sensorless = read_json(RELEASED / "written/sensorless/session.json")
    options = read_json(RELEASED / "b16587a/written/options/session.json")
    qwen = ["Qwen/Qwen2-0.5B", "Qwen/Qwen2.5-3B", "Qwen/Qwen2.5-7B"]
    everything = with_host(with_prompt_cost(scored), 120)
    kinds = [plain, scored, load, answered, partial, sensorless, options, everything]
    return [
        *([each] for each in [*kinds, hostile, awkward, varied(plain, model="W" * 300)]),
        [with_host(with_divergence(load), 120)],
        [with_host(answered, 120)],
        grid(plain, qwen, batch_size=[1, 8]),
        grid(scored, qwen, batch_size=[1, 8]),
        grid(with_host(scored, 120), [LONG_MODEL, *qwen], card=CARDS, tokens=[64, 256]),
        grid(with_host(answered, 120), qwen[:2]),
        grid(with_divergence(load), qwen[:2], card=CARDS),
        [*kinds, hostile, awkward],
        [plain, varied(plain, delta=-10)],
        grid(plain, qwen, batch_size=[1 << power for power in range(10)]),
        [withheld(varied(plain, batch_size=1 + i), f"reason {i} " * 30) for i in range(12)],
    ]


def run_tex(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]


def compiled_log(folder, points):
    """A draft needs no bitmaps of fonts, which would take seconds to make."""
    (folder / "paper.tex").write_text(
        f"\\documentclass[{points}pt]{{article}}\\begin{{document}}\\input{{tables}}\n"
        "\\nocite{*}\\bibliographystyle{plain}\\bibliography{references}\\end{document}\n"
    )
    flags = ["-draftmode", "-halt-on-error", "-interaction=nonstopmode", "-no-shell-escape"]
    run_tex(folder, "pdflatex", *flags, "paper")
    return (folder / "paper.log").read_text(errors="replace")


def test_every_kind_of_table_fits_the_page_and_its_citation_resolves(
    ecocompute, answered_session, tmp_path, tmp_path_factory
):
    measured = (crossing_session(tmp_path_factory), answered_session)
    sources = [each.measured.session for each in (*measured, partial_session(tmp_path_factory))]
    parts = []
    for number, sessions in enumerate(studies(*sources)):
        folder = write_study(tmp_path / f"study-{number}", sessions)
        latex = ecocompute("report", folder, "--format=latex").expect(0).stdout
        assert latex.count("We measured") == 1
        assert latex.count("\\caption") in ({1} if len(sessions) > 1 else {1, 2})
        assert latex.count("\\label{tab:results}") == 1
        parts.append(latex)
    (tmp_path / "tables.tex").write_text("\\clearpage\n".join(parts))
    (tmp_path / "references.bib").write_text(ecocompute("cite", "study-13").expect(0).stdout)

    for points in (12, 11, 10):
        log = compiled_log(tmp_path, points)
        assert not re.findall(r"Overfull .*|Float too large.*|Missing character.*", log), points
        run_tex(tmp_path, "bibtex", "paper")
    assert "undefined" not in log
