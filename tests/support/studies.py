"""Folders of sessions as a study leaves them, made by editing one real session's file."""

import copy
import json

from support.paths import ROOT
from support.program import read_json

PLAIN_SESSION = ROOT / "tests/released/written/whole"


def plain_session():
    return read_json(PLAIN_SESSION / "session.json")


def varied(session, delta=None, card=None, **plan):
    """A copy with other keys in its plan, on another card, or with another change in energy."""
    session = copy.deepcopy(session)
    session["plan"] |= plan
    if card:
        session["sensor"]["devices"][0]["name"] = card
    if delta is not None:
        baseline, *arms = session["results"]
        for result in arms:
            result["delta_percent"] = delta
            result["confidence_interval"] = [delta - 2, delta + 2]
            result["joules_per_token"] = baseline["joules_per_token"] * (1 + delta / 100)
    return session


def every_result(session):
    return [result for level in session.get("loads") or [session] for result in level["results"]]


def with_host(session, watts):
    session = varied(session, host_watts=watts)
    for result in every_result(session):
        result["wall"] = {"joules_per_token": 1.5, "delta_percent": 0, "confidence_interval": None}
        if result["arm"] != session["plan"]["arms"][0]["label"]:
            result["wall"] |= {"delta_percent": -12.3, "confidence_interval": [-14.5, -10.1]}
    return session


def with_divergence(session):
    session = varied(session)
    for result in every_result(session):
        if result["arm"] == session["plan"]["arms"][0]["label"]:
            continue
        result["quality"] = {
            "method": "exact",
            "tokens": 765,
            "kl_divergence": 0.0312,
            "kl_interval": [0.028, 0.035],
            "same_top_percent": 92.0,
            "same_top_interval": [90.1, 93.6],
        }
        result |= {"perplexity_delta_percent": 5.0, "perplexity_delta_interval": [3.9, 6.2]}
    return session


def write_study(folder, sessions, names=None):
    """Gives each session an id and a folder of its own."""
    for number, session in enumerate(sessions):
        target = folder / (names[number] if names else f"a-long-name-of-a-cell-{number:04}")
        target.mkdir(parents=True)
        (target / "session.json").write_text(json.dumps(session | {"id": f"study-{number}"}))
    return folder
