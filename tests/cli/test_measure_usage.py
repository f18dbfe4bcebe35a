"""Mistaken flags are refused before anything is started or written."""

import pytest

from support.measuring import own_arms

MISTAKES = [
    ({"sample_rate": 9.9}, "--sample-rate"),
    ({"tokens": 256, "context_length": 200}, "--context-length"),
    ({"until_ci": 2, "max_repeats": 3, "repeats": None}, "--max-repeats"),
    ({"model": " "}, "--model is empty"),
    ({"thermal": "lukewarm"}, "steady"),
    ({"sensor": "simulated"}, "nvml-counter"),
    ({"engine": "vlm"}, "llama.cpp"),
    ({"worker_cmd": None}, "--worker-cmd"),
    ({"precision": "NF5"}, "NF5"),
    ({"baseline": "FP17"}, "FP17"),
    ({"arm": "NF4"}, "--arm"),
    ({"arm": "../up:NF4=model"}, "../up"),
    ({"arm": ["same:NF4=a", "same:INT8=b"]}, "same"),
    ({"no_such_flag": 1}, "--no-such-flag"),
    ({"resume": True, "out": None}, "--out"),
]


@pytest.mark.parametrize(("flags", "named"), MISTAKES, ids=[str(flags) for flags, _ in MISTAKES])
def test_a_mistake_is_wrong_usage(worker, measure, flags, named):
    refused = measure(expect=64, **flags)
    assert named in refused.stderr
    assert refused.stdout == ""
    assert worker.loaded() == []
    assert not measure.out.exists()


def test_a_worker_may_name_precisions_of_its_own(worker, measure):
    worker.set(describe={"backend": "cpu", "precisions": ["FP16", "MXFP6"]})
    assert "MXFP6" in measure(precision="NF4", expect=64).stderr
    assert worker.loaded() == []
    measure(precision="mxfp6", tokens=1)
    assert sorted(worker.loaded()) == ["FP16", "MXFP6"]
    measure(precision="mxfp6", tokens=1, resume=True)


def test_an_arms_precision_is_kept_as_typed(worker, measure):
    assert measure(tokens=1, **own_arms("Awq")).result("Awq")["precision"] == "Awq"
    assert sorted(worker.loaded()) == ["Awq", "FP16"]


def test_help_names_every_documented_flag(ecocompute):
    flags = """model params-b precision baseline arm engine worker-cmd arm-start tokens iterations
        warmup batch-size lengths context-length prompt-tokens quick preset repeats until-ci
        max-repeats seed no-quality quality-text max-perplexity-increase sensor device sample-rate
        thermal cooldown timeout out resume json"""
    text = ecocompute("measure", "--help").expect(0).stdout
    assert [flag for flag in flags.split() if f"--{flag}" not in text] == []
