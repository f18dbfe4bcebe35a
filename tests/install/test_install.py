"""`cmake --install` of the existing build. packaging/prove-install.sh starts from nothing."""

import hashlib
import json
import os
import re
import shutil
import subprocess

import pytest

from support.llama_cpp import WORKER
from support.measuring import SHORT_PLAN, as_flags
from support.paths import BUILD, ROOT

TOOLS = ("CMAKE_C_COMPILER", "CMAKE_CXX_COMPILER", "CMAKE_MAKE_PROGRAM")
QUESTION = "advise --gpu 4090 --params-b 7 --precision NF4"
RELEASE = "e5f4972ce9655f974439f60683f21b650fc91ccb"
# Of the names of its 224 headers, so that the list is held where there is no history too.
RELEASED_HEADERS_SHA256 = "a56a4fd4bf0a35d2ec32ec780459e69669343ff444c0dce0ff2f49c5030cf634"


def setting(name):
    cache = (BUILD / "CMakeCache.txt").read_text()
    return re.search(rf"^{name}:\w+=(.*)$", cache, re.MULTILINE)[1]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def prefix(tmp_path):
    prefix = tmp_path / "prefix"
    run(setting("CMAKE_COMMAND"), "--install", BUILD, "--prefix", prefix)
    yield prefix
    shutil.rmtree(prefix)


def paths_needed_by(prefix):
    """Where its links lead, and the libraries that its programs load."""
    libexec = prefix / "libexec/ecocompute"
    paths = [entry.resolve() for entry in libexec.iterdir() if entry.is_symlink()]
    for program in [prefix / "bin/ecocompute", *libexec.glob("*-worker")]:
        if program.is_file():
            paths += re.findall(r"(/\S+) \(0x", run("ldd", program))
    return [os.path.realpath(path) for path in paths]


def build(source, folder, prefix, *settings):
    cmake = setting("CMAKE_COMMAND")
    definitions = [f"-D{name}={setting(name)}" for name in TOOLS + settings]
    run(cmake, "-GNinja", "-S", source, "-B", folder, f"-DCMAKE_PREFIX_PATH={prefix}", *definitions)
    run(cmake, "--build", folder)


def ask(program, line, ecocompute, *flags):
    command = [program, *line.split(), *flags, "--json"]
    return json.loads(run(*command, env=ecocompute.env, cwd=ecocompute.folder))


def check_example(example, prefix, ecocompute):
    advice = ask(prefix / "bin/ecocompute", QUESTION, ecocompute)
    printed = run(example, env=ecocompute.env)
    assert float(printed.split("%")[0]) == pytest.approx(advice["delta_percent"], abs=0.06)
    assert advice["basis"] in printed


def check_it_works_without_the_checkout(prefix, ecocompute):
    needed = paths_needed_by(prefix)
    assert any("libfmt" in path for path in needed)
    assert [path for path in needed if path.startswith((f"{ROOT}/", f"{BUILD}/"))] == []
    for file in (prefix / "lib/cmake/ecocompute").iterdir():
        assert f"{ROOT}/" not in file.read_text()
    built = set(os.listdir(BUILD / "libexec/ecocompute"))
    assert built <= set(os.listdir(prefix / "libexec/ecocompute"))
    for script in (
        "bash-completion/completions/ecocompute",
        "zsh/site-functions/_ecocompute",
        "fish/vendor_completions.d/ecocompute.fish",
    ):
        assert "max-perplexity-increase" in (prefix / "share" / script).read_text()

    if WORKER.exists():
        line = "measure --model synthetic:tiny --tokens 4 --iterations 1 --repeats 1 --threads 1"
        session = ask(prefix / "bin/ecocompute", line, ecocompute)
        assert [(run["status"], run["tokens"]) for run in session["runs"]] == [("ok", 4)] * 2

    folder = ecocompute.folder / "example"
    build(prefix / "share/ecocompute/examples/library", folder, prefix)
    check_example(folder / "ask", prefix, ecocompute)


def headers_in(prefix):
    include = prefix / "include/ecocompute"
    return sorted(str(path.relative_to(include)) for path in include.rglob("*.hpp"))


def check_released_headers_are_installed(prefix):
    listed = re.findall(r"(?m)^ +(\S+\.hpp)$", (ROOT / "cmake/ReleasedHeaders.cmake").read_text())
    assert hashlib.sha256(" ".join(sorted(listed)).encode()).hexdigest() == RELEASED_HEADERS_SHA256
    assert {*listed, "core/version.hpp"} <= set(headers_in(prefix))


def has_history():
    command = ["git", "-C", ROOT, "cat-file", "-e", RELEASE]
    return shutil.which("git") and subprocess.run(command, capture_output=True).returncode == 0


def build_users_project(prefix, project):
    """It cannot see the checkout, so it fails if an installed header includes one that is not."""
    project.mkdir()
    shutil.copy(ROOT / "tests/released/CMakeLists.txt", project)
    (project / "headers.cpp").write_text("".join(f'#include "{h}"\n' for h in headers_in(prefix)))
    if has_history():
        archive = project / "release.tar"
        run("git", "-C", ROOT, "archive", "-o", archive, RELEASE, "src/cli", "examples/library")
        run("tar", "-xf", archive, "-C", project)
    build(project, project / "build", prefix, "CLI11_DIR", "NVML_INCLUDE_DIR")


def check_released_programs(built, prefix, ecocompute, worker):
    if not has_history():
        pytest.skip(f"git cannot find the release, {RELEASE[:7]}, in this checkout's history")
    check_example(built / "examples/library/ask", prefix, ecocompute)

    then, today = built / "cli", prefix / "bin/ecocompute"
    advised = [ask(program, QUESTION, ecocompute)["delta_percent"] for program in (then, today)]
    assert advised[0] == pytest.approx(advised[1], abs=0.06)

    ecocompute.install_gpu()
    plan = as_flags(SHORT_PLAN | {"worker_cmd": worker.command})
    session = ask(then, "measure --out measured", ecocompute, *plan)
    (nf4,) = [result for result in session["results"] if result["arm"] == "NF4"]
    assert nf4["power_ratio"] == pytest.approx(0.5, abs=0.05)
    for program in (then, today):
        rows = ask(program, "list --mine --model tiny-1b --precision NF4", ecocompute)
        assert [row["delta_percent"] for row in rows] == [pytest.approx(nf4["delta_percent"], 1e-3)]
    assert ask(then, "report measured --out page.html", ecocompute)["bytes"] > 0


# One test, so that parallel workers do not each install.
def test_an_installed_copy(prefix, ecocompute, worker, tmp_path, subtests):
    with subtests.test("works without the checkout"):
        check_it_works_without_the_checkout(prefix, ecocompute)
    with subtests.test("has every released header"):
        check_released_headers_are_installed(prefix)
    build_users_project(prefix, tmp_path / "project")
    with subtests.test("runs the release's command line and example"):
        check_released_programs(tmp_path / "project/build", prefix, ecocompute, worker)
