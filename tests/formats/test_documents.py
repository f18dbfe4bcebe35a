"""The shared reader, seen through `convert`, which prints a flat report as it read it."""

import json
from random import Random

import pytest
import yaml

from support.reports import FLAT, write

REPORT = FLAT | {"model_name": "acme/modèle-7b"}
JSON = json.dumps(REPORT, indent=2, ensure_ascii=False)
YAML = "# measured on Tuesday\n---\n" + yaml.safe_dump(REPORT, allow_unicode=True)


def read(ecocompute, name, content):
    return ecocompute("convert", write(ecocompute.folder / name, content), "--to", "flat")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize(
    ("name", "text"),
    [("r.JSON", JSON), ("r.Yml", YAML), ("r.txt", YAML)],
    ids=["json", "yml", "txt"],
)
def test_a_file_reads_however_it_was_saved(ecocompute, name, text, encoding):
    assert read(ecocompute, name, text.replace("\n", "\r\n").encode(encoding)).json == REPORT


def test_yaml_as_people_type_it(ecocompute):
    typed = """
shared: &card {gpu: T4, arch: turing}   # an anchor
own:
  <<: *card
  gpu: L4
again: *card
words: [no, 2026-06-15, "7.6", !!str 1, 1.2.3, 1e3, +4, ~, TRUE]
---
"""
    assert read(ecocompute, "r.yaml", YAML + typed).expect(0).json == REPORT | {
        "shared": {"gpu": "T4", "arch": "turing"},
        "own": {"gpu": "L4", "arch": "turing"},
        "again": {"gpu": "T4", "arch": "turing"},
        "words": ["no", "2026-06-15", "7.6", "1", "1.2.3", 1000, 4, None, True],
    }


def laughs(leaf, levels, width):
    lines = [f"a0: &a0 {leaf}"]
    lines += [f"a{i}: &a{i} [{', '.join([f'*a{i - 1}'] * width)}]" for i in range(1, levels)]
    return "\n".join(lines)


REFUSED = {
    "empty.json": (" \n", "empty"),
    "cut.json": (JSON[:-30], "cut short"),
    "nan.json": ('{"a": NaN}', "write null"),
    "huge-number.json": ('{"a": 1e999}', "overflow"),
    "comma.json": ('{"a": 1,\n}', "Remove the comma"),
    "comment.json": ('{"a": 1 // one\n}', "no comments"),
    "twice.json": ('{"a": 1, "b": 2, "a": 3}', "'a' is given twice, as 1 and as 3"),
    "binary.json": (bytes(range(255)), "not text"),
    "nan.yaml": ("a: 1\nb: .nan", "line 2"),
    "twice.yaml": ("a: 1\na: 2", "given twice"),
    "two.yaml": ("a: 1\n---\nb: 2", "second document"),
    "tag.yaml": ("a: !!python/object:x {}", "tag"),
    "broken.yaml": ("a: [1,\nb: 2", "not YAML"),
    "comma.yaml": (",", "not YAML"),
    "cycle.yaml": ("a: &a [1, *a]", "inside the value"),
    "large.json": (" " * 16_000_001, "limit of 16 MB"),
    "large.yaml": ("a: " + "x" * 250_000, "limit of 250 kB"),
    "deep.json": ("[" * 100_000, "limit of 64 levels"),
    "deep.yaml": ("- " * 1000 + "1", "limit of 64 levels"),
    "wide.json": (json.dumps(dict.fromkeys(map(str, range(10_001)))), "limit of 10000 keys"),
    "values.yaml": (laughs("x", 12, 9), "limit of 500000 values"),
    "text.yaml": (laughs("x" * 100_000, 4, 9), "bytes of text"),
    "aliases.yaml": (laughs("x", 2, 1001), "limit of 1000 aliases"),
    "nested-aliases.yaml": (laughs("x", 100, 1), "limit of 64 levels"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_cannot_be_read_is_refused_with_its_cause(ecocompute, tmp_path, name):
    content, cause = REFUSED[name]
    outcome = ecocompute("validate", write(tmp_path / name, content), "--json").expect(3)
    assert outcome.stdout == ""
    assert outcome.stderr.startswith("error: ") and name in outcome.stderr
    assert cause in outcome.stderr


def random_value(random, depth):
    texts = ["", "null", "1.10", "true", "a: b", "# c", "<<", "é€😀", "x\ny", " - ", "'\"\\"]
    scalars = [None, True, random.randint(-(2**63), 2**63), random.uniform(-9, 9) * 1e-9, *texts]
    kind = random.randrange(3) if depth else 0
    if kind == 0:
        return random.choice(scalars)
    items = [random_value(random, depth - 1) for _ in range(random.randrange(5))]
    return items if kind == 1 else {random.choice(texts): item for item in items}


def test_any_value_survives_json_and_yaml(ecocompute, tmp_path):
    random = Random(7)
    reports = [FLAT | {"extra": random_value(random, 4)} for _ in range(80)]
    styles = {
        "json": json.dumps,
        "yaml": lambda report: yaml.safe_dump(report, default_flow_style=random.random() < 0.5),
    }
    for extension, dump in styles.items():
        paths = [write(tmp_path / f"{i}.{extension}", dump(r)) for i, r in enumerate(reports)]
        assert ecocompute("convert", *paths, "--to", "flat").expect(0).json == reports


def test_a_table_is_not_taken_for_yaml(ecocompute, tmp_path):
    table = tmp_path / "window.csv"
    table.write_text("t_s,power_w\n0.000,100.000\n")
    assert "neither JSON nor YAML" in ecocompute("validate", table).expect(3).stderr
