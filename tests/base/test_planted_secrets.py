"""Secrets, home folders and host names are planted, then searched for in all that is written."""

import hashlib
import json
import re
import shutil
import socket
import tarfile

import pytest

from support.evidence import import_rows
from support.measuring import snapshot
from support.paths import ROOT
from support.program import read_json
from support.sweeping import Sweep, session_in, statuses
from support.traffic import Servers

KEY, TOKEN, PASSWORD = "Zq7plantedKey01", "Zq7plantedToken02", "Zq7planted$pw"
HOST = socket.gethostname()
VARIABLES = {"HF_TOKEN": TOKEN, "ECOCOMPUTE_SECRET_API_KEY": KEY}
INSTANT = {"tokens": 1, "iterations": 1}


def places_of(text, folder, *outcomes):
    """The files under `folder` that hold `text`, and the outputs."""
    files = [name for name, data in snapshot(folder).items() if text.encode() in data]
    return files + [o.stdout + o.stderr for o in outcomes if text in o.stdout + o.stderr]


@pytest.fixture
def command(ecocompute, worker, tmp_path_factory):
    """Runs the worker only if it gets the secrets that `ecocompute.keys` lists, and logs them."""
    ecocompute.keys = tmp_path_factory.mktemp("keys") / "accepted"
    ecocompute.keys.write_text(f"{TOKEN} {KEY}\n")
    script = ecocompute.folder / "engine"
    script.write_text(
        '#!/bin/sh\necho "starting with $HF_TOKEN and $2" >&2\n'
        f'grep -qxF "$HF_TOKEN $2" {ecocompute.keys} && exec {worker.command}\n'
    )
    script.chmod(0o755)
    return f"HF_TOKEN={TOKEN} ./engine --api-key {KEY} --max-tokens 99"


def share(ecocompute, session, into):
    """Makes everything that is made to be shared."""
    into.mkdir()
    for name in ("page.html", "table.md", "table.tex", "chart.svg"):
        ecocompute("report", session, "--out", into / name).expect(0)
    ecocompute("import", session).expect(0)
    ecocompute("report", "--out", into / "evidence.html").expect(0)
    ecocompute("validate", session, session / "session.json", "--bundle", into / "bundle.tar")
    with tarfile.open(into / "bundle.tar") as tar:
        assert {member.uname for member in tar} == {""}
        assert any(name.endswith("session.json") for name in tar.getnames())
    report = session / "NF4/1/energy.json"
    ecocompute("recut", report, "--out", into / "recut").expect(0)
    for number, arguments in enumerate(
        [
            ("convert", session, report, "--to=csv"),
            ("convert", session, report, session / "NF4/report.json", "--to=flat"),
            ("compare", session, session, "--format=markdown"),
            ("list", "--mine", "--format=csv"),
            ("list", "--mine", "--format=flat"),
            ("convert", session, "--to=runs"),
            ("cite", session),
        ]
    ):
        printed = ecocompute(*arguments).stdout
        assert printed, arguments
        (into / f"{number}.txt").write_text(printed)


def test_a_measurement_saves_names_and_resumes_from_them(ecocompute, gpu, worker, measure, command):
    model = "/home/alice/my models/tiny-1b"
    said = f"key {KEY} at http://gpu.corp:80, on {HOST} in /home/alice/env/x.py"
    worker.set(load=worker.script["load"] | {"warnings": [said], "settings": {"argv": KEY}})
    worker.fault("crash", run=4, words=f"{said} {PASSWORD}")
    failed = measure(
        worker_cmd=command, model=model, repeats=2, env={"DB_PASSWORD": PASSWORD}, expect=4
    )
    assert "starting with [key] and [key]" in failed.stdout + failed.stderr
    assert failed.session["plan"]["worker_cmd"] == (
        'HF_TOKEN="${HF_TOKEN}" ./engine --api-key "${ECOCOMPUTE_SECRET_API_KEY}" --max-tokens 99'
    )
    worker.set(faults=[], load=worker.script["load"] | {"warnings": [], "settings": {}})
    assert places_of("planted", ecocompute.folder, failed) == []

    shared = ecocompute.folder / "shared"
    share(ecocompute, failed.out, shared)
    for name in snapshot(failed.out).keys() - {"session.json"}:
        shutil.copy(failed.out / name, shared / name.replace("/", "-"))
    assert failed.energy("NF4")["workload"]["model_name"] == "tiny-1b"
    for private in ("alice", "my models", "gpu.corp", f"on {HOST} ", str(ecocompute.folder)):
        assert places_of(private, shared) == []

    before = snapshot(failed.out)
    resume = ("measure", "--resume", "--out", failed.out)
    assert "ECOCOMPUTE_SECRET_API_KEY and HF_TOKEN are not" in ecocompute(*resume).expect(64).stderr
    broken = VARIABLES | {"HF_TOKEN": "Zq7planted\r\nX: 1"}
    refused = ecocompute(*resume, env=broken).expect(64)
    assert snapshot(failed.out) == before
    resumed = ecocompute(*resume, env=VARIABLES).expect(0)
    assert places_of("planted", ecocompute.folder, refused, resumed) == []


def test_a_resume_may_bring_another_key(ecocompute, worker, measure, command):
    worker.fault("crash", run=2)
    measure(worker_cmd=command, expect=4, **INSTANT)
    ecocompute.keys.write_text(f"{TOKEN} another one\n")
    other = command.replace(KEY, "'another one'")
    measure(worker_cmd=other.replace("99", "98"), resume=True, expect=2, **INSTANT)
    measure(worker_cmd=other, resume=True, **INSTANT)


def test_a_server_gets_its_key_and_its_log_loses_it(ecocompute, gpu):
    servers = Servers(ecocompute, FP16={}, AWQ={})
    servers.flags["arm_start"][1] = f"AWQ=echo bad --api-key={KEY} or {TOKEN} >&2; exit 1"
    failed = servers.measure(rate=5, duration=0.5, env={"OPENAI_API_KEY": TOKEN}, expect=4)
    assert "bad --api-key=[key] or [key]" in failed.stderr
    assert places_of("planted", ecocompute.folder, failed) == []


@pytest.mark.parametrize(
    "flags",
    [
        ["--worker-cmd", f"engine --api-key '{KEY}\nmore'"],
        ["--worker-cmd", "engine", "--model", f"s3://me:{KEY}@bucket/model"],
        ["--arm-start", f"serve --api-key {KEY}"],
        ["--api-key", KEY],
    ],
    ids=["line-break", "model", "no-label", "unknown-flag"],
)
def test_a_refusal_does_not_repeat_the_key(ecocompute, flags):
    refused = ecocompute("measure", *flags).expect(64)
    assert places_of("planted", ecocompute.folder, refused) == []


def test_an_old_session_is_redacted_when_it_is_shared(ecocompute, tmp_path, tmp_path_factory):
    old = shutil.copytree(
        ROOT / "tests/released/written/whole", tmp_path_factory.mktemp("old") / "s"
    )
    for file in old.rglob("*.json"):
        text = file.read_text().replace("acme/tiny-1b", "/home/alice/tiny-1b")
        document = json.loads(text.replace("./engine", f"/home/alice/engine --api-key {KEY}"))
        document["warnings"] = [f"it said {KEY}", "gpu.corp looks remote (--allow-remote)."]
        file.write_text(json.dumps(document))
    before = snapshot(old)
    share(ecocompute, old, tmp_path / "shared")
    assert "it said [key]" in (tmp_path / "shared/page.html").read_text()
    assert places_of("planted", tmp_path) == []
    assert (
        places_of("alice", tmp_path / "shared") == places_of("gpu.corp", tmp_path / "shared") == []
    )
    assert snapshot(old) == before
    with tarfile.open(tmp_path / "shared/bundle.tar") as tar:
        tar.extractall(tmp_path, filter="data")
    verdicts = ecocompute("validate", "ecocompute-bundle", "--json").json
    assert "protocol-conformant" in {report["verdict"] for report in verdicts}


def test_an_imported_tables_paths_are_not_passed_on(ecocompute):
    row = {"gpu": "L4", "engine": "llama.cpp", "options": "draft=/home/alice/d.gguf"}
    rows = [
        row
        | {"model": f"/home/alice/m-{size}b", "gguf_file": f"/home/alice/{precision}.gguf"}
        | {"precision": precision, "joules_per_token": size * joules}
        for size in (1, 3)
        for precision, joules in (("FP16", 1), ("Q4_0", 0.6))
    ]
    import_rows(ecocompute, *rows)
    for arguments in ("list --mine --json", "list --mine --format=csv", "report --out -"):
        printed = ecocompute(*arguments.split()).expect(0).stdout
        assert "draft=d.gguf" in printed and "alice" not in printed


@pytest.fixture
def sweep(ecocompute, worker, tmp_path_factory):
    sweep = Sweep(ecocompute, worker)
    sweep.path = tmp_path_factory.mktemp("plan") / "plan.yaml"
    return sweep


def test_a_sweep_saves_no_secret_and_ignores_its_value(ecocompute, worker, sweep, command):
    def plan(working):
        commands = [working, f"./engine --api-key {PASSWORD!r}"]
        sweep.plan(model="/home/alice/tiny-1b", matrix={"worker_cmd": commands}, **INSTANT)

    plan(command)
    outcomes = [sweep("--dry-run"), sweep("--json", expect=4)]
    assert statuses(outcomes[1]) == ["complete", "failed"]
    assert places_of("planted", ecocompute.folder, *outcomes) == []
    for name in ("results.csv", "report.html"):
        assert "alice" not in (sweep.out / name).read_text()
    assert re.fullmatch("node-[0-9a-f]{8}", sweep.rows()[0]["node"])
    assert read_json(sweep.folders()[0] / "cell.json")["node"] == HOST
    for key in ("'a new key'", "$MY_KEY"):
        plan(command.replace(KEY, key))
        assert sweep.cells()[0]["status"] == "complete"


def test_a_cell_that_a_release_named_by_its_secret_resumes(ecocompute, worker, sweep, command):
    sweep.plan(worker_cmd=command, repeats=2, **INSTANT)
    worker.fault("crash", run=4)
    sweep(expect=4)
    (cell,) = sweep.cells()
    settings = {k.replace("_", "-"): ["" if v is True else v] for k, v in cell["settings"].items()}
    line = json.dumps(settings | {"worker-cmd": [command]}, separators=(",", ":"), sort_keys=True)
    old = sweep.out / (cell["cell"][:-10] + hashlib.sha256(f"{line}\n".encode()).hexdigest()[:10])
    (sweep.out / cell["cell"]).rename(old)
    session = session_in(old)
    session["plan"]["worker_cmd"] = command
    (old / "session.json").write_text(json.dumps(session))
    outcome = sweep()
    assert (session_in(old)["id"], session_in(old)["status"]) == (session["id"], "complete")
    assert places_of("planted", ecocompute.folder, outcome) == []
