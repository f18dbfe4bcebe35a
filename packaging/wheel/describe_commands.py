"""Writes a typed function for each command, from what `ecocompute commands --json` prints."""

import keyword
from typing import Any

HEADING = """
from typing import Any as _Any

from ._program import Value as _Value
from ._program import call as _call
"""


def python_name(name: str) -> str:
    plain = name.replace("-", "_")
    return plain + "_" if keyword.iskeyword(plain) else plain


def function_for(command: dict[str, Any]) -> str:
    flags = [flag for flag in command["flags"] if flag["name"] != "json"]
    parameters = ["*operands: _Value"] if command["operands"] else ["*"] if flags else []
    lines = [command["summary"] + ".", ""]
    lines += [f"operands: {command['operands']}"] if command["operands"] else []
    for flag in flags:
        name = python_name(flag["name"])
        parameters.append(name + (": _Value | None = None" if flag["value"] else ": bool = False"))
        choices = f" ({', '.join(flag['choices'])})" if flag["choices"] else ""
        lines.append(f"{name}: {flag['help']}{choices}")
    keywords = ", ".join(f"{flag['name']!r}: {python_name(flag['name'])}" for flag in flags)
    repeatable = [flag["name"] for flag in flags if flag["repeatable"]]
    operands = "operands" if command["operands"] else "()"
    has_json = len(flags) < len(command["flags"])
    docstring = "\n".join(lines)
    call = f"_call({command['name']!r}, {operands}, {{{keywords}}}, {repeatable}, {has_json})"
    return (
        f"\n\ndef {python_name(command['name'])}({', '.join(parameters)}) -> _Any:\n"
        f"    {docstring!r}\n"
        f"    return {call}\n"
    )


def functions_for(commands: list[dict[str, Any]]) -> str:
    return HEADING + "".join(map(function_for, commands))
