import json

import pytest

from support.evidence import NEW_STACK

PREPRINT, PROTOCOL, MAIN = 21066654, 22958675, 19647290
RTX_4090, LLAMA_CPP, RTX_5090 = 22037483, 22295184, 22855133


def cited(ecocompute, *operands):
    items = ecocompute("cite", *operands, "--format", "csl").expect(0).json
    return [int(item["DOI"].removeprefix("10.5281/zenodo.")) for item in items]


@pytest.mark.parametrize(
    ("topic", "records"),
    [
        ([], [PREPRINT, PROTOCOL, MAIN, RTX_4090, LLAMA_CPP, RTX_5090]),
        (["method"], [PROTOCOL]),
        (["crossover"], [PREPRINT]),
        (["FP8"], [RTX_5090]),
        (["int8 ada"], [RTX_4090]),
        (["int8", "RTX", "5090"], [RTX_5090]),
        (["7b-on-ada"], [RTX_4090]),
        (["rtx4090"], [RTX_4090]),
        (["4090 q4_0"], [LLAMA_CPP]),
        (["t4 method"], [PROTOCOL, MAIN]),
        (["nf4 5090"], [MAIN, RTX_5090]),
    ],
)
def test_topics(ecocompute, topic, records):
    assert cited(ecocompute, *topic) == records


def test_it_does_not_guess(ecocompute):
    assert "Did you mean method?" in ecocompute("cite", "metod").expect(64).stderr
    ecocompute("cite", "fp8 ada").expect(1)
    ecocompute("cite", "missing.json").expect(3)


@pytest.mark.parametrize("form", ["text", "json", "report"])
def test_saved_advice_cites_the_datasets_it_rests_on(ecocompute, tmp_path, form):
    question = ["advise", "--gpu", "5090", "--model", "3B", "--precision", "NF4", "--format", form]
    for stack, records in (([], [MAIN, RTX_5090]), (["--stack", NEW_STACK], [RTX_5090])):
        (tmp_path / "saved").write_text(ecocompute(*question, *stack, "--verbose").expect(0).stdout)
        assert cited(ecocompute, "saved") == records


def test_a_short_answer_is_not_taken_for_one_without_sources(ecocompute, tmp_path):
    (tmp_path / "saved").write_text(ecocompute("advise", "--gpu=5090", "--model=3B").stdout)
    assert "--verbose" in ecocompute("cite", "saved").expect(0).stderr
    assert {MAIN, RTX_5090} <= set(cited(ecocompute, "saved"))


def test_a_session_cites_the_protocol(ecocompute, tmp_path):
    (tmp_path / "session.json").write_text(json.dumps({"format": "ecocompute-session/1"}))
    assert cited(ecocompute, tmp_path) == [PROTOCOL]


def test_bibtex_is_balanced_ascii_with_tex_escapes(ecocompute):
    text = ecocompute("cite").expect(0).stdout
    assert (text.count("\n@") + 1, text.count("{")) == (6, text.count("}"))
    assert (
        text.isascii()
        and r"Q4\_0" in text
        and "@techreport{zhang_ecocompute_protocol_v1_1," in text
    )
    assert "Cite it for" in ecocompute("cite", "fp8", "--format", "text").expect(0).stdout
