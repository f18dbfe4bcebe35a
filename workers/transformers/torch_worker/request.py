"""The fields of a request, and the way to say no to one."""

from typing import Any

Json = dict[str, Any]

UNSUPPORTED = "unsupported"


class Refusal(Exception):
    """A request that cannot be met. The text gives the cause and the remedy."""


def text_field(request: Json, name: str) -> str:
    value = request.get(name)
    if not isinstance(value, str) or not value:
        raise Refusal(f"the request needs the text '{name}'")
    return value


def count_field(request: Json, name: str, default: int | None = None) -> int:
    value = request.get(name, default)
    if not isinstance(value, int) or isinstance(value, bool) or value < 1:
        raise Refusal(f"the request needs a whole number of 1 or more as '{name}'")
    return value
