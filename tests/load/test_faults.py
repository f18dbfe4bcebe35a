"""Servers and hosts that misbehave under load, and plans that cannot be."""

import signal
import subprocess
import time

import pytest

from support.sweeping import Sweep
from support.traffic import LOAD_PLAN, Servers
from support.waiting import wait_until


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("status", "HTTP 500: =out of <b>memory</b>, [key]"),
        ("error", "the engine died"),
        ("error_event", "upstream reset"),
        ("abort", "the reason 'abort'"),
        ("cut", "broke off its stream"),
        ("overcount", "claims 1000 tokens where 20"),
        ("drop", "the server closed the connection"),
        ("no_usage", "it sent no usage"),
    ],
)
def test_failed_requests_are_named_and_miss_the_limits(ecocompute, fault, cause):
    key = "sk-0123456789"
    servers = Servers(ecocompute, FP16={"fault_every": 3, "fault": fault})
    measured = servers.measure(rate=20, max_ttft_ms=60_000, env={"OPENAI_API_KEY": key})
    failed = [
        row for row in measured.requests(20, "FP16", phase="window") if row["status"] == "failed"
    ]
    result = measured.at(20, "FP16")
    assert result["failed"] == len(failed) >= 9
    assert result["attainment"] == pytest.approx(1 - len(failed) / 30)
    assert result["meets_limits"] is False
    assert result["tokens_per_s"] < 1.5 * 20 * 20
    assert measured.session["capacity"][0]["rate"] is None
    assert cause in measured.session["capacity"][0]["doubt"]
    assert all(cause in row["error"] for row in failed)
    assert cause in measured.warnings
    assert cause in result["withheld"]
    assert "<b>memory" not in (measured.out / "report.html").read_text()
    assert (
        ecocompute("optimize", measured.out, "--demand", 5, "--json").expect(1).json["recommended"]
        is None
    )


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ({"cached_share": 0.5}, "took 50% of the prompts from its cache"),
        ({"fault_every": 12, "fault": "cut"}, "requests to AWQ failed"),
    ],
)
def test_an_arm_that_does_less_work_gets_no_verdict(ecocompute, gpu, script, reason):
    measured = Servers(ecocompute, FP16={}, AWQ={"watts": 100} | script).measure(rate=20)
    result = measured.at(20, "AWQ")
    assert result["delta_percent"] < -20
    assert reason in result["withheld"]
    assert reason in measured.stdout
    assert result["meets_limits"] is None


def test_a_capacity_carries_its_doubt(ecocompute):
    measured = Servers(ecocompute, FP16={}, AWQ={"cached_share": 0.5}).measure(rate=20)
    sound, doubted = measured.session["capacity"]
    assert sound == {"arm": "FP16", "rate": 20, "concurrency": None}
    assert "from its cache" in doubted["doubt"]


def test_a_client_that_falls_behind_says_so_and_counts_the_wait(ecocompute):
    servers = Servers(ecocompute, FP16={})
    running = servers.start(rate=20, arrivals="constant", duration=4)
    wait_until(lambda: len(servers.log("FP16", "request")) > 26, "the window is open")
    running.process.send_signal(signal.SIGSTOP)
    time.sleep(0.6)
    running.process.send_signal(signal.SIGCONT)
    measured = servers.finish(running).expect(0)
    assert measured.at(20, "FP16")["requests"] == 80
    assert measured.at(20, "FP16")["ttft_ms"]["p99"] > 500
    assert "the client fell behind its schedule" in measured.at(20, "FP16")["withheld"]


def test_requests_that_outlast_the_ramp_leave_the_level_in_doubt(ecocompute):
    servers = Servers(ecocompute, FP16={"step_s": 0.1})
    result = servers.measure(rate=10, arrivals="constant", tokens=22).at(10, "FP16")
    assert result["saturated"] or "of the tokens that were requested" in result["withheld"]


def test_a_request_longer_than_the_window_is_named(ecocompute):
    measured = Servers(ecocompute, FP16={"step_s": 0.05}).measure(rate=4, tokens=200, duration=3)
    assert measured.at(4, "FP16")["attainment"] == 0
    assert "longer than each load was measured for" in measured.stdout


@pytest.mark.parametrize("load", [{"rate": 21}, {"rate": 20, "arrivals": "gamma:1", "seed": 1}])
def test_a_server_just_short_of_its_arrivals_has_no_sure_capacity(ecocompute, load):
    servers = Servers(ecocompute, FP16={"slots": 4})
    measured = servers.measure(**load, duration=5, repeats=2, max_ttft_ms=5000)
    (capacity,) = measured.session["capacity"]
    assert capacity["rate"] is None or capacity["doubt"]


def test_an_arm_that_is_still_filling_gets_no_verdict(ecocompute, gpu):
    # Both are always busy at one power, so neither costs more.
    servers = Servers(ecocompute, FP16={"step_s": 0.02}, AWQ={"step_s": 0.1})
    measured = servers.measure(rate=8, arrivals="constant", duration=2, repeats=2)
    assert measured.at(8, "AWQ")["verdict"] == "uncertain"


@pytest.mark.parametrize("script", [{}, {"owner": "organization_owner"}], ids=["told", "untold"])
def test_replies_that_stop_short_fail_the_run_and_size_no_fleet(ecocompute, script):
    measured = Servers(ecocompute, FP16={"length_share": 1 / 16} | script).measure(
        rate=20, tokens=256, expect=4
    )
    assert "stopped after 16 of 256 tokens" in measured.runs[0]["error"]
    assert ecocompute("list", "--mine", "--all", "--json").json == []
    ecocompute("optimize", measured.out, "--demand", 40).expect(1)


def test_a_server_that_cannot_ignore_the_end_of_text_may_stop_a_little_short(ecocompute):
    servers = Servers(ecocompute, FP16={"length_share": 0.975, "refuses": ["ignore_eos"]})
    result = servers.measure(rate=8, tokens=40).at(8, "FP16")
    assert (result["failed"], result["mean_output_tokens"]) == (0, pytest.approx(39))


def test_a_gateway_is_not_sent_again_what_it_refused(ecocompute):
    servers = Servers(ecocompute, FP16={"refuses": ["continuous_usage_stats", "cache_prompt"]})
    measured = servers.measure(rate=8)
    assert measured.at(8, "FP16")["attainment"] == 1
    assert len(servers.log("FP16", "refusal")) == 3
    assert {"include_usage", "ignore_eos"} < set(servers.log("FP16", "request")[-1]["fields"])
    assert "continuous_usage_stats, cache_prompt" in measured.warnings


def test_a_request_that_hangs_in_a_closed_loop_withholds_the_verdict(ecocompute, gpu):
    servers = Servers(ecocompute, FP16={"fault_every": 30, "fault": "hang"}, AWQ={})
    measured = servers.measure(concurrency=8, duration=2)
    assert "requests to FP16 hung" in measured.at(8, "AWQ")["withheld"]
    assert measured.at(8, "AWQ")["doubt"] is None


def test_a_queue_in_a_closed_loop_is_no_hang(ecocompute):
    measured = Servers(ecocompute, FP16={"slots": 1}).measure(concurrency=5, duration=3)
    assert measured.run_at(5, "FP16")["traffic"]["hung_share"] == 0


@pytest.mark.parametrize("lot", [10, 1000])
def test_a_stream_that_comes_in_lots_has_no_time_per_token(ecocompute, lot):
    measured = Servers(ecocompute, FP16={"chunks_per_lot": lot}).measure(
        rate=8, tokens=30, max_tpot_ms=1000
    )
    result = measured.at(8, "FP16")
    assert (result["tpot_ms"], result["attainment"], result["meets_limits"]) == (None, 0, False)
    assert {row["tpot_ms"] for row in measured.requests(8, "FP16")} == {""}
    assert "in a few large pieces" in measured.warnings


def test_bursts_just_above_capacity_give_no_sure_capacity(ecocompute):
    # Four slots serve under 20 requests a second, and 16 have room.
    servers = Servers(ecocompute, FP16={"slots": 4}, AWQ={"slots": 16})
    measured = servers.measure(rate=20, arrivals="gamma:0.25", duration=6)
    full, roomy = measured.session["capacity"]
    assert full["rate"] is None or full["doubt"]
    assert roomy == {"arm": "AWQ", "rate": 20, "concurrency": None}


def test_no_fleet_is_sized_on_a_handful_of_requests(ecocompute):
    measured = Servers(ecocompute, FP16={}).measure(rate=4, arrivals="constant")
    refusal = ecocompute("optimize", measured.out, "--demand", 400).expect(1).stdout
    assert "only 6 requests, and 10 are needed" in refusal


def test_a_started_server_gets_its_cards_by_index(ecocompute, gpu):
    gpu.set(cards=3)
    servers = Servers(ecocompute, FP16={"drafted_tokens": 5})
    measured = servers.measure(rate=8, device="2,0", env={"CUDA_DEVICE_ORDER": "FASTEST_FIRST"})
    (start,) = servers.log("FP16", "start")
    assert start["cuda"] == {"CUDA_VISIBLE_DEVICES": "2,0", "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}
    assert measured.run_at(8, "FP16")["drafted_tokens"] >= 5


@pytest.mark.parametrize("short", ["FP16", "AWQ"])
def test_the_arm_that_reads_less_is_the_one_ruled_out(ecocompute, gpu, short):
    script = {"most_prompt_tokens": 80, "watts": 100}
    servers = Servers(ecocompute, **{"FP16": {}, "AWQ": {}} | {short: script})
    measured = servers.measure(rate=8, arrivals="constant", prompt_tokens=100)
    answer = ecocompute("optimize", measured.out, "--demand", 8, "--json").expect(0).json
    assert answer["recommended"]["arm"] != answer["arms"][1]["arm"] == short
    assert "read a prompt" in answer["arms"][1]["ruled_out"]


def test_an_arm_that_writes_more_than_was_asked_rules_out_no_other(ecocompute):
    measured = Servers(ecocompute, FP16={}, AWQ={}, FP8={"length_share": 1.1}).measure(rate=8)
    answer = ecocompute("optimize", measured.out, "--demand", 8, "--json").expect(0).json
    assert [arm["ruled_out"] for arm in answer["arms"]] == [None] * 3


def test_no_fleet_is_sized_onto_a_level_that_missed(ecocompute):
    servers = Servers(ecocompute, FP16={"slow_at_first": 8})
    measured = servers.measure(rate="4,8", arrivals="constant", duration=3, max_ttft_ms=900)
    assert [measured.at(rate, "FP16")["meets_limits"] for rate in (4, 8)] == [False, True]
    ecocompute("optimize", measured.out, "--demand", 16).expect(0)
    assert (
        "although it coped with a higher load"
        in ecocompute("optimize", measured.out, "--demand", 5).expect(1).stdout
    )


def test_chunks_that_no_count_explains_are_in_doubt(ecocompute):
    servers = Servers(ecocompute, FP16={"tokens_per_chunk": 4, "counts_as_it_goes": False})
    measured = servers.measure(concurrency=1, tokens=450, duration=0.5)
    assert "its tokens could not be counted" in measured.at(1, "FP16")["withheld"]


def test_a_window_holds_whole_requests_and_waits_out_the_limit(ecocompute):
    servers = Servers(ecocompute, FP16={"prompt_token_s": 0.01})
    flags = {"prompt_tokens": 320, "duration": 1.5, "arrivals": "constant", "max_ttft_ms": 60_000}
    measured = servers.measure(rate=0.7, **flags)
    assert measured.run_at(0.7, "FP16")["seconds"] > 2.5
    assert measured.at(0.7, "FP16")["requests"] == 2
    if not measured.at(0.7, "FP16")["saturated"]:
        assert all(row["first_token_s"] for row in measured.requests(0.7, "FP16"))


def test_a_closed_loop_does_not_spin_on_refusals(ecocompute):
    measured = Servers(ecocompute, FP16={"fault_every": 1}).measure(concurrency=2, expect=4)
    assert "requests succeeded: HTTP 500" in measured.runs[0]["error"]
    assert len(measured.requests(2, "FP16")) <= 2 * 2.5 / 0.05 + 2


def test_chunks_are_not_tokens(ecocompute, gpu):
    servers = Servers(ecocompute, FP16={"tokens_per_chunk": 4, "counts_as_it_goes": False})
    measured = servers.measure(concurrency=8, tokens=40)
    truth = servers.true_joules_per_token(gpu, measured, 8, "FP16")
    assert measured.at(8, "FP16")["joules_per_token"] == pytest.approx(truth, rel=0.04)
    assert {row["output_tokens"] for row in measured.requests(8, "FP16")} == {"40"}


def test_a_closed_loop_holds_its_streams_and_stays_out_of_advice(ecocompute, gpu):
    servers = Servers(ecocompute, FP16={}, NF4={"watts": 100})
    question = (
        "advise",
        "--gpu",
        "4090",
        "--model",
        "acme/tiny-1b",
        "--precision",
        "NF4",
        "--json",
    )
    before = ecocompute(*question).expect(0).json
    measured = servers.measure(concurrency="1,4")
    assert measured.session["capacity"][0] == {"arm": "FP16", "rate": None, "concurrency": 4}
    rows = measured.requests(4, "NF4")
    spans = [(float(row["scheduled_s"]), float(row["ended_s"])) for row in rows]
    moments = [float(row["scheduled_s"]) for row in rows if row["phase"] == "window"]
    assert {sum(start <= at < end for start, end in spans) for at in moments} == {4}
    stored = ecocompute("list", "--mine", "--json").expect(0).json
    assert sorted((row["batch_size"], row["window"]) for row in stored) == [
        (1, "load"),
        (4, "load"),
    ]
    assert ecocompute(*question).expect(0).json == before


def test_a_card_may_idle_between_requests_but_not_throughout(ecocompute, gpu):
    measured = Servers(ecocompute, FP16={"step_s": 0.001, "watts": 60}).measure(rate=1, duration=2)
    assert measured.at(1, "FP16")["withheld"] is None
    assert measured.at(1, "FP16")["watts"] < 45
    never = Servers(ecocompute, FP16={"watts": 0})
    never.out = ecocompute.folder / "never"
    assert "the GPU did no work" in never.measure(rate=4, expect=4).runs[0]["error"]


def test_the_next_level_waits_for_a_server_that_finishes_what_was_cancelled(ecocompute):
    servers = Servers(ecocompute, FP16={"slots": 4, "finishes_cancelled": True})
    measured = servers.measure(rate="30,31", arrivals="constant", cooldown=0)
    assert measured.at(30, "FP16")["saturated"]
    first = len(measured.requests(30, "FP16"))
    came = servers.log("FP16", "request")
    next_begins = [e["at"] for e in came if e["tokens"] == 20][
        -len(measured.requests(31, "FP16")) - 1
    ]
    ended = [e for e in servers.log("FP16", "end") if e["at"] < next_begins]
    assert len(ended) == sum(e["at"] < next_begins for e in came) > first


def test_a_server_that_dies_keeps_the_lower_levels(ecocompute):
    servers = Servers(ecocompute, FP16={"fault_every": 20, "fault": "exit"})
    measured = servers.measure(rate="2,20,30", expect=4)
    assert [run["status"] for run in measured.runs] == ["ok", "failed", "failed"]
    assert "exited with status 3" in measured.runs[1]["error"]
    assert measured.session["capacity"][0]["rate"] == 2


@pytest.mark.parametrize(
    ("path", "script"),
    [("/v1/chat/completions", {}), ("", {"chat_only": 404}), ("", {"chat_only": 422})],
)
def test_the_chat_route_times_the_first_text_and_not_the_role(ecocompute, path, script):
    servers = Servers(ecocompute, path=path, FP16={"prompt_token_s": 0.002} | script)
    measured = servers.measure(rate=2, duration=1)
    assert {e["path"] for e in servers.log("FP16", "request")} == {"/v1/chat/completions"}
    assert measured.at(2, "FP16")["ttft_ms"]["p50"] >= 64
    assert measured.at(2, "FP16")["attainment"] == 1


def test_https(ecocompute):
    pem = ecocompute.folder / "own.pem"
    make = "req -x509 -newkey ed25519 -nodes -subj /CN=own -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", *make.split(), "-keyout", pem, "-out", pem], check=True)
    servers = Servers(ecocompute, scheme="https", FP16={"tls": str(pem)})
    measured = servers.measure(
        rate=4, prompt_tokens=20_000, timeout=30, env={"CURL_CA_BUNDLE": str(pem)}
    )
    assert measured.at(4, "FP16")["attainment"] == 1
    assert measured.run_at(4, "FP16")["prompt_tokens"] == pytest.approx(20_000, abs=3)


def test_resuming_keeps_whole_repeats_and_their_requests(ecocompute):
    servers = Servers(ecocompute, FP16={})
    running = servers.start(rate="4,8", duration=0.5, repeats=2)
    wait_until(lambda: len(servers.log("FP16", "start")) == 2, "the second repeat has begun")
    running.signal(signal.SIGINT)
    kept = servers.finish(running).expect(130).requests(8, "FP16")
    assert (
        "rate was"
        in ecocompute("measure", "--resume", "--out", servers.out, "--rate", 4).expect(2).stderr
    )
    measured = servers.finish(ecocompute.start("measure", "--resume", "--out", servers.out)).expect(
        0
    )
    assert measured.requests(8, "FP16") == kept
    assert len(measured.requests(8, "FP16", 2, "window")) == 4
    assert measured.at(8, "FP16")["requests"] == 8
    assert not (servers.out / ".requests").exists()


def test_a_sweep_has_a_row_for_each_level(ecocompute, gpu, worker):
    sweep = Sweep(ecocompute, worker)
    servers = Servers(ecocompute, FP16={}, AWQ={"watts": 100})
    unused = {"worker_cmd": None, "precision": None, "iterations": None}
    sweep.plan(**LOAD_PLAN | servers.flags | unused, rate=[8, 16])
    assert "AWQ" in sweep().stdout
    rows = sweep.rows(arm="AWQ")
    assert [float(row["rate"]) for row in rows] == [8, 16]
    assert all(float(row["delta_percent"]) < 0 < float(row["joules_per_request"]) for row in rows)
    ecocompute("import", sweep.out / "results.csv").expect(0)
    assert len(sweep.stored()) == 2


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--rate 1 --concurrency 2", "both set the load"),
        ("--rate 0", "--rate takes a number"),
        ("--rate 2,nan", "--rate takes a number"),
        ("--rate 2,2.0", "has 2 twice"),
        ("--concurrency 1.5", "whole number"),
        ("--rate 0.1 --duration 2", "Raise --duration to 10"),
        ("--rate 1 --arrivals gamma:0", "gamma:K"),
        ("--rate 1 --arrivals trace", "own times"),
        ("--concurrency 1 --arrivals constant", "needs --rate"),
        ("--rate 1 --batch-size 4", "use --concurrency"),
        ("--rate 1 --lengths 8,16", "fixed batch"),
        ("--rate 1 --precision NF4", "is not a server"),
        ("--max-ttft-ms 100", "Add --rate"),
        ("--prompt-lengths 128", "two or more"),
    ],
)
def test_refuses(ecocompute, flags, words):
    assert words in ecocompute("measure", *flags.split()).expect(64).stderr


@pytest.mark.parametrize("slots", [1, 3])
def test_a_server_that_takes_requests_in_turns_is_named(ecocompute, slots):
    measured = Servers(ecocompute, FP16={"slots": slots}).measure(concurrency=3, duration=3)
    assert ("one at a time" in measured.warnings) == (slots == 1)
