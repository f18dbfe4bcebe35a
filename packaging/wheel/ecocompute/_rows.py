"""Sessions as flat rows, which pandas, polars and csv.DictWriter take as they are."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from ._program import Error

Row = dict[str, Any]
Folder = str | os.PathLike[str]
UNREADABLE = 3


def sessions_at(folders: Iterable[Folder]) -> Iterator[Row]:
    for folder in map(Path, folders):
        files = [folder] if folder.is_file() else sorted(folder.rglob("session.json"))
        files = [file for file in files if "superseded" not in file.relative_to(folder).parts]
        if not files:
            raise Error(f"there is no session.json in or under {folder}", UNREADABLE)
        for file in files:
            try:
                session = json.loads(file.read_bytes())
                if not session["format"].startswith("ecocompute-session/"):
                    raise ValueError(f"its format is {session['format']}")
            except (OSError, ValueError, KeyError, TypeError) as fault:
                raise Error(f"cannot read {file} as a session: {fault}", UNREADABLE) from fault
            yield session


def flat(values: Mapping[str, Any], prefix: str = "") -> Row:
    row: Row = {}
    for key, value in values.items():
        if isinstance(value, dict):
            row |= flat(value, f"{prefix}{key}_")
        elif key.endswith("interval"):
            row[f"{prefix}{key}_low"], row[f"{prefix}{key}_high"] = value or (None, None)
        elif isinstance(value, list):
            row[prefix + key] = ";".join(map(str, value))
        else:
            row[prefix + key] = value
    return row


def conditions_of(session: Row, arm: str) -> Row:
    plan, devices = session["plan"], session["sensor"]["devices"]
    (facts,) = (facts for facts in session["arms"] if facts["arm"] == arm)
    stack = facts.get("stack") or session["stack"] or {"engine": plan["engine"]}
    return {
        "session_id": session["id"],
        "gpu_model": " + ".join(dict.fromkeys(device["name"] for device in devices)) or None,
        "num_gpus": len(devices),
        "engine": stack["engine"],
        "engine_version": stack.get("engine_version"),
        "model": plan["model"],
        "params_b": facts["params_b"],
        "synthetic": session["synthetic"],
        "batch_size": plan["batch_size"],
        "prompt_tokens": plan["prompt_tokens"],
        "window": session["window"],
    }


def rows_of(folders: Iterable[Folder], entries: Callable[[Row], Iterable[Row]]) -> list[Row]:
    rows = [
        conditions_of(session, entry["arm"]) | flat(entry)
        for session in sessions_at(folders)
        for entry in entries(session)
    ]
    blank = {key: None for row in rows for key in row}
    return [blank | row for row in rows]


def runs_in(session: Row) -> Iterator[Row]:
    for run in session["runs"]:
        tokens, joules, seconds = (run.get(key) for key in ("tokens", "joules", "seconds"))
        yield run | {
            "joules_per_token": joules / tokens if joules and tokens else None,
            "tokens_per_s": tokens / seconds if tokens and seconds else None,
            "watts": joules / seconds if joules and seconds else None,
        }


def results_in(session: Row) -> Iterator[Row]:
    if not session.get("loads"):
        yield from session["results"]
    for load in session.get("loads") or []:
        level = {"rate": load["rate"], "concurrency": load["concurrency"]}
        yield from (level | result for result in load["results"])


def runs(*folders: Folder) -> list[Row]:
    """A row for each run of the sessions in or under the folders, failed ones too."""
    return rows_of(folders, runs_in)


def results(*folders: Folder) -> list[Row]:
    """A row for each arm, and under load for each level, with its change and its interval."""
    return rows_of(folders, results_in)
