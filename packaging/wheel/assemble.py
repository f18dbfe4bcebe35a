"""`assemble.py BUILD OUT PLATFORM`: packs a finished build, with its libraries, as a wheel in OUT.

auditwheel refuses a build that does not meet PLATFORM; "auto" takes the oldest that it meets.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import tomllib
from describe_commands import functions_for

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
WHEEL = "Wheel-Version: 1.0\nGenerator: ecocompute\nRoot-Is-Purelib: false\nTag: py3-none-{}\n"
METADATA = """Metadata-Version: 2.1
Name: {name}
Version: {version}
Summary: {description}
License: {license[text]}
Requires-Python: {requires-python}
Description-Content-Type: text/markdown

"""
NATIVE = "ecocompute/native"
OTHER_CODE = re.compile(
    "ca-cert|cli11|eigen|fmt|libboost|libstdcxx-dev|micromamba|nlohmann|rapidjson|yaml-cpp"
)


def run(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def run_module(*arguments: str | Path) -> None:
    run(sys.executable, "-m", *arguments)


def setting(build: Path, name: str) -> Path:
    cache = (build / "CMakeCache.txt").read_text()
    return Path(re.findall(rf"^{name}:\w+=(.*)$", cache, re.MULTILINE)[0])


def stage_programs(build: Path, native: Path, environment: Path) -> None:
    options = [f"-DCMAKE_INSTALL_PREFIX={native}", "-DWITHOUT_ENVIRONMENTS=ON"]
    run(setting(build, "CMAKE_COMMAND"), *options, "-P", build / "InstallLibexec.cmake")
    libexec = native / "libexec/ecocompute"
    shutil.copy(environment / "ssl/cacert.pem", libexec)
    (native / "bin").mkdir()
    programs = [Path("bin/ecocompute"), Path("libexec/ecocompute/llama-cpp-worker")]
    for program in programs:
        shutil.copy(build / program, native / program)

    # A wheel has no links, so each library takes the one name that it is loaded by.
    libraries = [path for path in (libexec / "llama.cpp").iterdir() if not path.is_symlink()]
    for path in libraries:
        name = run("patchelf", "--print-soname", path).strip() or path.name
        run("patchelf", "--set-rpath", f"$ORIGIN:{environment}/lib", path)
        path.replace(path.with_name(name))
    for link in filter(Path.is_symlink, list((libexec / "llama.cpp").iterdir())):
        link.unlink()
    run("patchelf", "--set-rpath", f"$ORIGIN/llama.cpp:{environment}/lib", native / programs[1])


def stage(build: Path, tree: Path, environment: Path) -> None:
    version = run(build / "bin/ecocompute", "--version").split()[1]
    shutil.copytree(
        HERE / "ecocompute", tree / "ecocompute", ignore=shutil.ignore_patterns("*.pyc")
    )
    commands = json.loads(run(build / "bin/ecocompute", "commands", "--json"))
    with open(tree / "ecocompute/__init__.py", "a", encoding="utf-8") as package:
        package.write(functions_for(commands))
    stage_programs(build, tree / NATIVE, environment)

    share = tree / f"ecocompute-{version}.data/data/share"
    shutil.copytree(ROOT / "docs", share / "doc/ecocompute")
    shutil.copytree(ROOT / "plans", share / "ecocompute/plans")

    facts = tree / f"ecocompute-{version}.dist-info"
    (facts / "licenses").mkdir(parents=True)
    shutil.copy(ROOT / "LICENSE", facts / "licenses")
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    (facts / "METADATA").write_bytes(
        METADATA.format_map(project).encode() + (ROOT / project["readme"]).read_bytes()
    )
    (facts / "WHEEL").write_text(WHEEL.format("linux_x86_64"))
    scripts = "".join(f"{name} = {target}\n" for name, target in project["scripts"].items())
    (facts / "entry_points.txt").write_text("[console_scripts]\n" + scripts)


def library_name(path: str) -> str:
    """Both lib/libssl.so.3 and auditwheel's libssl-0a1b2c3d.so.3 are libssl."""
    return re.sub(r"^lib/|(-[0-9a-f]{8})?\.so.*", "", path)


def add_licences(tree: Path, environment: Path) -> None:
    """Of llama.cpp, and of each conda package that gave the wheel a library or other code."""
    (licences,) = tree.glob("*.dist-info/licenses")
    shutil.copy(tree / NATIVE / "libexec/ecocompute/converter/LICENSE", licences / "llama.cpp")
    bundled = {library_name(path.name) for path in tree.glob("ecocompute.libs/*")}
    index = ""
    for record in sorted((environment / "conda-meta").glob("*.json")):
        package = json.loads(record.read_text())
        if bundled & set(map(library_name, package["files"])) or OTHER_CODE.match(package["name"]):
            index += "{name} {version}: {license}\n".format_map(package)
            # GCC's packages have no such folder.
            for texts in Path(package["link"]["source"]).glob("info/licenses"):
                shutil.copytree(texts, licences / package["name"])
    (licences / "BUNDLED").write_text(index)


def forget_build_machine(tree: Path, *folders: Path) -> None:
    """curl, OpenSSL and Kerberos read settings and plug-ins below their installation folder.

    Elsewhere anyone might own that path, so it becomes one that cannot exist, of the same length.
    """
    for path in tree.glob("ecocompute*/**/*"):
        if path.is_file() and (content := path.read_bytes()).startswith(b"\x7fELF"):
            for here in map(bytes, folders):
                content = content.replace(here, b"/dev/null".ljust(len(here), b"/")[: len(here)])
            path.write_bytes(content)


def main(build: Path, out: Path, platform: str) -> None:
    environment = setting(build, "CMAKE_PREFIX_PATH")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        stage(build, scratch / "staged", environment)
        run_module("wheel", "pack", scratch / "staged", "--dest-dir", scratch)
        options = ["--plat", platform, "--only-plat", "--zip-compression-level", "0"]
        run_module(
            "auditwheel", "repair", *options, "-w", scratch / "repaired", *scratch.glob("*.whl")
        )
        run_module("wheel", "unpack", *scratch.glob("repaired/*.whl"), "--dest", scratch / "whole")
        (tree,) = (scratch / "whole").iterdir()
        # It needs no library of ours, and installs a llama-server for the card.
        shutil.copy(setting(build, "ECOCOMPUTE_MICROMAMBA"), tree / NATIVE / "libexec/ecocompute")
        add_licences(tree, environment)
        forget_build_machine(tree, ROOT / ".env", build)
        out.mkdir(parents=True, exist_ok=True)
        run_module("wheel", "pack", tree, "--dest-dir", out)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]), sys.argv[3])
