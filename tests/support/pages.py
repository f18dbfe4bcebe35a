"""Sessions of every kind for the page to show, and a page's text without a browser."""

import json
import shutil
from html.parser import HTMLParser

from support.program import read_json
from support.sharing import measure_once

HOSTILE = '</title></script><img src=x onerror="window.ran=1">\'{}&amp;\u202e'
HOSTILE_AS_SHOWN = HOSTILE.replace("\u202e", "\ufffd")


def partial_session(tmp_path_factory):
    """Of two repeats, NF4 has both, INT8 one and Q4_0 none."""

    def scenario(measure, worker, _gpu):
        worker.arm("INT8", watts=150, tokens_per_s=60, perplexity=10.1)
        worker.fault("crash", precision="INT8", arm_run=2)
        worker.fault("crash", precision="Q4_0")
        return measure(precision="NF4,INT8,Q4_0", repeats=2, expect=4)

    return measure_once(tmp_path_factory, "partial", scenario)


def edited_copy(source, target, edit):
    shutil.copytree(source, target)
    session = read_json(target / "session.json")
    edit(session)
    (target / "session.json").write_text(json.dumps(session))
    return target


def make_hostile(session):
    """Puts markup into every name that the page shows."""
    renamed = json.loads(json.dumps(session).replace('"NF4"', json.dumps("NF4" + HOSTILE)))
    session.update(renamed, id=HOSTILE, host=HOSTILE, warnings=[HOSTILE])
    session["plan"]["model"] = HOSTILE + "W" * 200
    session["sensor"]["devices"][0]["name"] = HOSTILE
    session["stack"]["packages"][HOSTILE] = HOSTILE
    session["results"][1]["precision"] = "NF4"


def many_sessions(source, folder, count):
    """Bare session files like `source`'s, over 20 sizes and 4 batches. Every fourth saves."""
    session = read_json(source / "session.json")
    for i in range(count):
        size = 0.5 + i // 4 % 20
        delta = (-30 if i % 4 == 0 else 10) + i * 37 % 2000 / 100
        session["id"] = f"cell-{i}"
        session["plan"] |= {"model": f"acme/m-{size}b", "params_b": size, "batch_size": 1 << i % 4}
        session["results"][1] |= {
            "delta_percent": delta,
            "confidence_interval": [delta - 2, delta + 2],
            "recommendation": "quantize" if delta < 0 else "do_not_quantize",
            "eco_gate": "allow_quant" if delta < 0 else "lock_fp16",
            "time_ratio": 1 + i * 13 % 100 / 200,
            "perplexity_delta_percent": i * 7 % 90 / 10,
        }
        (folder / f"cell-{i}").mkdir(parents=True)
        (folder / f"cell-{i}" / "session.json").write_text(json.dumps(session))
    return folder


class Page(HTMLParser):
    """`text` by the id of each section, and the classes of all `shapes` in it."""

    def __init__(self, source):
        super().__init__()
        self.text = {}
        self.shapes = {}
        self._section = None
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        if tag in ("header", "section"):
            self._section = attributes["id"]
            self.text[self._section] = ""
            self.shapes[self._section] = []
        elif self._section and tag in ("path", "polyline", "rect"):
            self.shapes[self._section].append(attributes["class"])

    def handle_endtag(self, tag):
        if tag in ("header", "section"):
            self._section = None

    def handle_data(self, data):
        if self._section:
            self.text[self._section] += data.replace("\xa0", " ") + " "


def read_page(path):
    return Page(path.read_text(encoding="utf-8"))
