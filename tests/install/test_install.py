"""`cmake --install` of the existing build. packaging/prove-install.sh starts from nothing."""

import json
import os
import re
import shutil
import subprocess

import pytest

from support.building import build_setting, searches_working_folder
from support.evidence import SAVING, everything_mine, import_rows
from support.llama_cpp import WORKER
from support.paths import BINARY, BUILD, ROOT, nvml_folder

TOOLS = ("CMAKE_C_COMPILER", "CMAKE_CXX_COMPILER", "CMAKE_MAKE_PROGRAM")
QUESTION = "advise --gpu 4090 --params-b 7 --precision NF4"


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def prefix(tmp_path):
    prefix = tmp_path / "prefix"
    run(build_setting("CMAKE_COMMAND"), "--install", BUILD, "--prefix", prefix)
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


def build(source, folder, prefix):
    cmake = build_setting("CMAKE_COMMAND")
    definitions = [f"-D{name}={build_setting(name)}" for name in TOOLS]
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


def test_an_installed_copy_works_without_the_checkout(prefix, ecocompute):
    needed = paths_needed_by(prefix)
    assert any("libfmt" in path for path in needed)
    assert [path for path in needed if path.startswith((f"{ROOT}/", f"{BUILD}/"))] == []
    ours = [
        *prefix.glob("bin/*"),
        *prefix.glob("libexec/*/llama-cpp-worker"),
        *prefix.glob("*/*/llama.cpp/*"),
    ]
    assert [path for path in ours if searches_working_folder(path)] == []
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


def test_the_program_on_the_librarys_page_works(prefix, ecocompute):
    page = (ROOT / "docs/library.md").read_text()
    blocks = dict(re.findall(r"(?ms)^```(\w+)\n(.*?)^```", page))
    source = ecocompute.folder / "first"
    source.mkdir()
    (source / "main.cpp").write_text(blocks["cpp"])
    (source / "CMakeLists.txt").write_text(blocks["cmake"])
    build(source, source / "build", prefix)

    import_rows(ecocompute, SAVING)
    check_example(source / "build/first", prefix, ecocompute)
    printed = run(source / "build/first", env=ecocompute.env)
    assert printed.endswith(f"\n{len(everything_mine(ecocompute))} results of your own\n")


def test_nothing_that_is_built_loads_libraries_from_the_working_folder(ecocompute):
    shutil.copy(nvml_folder() / "libnvidia-ml.so.1", ecocompute.folder)
    traced = ecocompute("doctor", "--json", env={"LD_DEBUG": "libs"}).expect(0).stderr
    tried = re.findall(r"trying file=(.*)", traced)
    assert any("libnvidia-ml" in path for path in tried)
    assert [path for path in tried if not path.startswith("/")] == []
    libraries = (
        re.findall(r"(/\S+lib(?:llama|ggml)\S+)", run("ldd", WORKER)) if WORKER.exists() else []
    )
    built = [BINARY, *BUILD.glob("libexec/*/llama-cpp-worker"), *libraries]
    assert [path for path in built if searches_working_folder(path)] == []
