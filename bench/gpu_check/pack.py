"""A folder with all that the check needs where there is only Python, torch and transformers."""

import lzma
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
WHEELS = HERE / "wheels"
LLAMA_SERVER = HERE / "llama-server.tar.xz"
TARGET = "--python-version 3.12 --platform manylinux_2_28_x86_64 --platform manylinux_2_24_x86_64"
# Nine tenths of bitsandbytes are for other CUDA releases and other makers' cards, and an offline
# machine has no use for our installer.
UNNEEDED = re.compile(
    rb"bitsandbytes/libbitsandbytes_(?!cuda130\.|cpu\.)|ecocompute/native/libexec/.*/micromamba"
)


def run(*command: str | Path) -> str:
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    if done.returncode != 0:
        raise OSError(f"{command[0]} exited with {done.returncode}; see its output above")
    return done.stdout.strip()


def copy_needed_parts(source: Path, target: Path) -> None:
    with zipfile.ZipFile(source) as whole, zipfile.ZipFile(target, "w") as cut:
        for entry in whole.infolist():
            if UNNEEDED.match(entry.filename.encode()):
                continue
            content = whole.read(entry)
            if entry.filename.endswith(".dist-info/RECORD"):
                lines = content.splitlines(keepends=True)
                content = b"".join(line for line in lines if not UNNEEDED.match(line))
            cut.writestr(entry, content)


def make_pack(folder: Path, wheel: Path | None) -> None:
    if WHEELS.exists():
        raise OSError("this is a pack already; --pack needs a checkout")
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise OSError(f"{folder} is not an empty folder. Delete it or name another")
    if wheel and not (wheel.match("ecocompute-*.whl") and zipfile.is_zipfile(wheel)):
        raise OSError(
            f"{wheel} is missing, or not ecocompute's wheel. Leave out --wheel to build one"
        )
    wheel = wheel or Path(run(ROOT / "run", "wheel"))
    run(ROOT / "scripts/build-environment.sh")
    with tempfile.TemporaryDirectory() as downloads:
        # The releases that the worker is tested with.
        wanted = ["--requirement", str(ROOT / "environments/transformers-test.txt")]
        options = ["--no-deps", "--only-binary=:all:", *TARGET.split(), "--dest", downloads]
        run(ROOT / ".env/build/bin/python", "-m", "pip", "download", *options, *wanted)
        wheels = folder / HERE.name / WHEELS.name
        shutil.copytree(HERE, wheels.parent, ignore=shutil.ignore_patterns("__pycache__"))
        wheels.mkdir()
        for download in Path(downloads).iterdir():
            copy_needed_parts(download, wheels / download.name)
    copy_needed_parts(wheel, wheels / wheel.name)
    run(ROOT / "packaging/vulkan-server.sh", wheels.parent / LLAMA_SERVER.name)
    shutil.copy(ROOT / "bench/gpu-check", folder)
    shutil.copy(ROOT / "docs/gpu-check.md", folder / "README.md")
    size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    print(f"gpu-check: packed {size / 1e6:.1f} MB into {folder}", file=sys.stderr)


def unpack_wheels(folder: Path, present: set[str]) -> Path:
    """Returns the binary, and puts the packages on PYTHONPATH. The machine may have no pip."""
    for path in WHEELS.iterdir():
        # The machine's own bitsandbytes fits its CUDA, which ours may not.
        if path.name.partition("-")[0] in present - {"ecocompute"}:
            continue
        try:
            with zipfile.ZipFile(path) as wheel:
                for entry in wheel.infolist():
                    os.chmod(wheel.extract(entry, folder), 0o700)
        except zipfile.BadZipFile as error:
            raise OSError(f"{path} is damaged: {error}. Copy the pack again") from error
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(folder), os.getenv("PYTHONPATH")]))
    return folder / "ecocompute/native/bin/ecocompute"


def unpack_llama_server(folder: Path) -> Path:
    try:
        with tarfile.open(LLAMA_SERVER) as archive:
            # Early releases of Python 3.10 and 3.11 have no filters.
            archive.extraction_filter = getattr(tarfile, "data_filter", None)
            archive.extractall(folder)
    except (tarfile.TarError, lzma.LZMAError, EOFError) as error:
        raise OSError(f"{LLAMA_SERVER} is damaged: {error}. Copy the pack again") from error
    return folder / "bin/llama-server"
