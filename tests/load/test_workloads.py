"""Arrivals and lengths, as the server meets them."""

import json

import pytest

from support.paths import ROOT
from support.traffic import Servers

OTHERS = ROOT.parent / "shared" / "other-tools"
ROWS = [(0.0, 40, 17), (0.4, 300, 25), (0.45, 20, 18), (1.0, 64, 30), (1.25, 33, 19)]
FILES = {
    "Azure": "TIMESTAMP,ContextTokens,GeneratedTokens\n"
    + "".join(f"2024-05-10 00:00:{t:09.6f}+00:00,{i},{o}\n" for t, i, o in ROWS),
    "BurstGPT": "Timestamp,Session ID,Model,Request tokens,Response tokens,Total tokens,Log Type\n"
    + "".join(
        f"{t + 5},,GPT-4,{i},{o},{i + o},API log\n5.5,,ChatGPT,9,0,9,API log\n" for t, i, o in ROWS
    ),
    "Mooncake": "".join(
        json.dumps({"timestamp": 1e3 * t, "input_length": i, "output_length": o, "hash_ids": [0]})
        + "\n"
        for t, i, o in ROWS
    ),
}


def replayed(measured, arm="FP16"):
    rows = measured.requests(measured.session["loads"][0]["rate"], arm)
    start = float(rows[0]["scheduled_s"])
    return [
        (
            round(float(r["scheduled_s"]) - start, 3),
            int(r["asked_prompt_tokens"]),
            int(r["asked_tokens"]),
        )
        for r in rows
    ]


def write(ecocompute, text, encoding="utf-8"):
    path = ecocompute.folder / "trace"
    path.write_text(text, encoding=encoding)
    return path


@pytest.mark.parametrize("kind", FILES)
def test_a_trace_gives_lengths_and_times(ecocompute, kind):
    servers = Servers(ecocompute, FP16={})
    text = FILES[kind].replace("\n", "\r\n")
    if kind == "BurstGPT":
        text = text.replace(",", ";").replace(".", ",")
    measured = servers.measure(workload=write(ecocompute, text, "utf-16"), tokens=None, duration=60)
    assert measured.session["workload"]["format"] == kind
    assert replayed(measured) == ROWS
    came = [e for e in servers.log("FP16", "request") if e["tokens"] > 16]
    assert [e["tokens"] for e in came] == [tokens for _, _, tokens in ROWS]
    assert [e["prompt_tokens"] for e in came] == [i for _, i, _ in ROWS]
    assert "only 1.0 s are measured, and not 60" in measured.warnings
    assert ("5 of the first 10 rows" in measured.warnings) == (kind == "BurstGPT")


def test_every_arm_gets_the_same_requests_and_every_repeat_other_times(ecocompute):
    servers = Servers(ecocompute, FP16={}, AWQ={"step_s": 0.002})
    path = write(ecocompute, FILES["Azure"])
    measured = servers.measure(
        workload=path, rate=10, arrivals="gamma:0.5", duration=0.5, repeats=2
    )

    def schedule(arm, repeat):
        rows = measured.requests(10, arm, repeat)
        return [float(row["scheduled_s"]) - float(rows[0]["scheduled_s"]) for row in rows]

    assert [row[1:] for row in replayed(measured, "AWQ")] == 3 * [row[1:] for row in ROWS]
    assert (
        measured.at(10, "AWQ")["mean_output_tokens"]
        == measured.at(10, "FP16")["mean_output_tokens"]
    )
    assert schedule("AWQ", 1) == pytest.approx(schedule("FP16", 1), abs=1e-5)
    assert schedule("AWQ", 2) == pytest.approx(schedule("FP16", 2), abs=1e-5)
    assert schedule("AWQ", 1) != pytest.approx(schedule("AWQ", 2), abs=1e-3)


@pytest.mark.parametrize(
    ("script", "flags"), [({"context": 256}, {}), ({}, {"context_length": 256})]
)
def test_a_request_that_cannot_fit_is_counted_and_named(ecocompute, script, flags):
    servers = Servers(ecocompute, FP16=script)
    measured = servers.measure(workload=write(ecocompute, FILES["Azure"]), **flags)
    (load,) = measured.session["loads"]
    assert (load["results"][0]["too_long"], load["results"][0]["attainment"]) == (1, 0.75)
    (row,) = [row for row in measured.requests(load["rate"], "FP16") if row["status"] == "too_long"]
    assert (row["workload_line"], row["error"]) == ("3", "325 tokens do not fit a context of 256")
    assert "1 of the 4 requests to FP16 cannot fit the context" in measured.warnings


def test_sharegpt_gives_its_text_and_only_its_beginning_is_read(ecocompute):
    def talk(*turns):
        roles = ("human", "gpt")
        return {
            "conversations": [{"from": roles[i], "value": turn} for i, turn in enumerate(turns)]
        }

    prompt = 'Pourquoi le ciel est-il "bleu" ? 天空'
    talks = [talk("Hi"), talk(prompt, 80 * "a"), *20_000 * [talk(40 * "é", 72 * "b")]]
    path = write(ecocompute, json.dumps(talks, ensure_ascii=False)[:-100])
    servers = Servers(ecocompute, FP16={})
    assert "does not say when they arrive" in servers.measure(workload=path, expect=64).stderr
    measured = servers.measure(workload=path, rate=2, arrivals="constant")
    came = [e for e in servers.log("FP16", "request") if e["tokens"] > 16]
    assert [e["tokens"] for e in came[:2]] == [20, 18]
    assert came[0]["prompt"].endswith("\n" + prompt)
    assert came[1]["prompt"] != came[2]["prompt"]
    assert "1 of the first" in measured.warnings


def turns(*pairs, keys=("role", "content")):
    return [dict(zip(keys, pair, strict=True)) for pair in pairs]


def test_a_chat_gives_the_users_turn_and_its_reply(ecocompute):
    system, asked = ("system", "Be brief and be kind."), "Tell me all about rivers."
    sharegpt = [
        [system, ("human", asked), ("gpt", 100 * "a")],
        [("gpt", "What can I do for you?"), ("Human", asked), ("bard", 104 * "a")],
    ]
    parts = [{"type": "text", "text": asked}]
    records = [{"conversations": turns(*chat, keys=("from", "value"))} for chat in sharegpt] + [
        {
            "messages": turns(
                system,
                ("user", parts),
                ("assistant", None),
                ("tool", "7"),
                ("assistant", 108 * "a"),
            )
        },
        {"body": {"messages": turns(system, ("user", asked)), "max_completion_tokens": 28}},
        {"messages": turns(("user", asked))},
    ]
    path = write(ecocompute, "\n".join(["```json", *map(json.dumps, reversed(records)), "```"]))
    servers = Servers(ecocompute, FP16={})
    measured = servers.measure(workload=path, rate=5, arrivals="constant", duration=1, tokens=29)
    came = [e for e in servers.log("FP16", "request") if e["tokens"] > 16][:5]
    assert [e["tokens"] for e in came] == [29, 28, 27, 26, 25]
    assert all(e["prompt"].endswith("\n" + asked) for e in came)
    assert [system[1] in e["prompt"] for e in came] == [False, True, False, False, False]
    assert measured.session["workload"]["format"] == "messages"
    assert "gives the lengths" not in measured.warnings


@pytest.mark.parametrize("kind", ["BurstGPT", "Mooncake"])
def test_two_logs_that_were_joined_are_sorted(ecocompute, kind):
    def log(start, count):
        times = [start + number / 4 for number in range(count)]
        if kind == "Mooncake":
            lengths = {"input_length": 20, "output_length": 17}
            return "".join(json.dumps({"timestamp": 1e3 * t} | lengths) + "\n" for t in times)
        rows = "".join(f"{t},{60 * 'x'},20,17\n" for t in times)
        return "\ufeffTimestamp,Model,Request tokens,Response tokens\n" + rows

    # The first is longer than the part of a file that is read at first.
    path = write(ecocompute, log(0, 6000) + log(0.125, 20))
    measured = Servers(ecocompute, FP16={}).measure(workload=path, tokens=None, duration=1)
    assert [row[0] for row in replayed(measured)][:12] == [number / 8 for number in range(12)]
    assert measured.session["loads"][0]["rate"] == 8


@pytest.mark.parametrize(
    ("text", "code", "words"),
    [
        ("", 3, "is empty"),
        ("a,b\n1,2\n", 2, "header of a known kind"),
        ("TIMESTAMP,ContextTokens\n", 2, "lacks GeneratedTokens"),
        ("TIMESTAMP,ContextTokens,GeneratedTokens\n", 2, "holds no request"),
        (FILES["Azure"].replace(",300,", ",-3,"), 2, "line 3: ContextTokens is -3"),
        (FILES["Azure"] + "15:46.7,1,1\n", 2, "line 7: '15:46.7' is not a time"),
        (FILES["Mooncake"] + '{"timestamp": 1', 2, "line 6: it is not a JSON object"),
        (
            '[{"timestamp": 0, "input_length": 1, "output_length": 1}, {',
            2,
            "item 2: it is not JSON",
        ),
        (3 * FILES["Mooncake"].splitlines(True)[0], 2, "span only 0 s"),
    ],
    ids=range(9),
)
def test_a_bad_file_is_refused_before_anything_runs(ecocompute, text, code, words):
    servers = Servers(ecocompute, FP16={})
    assert words in servers.measure(workload=write(ecocompute, text), expect=code).stderr
    assert not servers.out.exists()


@pytest.mark.skipif(not OTHERS.exists(), reason="the published traces are not here")
@pytest.mark.parametrize(
    ("name", "count", "tokens_in", "tokens_out"),
    [
        ("trace-azure-2023-conv.csv", 200, 180_695, 47_050),
        ("trace-mooncake-conversation.jsonl", 150, 2_139_452, 54_751),
    ],
)
def test_published_traces(ecocompute, name, count, tokens_in, tokens_out):
    servers = Servers(ecocompute, FP16={"length_share": 0.01})
    # Its replies are cut short, which is quick and fails the run.
    measured = servers.measure(workload=OTHERS / name, rate=count / 2, duration=1, expect=4)
    _, prompts, outputs = zip(*replayed(measured), strict=True)
    assert (len(prompts), sum(prompts), sum(outputs)) == (count, tokens_in, tokens_out)
