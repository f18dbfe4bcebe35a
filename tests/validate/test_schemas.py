"""Level A, with Python's jsonschema as a second opinion."""

from random import Random

import jsonschema
import pytest
import yaml

from support.reports import FLAT, GONE, SHARED, Sample, changed, write

ENERGY = Sample().report
NAMES = ["energy", "energy+ext", "flat", "flat+ext", "session"]


def judge(ecocompute, document, *flags, expect=2):
    path = write(ecocompute.folder / "report.json", document)
    return ecocompute("validate", path, "--json", *flags).expect(expect).json


def test_every_schema_is_sound_and_complete_in_itself(ecocompute):
    assert [entry["name"] for entry in ecocompute("schema", "--json").expect(0).json] == NAMES
    for name in NAMES:
        printed = ecocompute("schema", name.upper()).expect(0)
        jsonschema.Draft7Validator.check_schema(printed.json)
        assert "$ref" not in printed.stdout
    assert "flat+ext" in ecocompute("schema", "other").expect(64).stderr


@pytest.mark.skipif(not SHARED.exists(), reason="needs ../shared")
def test_the_flat_schema_has_the_published_rules(ecocompute):
    def rules(schema):
        prose = ("description", "example")
        return schema["required"], {
            name: {key: value for key, value in entry.items() if key not in prose}
            for name, entry in schema["properties"].items()
        }

    published = yaml.safe_load((SHARED / "seeds" / "report-schema-1.0.0.yaml").read_text())
    assert rules(ecocompute("schema", "flat").json) == rules(published)


@pytest.mark.parametrize(
    ("changes", "error"),
    [
        ({"precision": "nf4"}, '"nf4" is not allowed; write "NF4" (at precision)'),
        ({"params_b": "7.6"}, '"7.6" is not of type number; write 7.6, without quotes'),
        ({"params_b": "7,6"}, "with a point for decimals"),
        ({"params_b": 0.05}, "0.05 is below the minimum of 0.1"),
        ({"recommendation": "depends"}, 'write "uncertain"'),
        ({"gpu_arch": "volta"}, "mark the report +ext"),
        ({"batch_size": True}, "true is not of type integer"),
        ({"crossover_threshold_b": None}, "leave the key out"),
        ({"confidence_interval": [1]}, "too few items"),
        ({"gpu_model": GONE, "GPU_Model": "T4"}, "rename 'GPU_Model' (at <root>)"),
        ({"timestamp": "2026-02-29T10:30:00Z"}, "is not a date-time"),
    ],
    ids=str,
)
def test_an_error_shows_the_right_spelling(ecocompute, changes, error):
    (violation,) = judge(ecocompute, changed(FLAT, changes))["violations"]
    assert error in violation


def test_all_errors_show_at_once(ecocompute):
    spoiled = {
        "scenario": "singlestream",
        "software": GONE,
        "measurement/warmup": GONE,
        "workload/batch_size": 0,
        "power_trace/files/1/sha256": "ABC",
    }
    result = judge(ecocompute, changed(ENERGY, spoiled))
    assert result["verdict"] == "schema-invalid"
    assert [detail["place"] for detail in result["details"]] == [
        "",
        "measurement",
        "power_trace/files/1/sha256",
        "scenario",
        "workload/batch_size",
    ]


def test_a_flood_of_errors_is_cut_short(ecocompute):
    result = judge(ecocompute, changed(ENERGY, {"power_trace/files": [1] * 50_000}))
    assert len(result["violations"]) == 100
    assert "first 100" in result["notes"][0]


@pytest.mark.parametrize("document", [[FLAT], 7, None, {}], ids=["list", "number", "null", "empty"])
def test_what_is_no_report_fails_the_schema(ecocompute, document):
    assert judge(ecocompute, document)["violations"][0].endswith("(at <root>)")


@pytest.mark.parametrize(
    ("changes", "note"),
    [
        ({}, None),
        ({"energy_per_1m_tokens_mj": 3545.644}, "millijoules per token, write 3.545644"),
        ({"energy_per_1m_tokens_mj": 142.5}, "millijoules"),
        ({"confidence_interval": [-4.1, -12.5]}, "high end first"),
        ({"delta_percent": -20}, "outside confidence_interval"),
        ({"confidence_interval": [-12.5, 2]}, "confidence_interval gives uncertain"),
        ({"recommendation": "do_not_quantize"}, "eco_gate is allow_quant"),
        ({"crossover_threshold_b": 9}, "promises a cost"),
        ({"precision": "FP16"}, "the baseline's"),
        ({"schema": "QuantizationEnergyReport/1.0.0+ext", "precision": "Q4_0"}, "+ext"),
    ],
    ids=str,
)
def test_a_flat_report_passes_with_notes_on_contradictions(ecocompute, changes, note):
    result = judge(ecocompute, changed(FLAT, changes), expect=0)
    assert result["verdict"] == "schema-valid"
    assert note in " ".join(result["notes"]) if note else result["notes"] == []


def places(value, prefix=""):
    children = value.items() if isinstance(value, dict) else enumerate(value)
    for key, child in children:
        yield f"{prefix}{key}"
        if isinstance(child, dict | list):
            yield from places(child, f"{prefix}{key}/")


def assert_agrees_with_jsonschema(ecocompute, schema, base, count, *flags):
    random = Random(4)
    values = [GONE, None, True, 0, -1, 1, 2.0, 2.5, 1e3, "", "NF4", [], [1, 2], {}, {"a": 1}]
    where = [place for place in places(base) if place not in ("timestamp", "schema_version")]
    documents = [changed(base, {random.choice(where): random.choice(values)}) for _ in range(count)]
    for i, document in enumerate(documents):
        write(ecocompute.folder / "many" / f"{i:03}" / "report.json", document)
    results = ecocompute("validate", "many", "--json", *flags).expect(2).json
    oracle = jsonschema.Draft7Validator(schema)
    for document, result in zip(documents, results, strict=True):
        assert (result["verdict"] != "schema-invalid") == oracle.is_valid(document), result


@pytest.mark.parametrize(
    ("name", "base"), [("energy", ENERGY), ("flat", FLAT)], ids=["energy", "flat"]
)
def test_random_damage_gets_the_verdict_of_jsonschema(ecocompute, name, base):
    assert_agrees_with_jsonschema(ecocompute, ecocompute("schema", name).json, base, 250)


def test_a_schema_of_the_users_means_what_draft_7_says(ecocompute, tmp_path):
    schema = {
        "definitions": {"size": {"type": "number", "exclusiveMinimum": 1}},
        "required": ["gpu_model"],
        "dependencies": {"eco_gate": ["recommendation"], "params_b": {"required": ["model_name"]}},
        "properties": {
            "gpu_model": {"default": "T4"},
            "params_b": {"$ref": "#/definitions/size"},
            "confidence_interval": {"contains": {"exclusiveMaximum": -5}},
            "eco_gate": {"if": {"type": "string"}, "then": {"minLength": 1}, "else": False},
            "batch_size": {"oneOf": [{"const": 1}, {"type": "integer"}, {"const": 1.0}]},
        },
        "if": {"properties": {"precision": {"const": "NF4"}}},
        "then": {"required": ["delta_percent"]},
        "else": {"required": ["reason"]},
    }
    path = write(tmp_path / "own.yaml", yaml.safe_dump(schema))
    base = FLAT | {"batch_size": 4}
    assert_agrees_with_jsonschema(ecocompute, schema, base, 200, "--schema", path)


@pytest.mark.parametrize(
    "schema",
    [
        {"$schema": "https://json-schema.org/draft/2020-12/schema"},
        {"propertyNames": {"maxLength": 3}},
        {"$ref": "other.json"},
        {"items": {"$ref": "#"}},
        {"patternProperties": 3},
        [],
    ],
    ids=str,
)
def test_a_schema_is_applied_whole_or_refused(ecocompute, tmp_path, schema):
    own = write(tmp_path / "own.json", schema)
    outcome = ecocompute("validate", write(tmp_path / "r.json", FLAT), "--schema", own).expect(2)
    assert "cannot use the schema" in outcome.stderr


def test_the_rules_survive_a_schema_that_lets_anything_through(ecocompute, tmp_path):
    spoiled = changed(ENERGY, {"thermal": 3, "results": [], "power_trace/files": ["x", None]})
    result = judge(ecocompute, spoiled, "--schema", write(tmp_path / "any.json", {}), expect=1)
    assert result["verdict"] == "schema-valid"
