"""A plan that the client cannot serve, or that would not end, is refused before anything starts."""

import subprocess

import pytest

from support.paths import BINARY


@pytest.mark.parametrize(
    ("flags", "limit", "remedy"),
    [
        ("--rate 1000000", "to 10000,", "use --concurrency"),
        ("--rate 1,10001", "to 10000,", "Lower --rate"),
        ("--concurrency 65536", "to 10000,", "Lower --concurrency"),
        ("--rate 1 --duration 1e9", "to 604800,", "Lower --duration"),
        ("--repeats 1000000", "to 10000,", "Give fewer"),
        ("--tokens 1e12", "to 10000000,", "fits the model's context"),
        ("--rate 1 --duration 604800", "70 days, and the limit is 7", "Lower --duration"),
        ("--concurrency 1,2,4 --repeats 5000", "27 days", "--repeats"),
        ("--rate 10000 --duration 3600", "the limit is 100 million", "Lower --rate"),
        ("--rate 5000 --prompt-tokens 100000", "10 million tokens a second", "--prompt-tokens"),
        ("--concurrency 9000 --tokens 100000", "100 million tokens at once", "--concurrency"),
        ("--batch-size 65536 --prompt-tokens 8000", "100 million tokens at once", "--batch-size"),
        ("--tokens 10000000", "very fast model, and the limit is 7", "Lower --tokens"),
        ("--iterations 1000000", "very fast model", "--iterations"),
        ("--lengths 1,10000000", "very fast model", "Lower --lengths"),
        ("--tokens 5000 --iterations 100 --repeats 1000", "very fast model", "--repeats"),
        ("--prompts many.txt --iterations 100000", "very fast model", "fewer prompts"),
        ("--baseline FP16 --arm FP16=http://127.0.0.1:1 --batch-size 20000", "of 10000", "Lower"),
    ],
)
def test_it_is_refused_with_the_limit_and_a_remedy(ecocompute, flags, limit, remedy):
    (ecocompute.folder / "many.txt").write_text("".join(f"Count to {n}.\n" for n in range(500)))
    said = ecocompute("measure", *flags.split(), "--out", "out").expect(64).stderr
    assert limit in said and remedy in said
    assert not (ecocompute.folder / "out").exists()


def test_more_streams_than_the_process_may_open_are_refused(ecocompute):
    command = ["bash", "-c", 'ulimit -n 256 && exec "$0" measure --concurrency 500', BINARY]
    done = subprocess.run(
        command, env=ecocompute.env, cwd=ecocompute.folder, capture_output=True, text=True
    )
    assert done.returncode == 64 and "only 256" in done.stderr and "ulimit -Hn" in done.stderr


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ("rate: 1000000", "Lower rate"),
        ("rate: 1\nduration: 604800", "Lower duration or repeats"),
        ("iterations: 1000000", "Lower tokens, iterations"),
    ],
)
def test_a_sweep_is_refused_alike_and_in_its_own_keys(ecocompute, settings, said):
    (ecocompute.folder / "plan.yaml").write_text(f"{settings}\nmatrix:\n  model: [a/b-1b]\n")
    assert said in ecocompute("sweep", "plan.yaml", "--out", "out").expect(2).stderr
    assert not (ecocompute.folder / "out").exists()
