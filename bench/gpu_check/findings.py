"""What the checks found, added to that of earlier steps and saved as JSON and as Markdown."""

import json
import sys
import tarfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

Json = dict[str, Any]


class Findings:
    def __init__(self, out: Path) -> None:
        self.out = out
        self.document: Json = {"format": "ecocompute-gpu-check/1", "card": {}, "packages": {}}
        self.document |= {"doctor": {}, "checks": {}, "steps": {}}
        if (saved := out / "gpu-check.json").exists():
            try:
                self.document |= json.loads(saved.read_text())
            except (ValueError, TypeError) as error:
                raise OSError(f"{saved} is damaged: {error}. Name another --out") from error
        self.checks: dict[str, list[Json]] = self.document["checks"]
        self.steps: dict[str, Json] = self.document["steps"]

    def set_card(self, card: Json, diagnosis: Json) -> None:
        if (earlier := self.document["card"].get("uuid", card["uuid"])) != card["uuid"]:
            raise OSError(
                f"{self.out} holds results of another card, {earlier}. Name another --out"
            )
        card = card | diagnosis["sensors"][0]["versions"]
        self.document |= {"card": card, "doctor": diagnosis}

    def run(self, step: str, title: str, check: Callable[..., list[Json]], *arguments: Any) -> None:
        """One check's failure does not cost the others: time on such a machine is scarce."""
        print(f"gpu-check: {title}", file=sys.stderr)
        try:
            rows = check(*arguments)
        except OSError as error:
            rows = [{"error": str(error)}]
        others = [row for row in self.checks.get(title, []) if row.get("step", step) != step]
        self.checks[title] = others + [row | {"step": step} for row in rows]
        self.save()

    def failed(self, step: str) -> bool:
        rows = [row for rows in self.checks.values() for row in rows]
        return any(row.get("error") and row.get("step") == step for row in rows)

    def save(self) -> None:
        partial = self.out / "gpu-check.json.partial"
        partial.write_text(json.dumps(self.document, indent=2) + "\n")
        partial.replace(self.out / "gpu-check.json")
        (self.out / "gpu-check.md").write_text(self.markdown())

    def archive(self, step: str, session: str | None) -> Path:
        """The tables so far, and this step's own session."""
        path = self.out / f"{step}.tar.gz"
        with tarfile.open(path, "w:gz") as archive:
            for name in ("gpu-check.json", "gpu-check.md", session):
                if name and (self.out / name).exists():
                    archive.add(self.out / name, name)
        return path

    def markdown(self) -> str:
        sections = {"Card": [self.document["card"]], "Packages": [self.document["packages"]]}
        steps = {"Steps": [{"step": name} | facts for name, facts in self.steps.items()]}
        return "\n".join(
            f"## {title}\n\n{table(rows)}"
            for title, rows in (sections | self.checks | steps).items()
            if any(rows)
        )


def table(rows: list[Json]) -> str:
    keys = list(dict.fromkeys(key for row in rows for key in row))
    lines = [keys, ["---"] * len(keys), *([cell(row.get(key)) for key in keys] for row in rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def cell(value: Any) -> str:
    if isinstance(value, list):
        return " to ".join(map(cell, value))
    if isinstance(value, float):
        return f"{value:.5g}"
    return "" if value is None else str(value).partition("\n")[0].replace("|", "\\|")
