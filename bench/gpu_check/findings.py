"""What the checks found, saved after each one as JSON and as Markdown."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

Json = dict[str, Any]


class Findings:
    def __init__(self, out: Path, setting: Json) -> None:
        self.out = out
        self.setting = setting
        self.checks: dict[str, list[Json]] = {}

    def run(self, title: str, check: Callable[..., list[Json]], *arguments: Any) -> None:
        """One check's failure does not cost the others: time on such a machine is scarce."""
        print(f"gpu-check: {title}", file=sys.stderr)
        try:
            self.checks[title] = check(*arguments)
        except OSError as error:
            self.checks[title] = [{"error": str(error)}]
        document = {"format": "ecocompute-gpu-check/1", **self.setting, "checks": self.checks}
        (self.out / "gpu-check.json").write_text(json.dumps(document, indent=2) + "\n")
        (self.out / "gpu-check.md").write_text(self.markdown())

    def failed(self) -> bool:
        return any(row.get("error") for rows in self.checks.values() for row in rows)

    def markdown(self) -> str:
        sections = {"Card": [self.setting["card"]], "Packages": [self.setting["packages"]]}
        return "\n".join(
            f"## {title}\n\n{table(rows)}" for title, rows in (sections | self.checks).items()
        )


def table(rows: list[Json]) -> str:
    lines = [list(rows[0]), ["---"] * len(rows[0]), *([*map(cell, row.values())] for row in rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def cell(value: Any) -> str:
    if isinstance(value, list):
        return " to ".join(map(cell, value))
    if isinstance(value, float):
        return f"{value:.5g}"
    return "" if value is None else str(value).partition("\n")[0].replace("|", "\\|")
