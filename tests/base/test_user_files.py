"""Only our own unchanged output is ever overwritten, by any command."""

import os
import stat
import subprocess
import tarfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.paths import BINARY, ROOT
from support.sweeping import Sweep

SESSION = ROOT / "tests/released/written/whole"
NAMES = ["index.html", "table.tex", "table.md", "chart.svg", "page"]


@pytest.mark.parametrize("name", NAMES)
def test_a_file_is_replaced_only_while_it_is_ours_and_unchanged(ecocompute, tmp_path, name):
    def report(*flags):
        return ecocompute("report", SESSION, "--out", name, *flags)

    file = tmp_path / name
    file.write_text("<!doctype html><p>Made by ecocompute, says my own page.")
    assert "--force" in report().expect(64).stderr
    assert "my own page" in file.read_text()
    report("--force").expect(0)
    file.chmod(0o600)
    report().expect(0)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    edited = file.read_text().replace("NF4", "NF5", 1)
    file.write_text(edited)
    report().expect(64)
    assert file.read_text() == edited


def test_a_link_stays_and_its_target_is_judged(ecocompute, tmp_path):
    (tmp_path / "site").mkdir()
    link, target = tmp_path / "site/table.md", tmp_path / "real.md"
    link.symlink_to("../real.md")
    for _ in ("dangling", "ours"):
        ecocompute("report", SESSION, "--out", link).expect(0)
        assert link.is_symlink() and "NF4" in target.read_text()
    target.write_text("Mine.")
    ecocompute("report", SESSION, "--out", link).expect(64)
    assert target.read_text() == "Mine."
    ecocompute("report", SESSION, "--out", link, "--force").expect(0)
    assert link.is_symlink() and "NF4" in target.read_text()
    (tmp_path / "loop.md").symlink_to("loop.md")
    assert ecocompute("report", SESSION, "--out", "loop.md").code == 3


def through_pipe(path, write):
    os.mkfifo(path)
    with ThreadPoolExecutor() as pool:
        keep_open = os.open(path, os.O_RDWR)
        read = pool.submit(path.read_bytes)
        try:
            write().expect(0)
        finally:
            os.close(keep_open)
        assert path.is_fifo()
        return read.result()


def test_every_command_writes_into_a_pipe(ecocompute, tmp_path):
    page = tmp_path / "page.html"
    assert b"</html>" in through_pipe(page, lambda: ecocompute("report", SESSION, "--out", page))
    archive = tmp_path / "bundle.tar"
    packed = through_pipe(archive, lambda: ecocompute("validate", SESSION, "--bundle", archive))
    (tmp_path / "copy.tar").write_bytes(packed)
    with tarfile.open(tmp_path / "copy.tar") as tar:
        assert "ecocompute-bundle/manifest.json" in tar.getnames()
    flags = ["energy_estimate", "--dry_run", "--gpu_arch=ada", "--output_dir", tmp_path]
    assert b"results" in through_pipe(tmp_path / "energy.json", lambda: ecocompute(*flags))


def test_a_device_is_written_to(ecocompute, tmp_path):
    try:
        os.mknod(tmp_path / "null.md", stat.S_IFCHR | 0o666, os.makedev(1, 3))
        (tmp_path / "null.md").write_text("")
    except PermissionError:
        pytest.skip("devices cannot be made here")
    ecocompute("report", SESSION, "--out", "null.md").expect(0)
    assert (tmp_path / "null.md").is_char_device()


def test_a_stream_that_appends_keeps_what_it_had(ecocompute, tmp_path):
    summary = tmp_path / "summary.md"
    summary.write_text("Before.\n")
    command = [BINARY, "report", SESSION, "--format=markdown", "--out=/dev/fd/1"]
    with open(summary, "a") as stream:
        subprocess.run(command, stdout=stream, env=ecocompute.env, check=True)
    assert summary.read_text().startswith("Before.\n") and "NF4" in summary.read_text()


def test_a_sweep_keeps_what_it_did_not_write(ecocompute, worker):
    sweep = Sweep(ecocompute, worker)
    sweep.plan(tokens=1)
    sweep.out.mkdir()
    table = sweep.out / "results.csv"
    table.write_text("mine\n")
    for flags in ([], ["--merge"]):
        assert "already holds results.csv" in sweep(*flags, expect=64).stderr
    assert table.read_text() == "mine\n" and not worker.log()
    table.unlink()
    sweep()
    sweep()
    assert not (sweep.out / "superseded").exists()
    edited = table.read_text() + "my note\n"
    table.write_text(edited)
    assert "superseded" in sweep("--merge").stderr
    assert (sweep.out / "superseded/1/results.csv").read_text() == edited
    assert len(sweep.rows()) == 2
    ecocompute("report", sweep.out, "--out", sweep.folders()[0] / "report.html").expect(0)
