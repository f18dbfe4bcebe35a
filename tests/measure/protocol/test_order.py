"""The seeded, counterbalanced order of the arms."""

from collections import Counter

ARMS = ["FP16", "INT8", "NF4"]
INSTANT = {"tokens": 1, "iterations": 1, "no_quality": True}


def orders(measured):
    repeats = sorted({run["repeat"] for run in measured.runs})
    return [[run["arm"] for run in measured.runs if run["repeat"] == n] for n in repeats]


# https://github.com/mlcommons/mlperf_client/issues/19
def test_every_arm_takes_every_position_once_in_each_block(worker, measure):
    measured = measure(precision="NF4,INT8", repeats=6, **INSTANT)
    assert worker.loaded() == [run["arm"] for run in measured.runs]
    assert [run["repeat"] for run in measured.runs] == sorted(list(range(1, 7)) * 3)
    for block in (orders(measured)[:3], orders(measured)[3:]):
        assert all(sorted(repeat) == ARMS for repeat in block)
        assert all(sorted(position) == ARMS for position in zip(*block, strict=True))


def test_the_recorded_seed_gives_the_same_order_again(measure, tmp_path):
    plan = {"precision": "NF4,INT8,BF16", "repeats": 2, **INSTANT}
    first = measure(seed=None, **plan)
    again = measure(seed=first.session["plan"]["seed"], out=tmp_path / "again", **plan)
    assert orders(again) == orders(first)


def test_seeds_give_different_orders(measure, tmp_path):
    firsts = {
        measure(precision="NF4,INT8", seed=n, out=tmp_path / str(n), **INSTANT).runs[0]["arm"]
        for n in range(4)
    }
    assert len(firsts) > 1


def test_whole_blocks_are_called_counterbalanced(protocol_session):
    measured = protocol_session.measured
    assert Counter(order[0] for order in orders(measured)) == {"FP16": 2, "NF4": 2}
    assert measured.energy("NF4")["thermal"]["arm_order"] == "counterbalanced"


def test_the_baseline_always_runs_and_only_once(worker, measure):
    measured = measure(precision="nf4,Fp16", **INSTANT)
    assert sorted(worker.loaded()) == ["FP16", "NF4"]
    assert [result["arm"] for result in measured.session["results"]] == ["FP16", "NF4"]
