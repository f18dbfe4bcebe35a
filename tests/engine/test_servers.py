"""`--engine openai` against servers that misbehave as real ones have."""

import json
import shlex
import sys
import threading
import time

import pytest

from support import fake_server
from support.fake_server import FakeServer, chunks, free_port, honest, reply, usage
from support.measuring import mean_watts, snapshot
from support.waiting import wait_until_gone

KEY = "sk-test-0123456789"


@pytest.fixture
def baseline():
    with FakeServer() as server:
        yield server


@pytest.fixture
def server():
    with FakeServer() as server:
        yield server


@pytest.fixture
def serve(measure, baseline, server):
    def run(**options):
        arms = [f"FP16={baseline.url}", f"AWQ={server.url}/v1/"]
        plan = {"engine": "openai", "worker_cmd": None, "precision": None, "tokens": 16}
        return measure(**plan | {"arm": arms, "no_quality": True} | options)

    return run


def test_asks_for_a_fixed_length_and_no_cache(serve, server):
    measured = serve()
    for request in server.requests:
        assert (request["max_tokens"], request["temperature"]) == (16, 0)
        assert request["ignore_eos"] is True
        assert request["stream_options"] == {"include_usage": True}
        assert request["model"] == "acme/tiny"
    assert len({request["cache_salt"] for request in server.requests}) == 3
    assert measured.session["stack"]["engine"] == "vllm"
    assert measured.session["stack"]["engine_version"] == "0.11.0"
    assert measured.run("AWQ")["prompt_tokens"] == 31
    assert measured.session["arms"][1]["settings"]["server"] == "resident"
    assert "stays resident" in measured.warnings


# https://github.com/eugr/llama-benchy/pull/11
@pytest.mark.parametrize(
    "answer",
    [
        [*chunks(4), usage(16)],
        [usage(n) | {"choices": chunks(1)[0]["choices"]} for n in (4, 8, 12, 16)],
        (200, usage(16) | {"choices": [{"text": " word" * 16}]}),
    ],
    ids=["usage last", "running totals", "not streamed"],
)
def test_counts_tokens_from_the_last_usage(serve, server, answer):
    server.answer = lambda _: answer
    assert serve().run("AWQ")["tokens"] == 32


def test_divides_by_the_real_count_after_an_overshoot(serve, server):
    server.answer = lambda _: [*chunks(17), usage(17)]
    assert serve().run("AWQ")["tokens"] == 34


# https://github.com/ggml-org/llama.cpp/pull/21203
@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ([*chunks(1), usage(5)], "after 5 of 16 tokens"),
        (reply(64), "64 tokens where 16"),
        (reply(17), "17 tokens where 16"),
        ([{"choices": [{"text": "one"}]}, usage(16)], "only 3 bytes of text"),
        ([*reply(16), {"choices": [{"finish_reason": "abort"}]}], "the reason 'abort'"),
        (chunks(4), "no usage"),
        ([usage(16) | {"truncated": True}], "truncated"),
        ([*chunks(1), {"error": {"message": "out of memory"}}], "out of memory"),
        ((404, {"error": {"message": "no such model"}}), "no such model"),
        ((200, "<html>"), "no usage"),
    ],
)
def test_a_doubtful_answer_fails_the_run(serve, server, answer, cause):
    server.answer = lambda _: answer
    measured = serve(expect=4)
    assert cause in measured.run("AWQ")["error"]
    assert measured.run("FP16")["status"] == "ok"
    assert measured.result("AWQ")["tokens_per_s"] is None


# https://github.com/defilantech/LLMKube/issues/1268
def test_flags_a_reused_prompt_cache(serve, server):
    server.answer = lambda _: reply(16, prompt_tokens_details={"cached_tokens": 30})
    assert "AWQ reused its prompt cache" in serve().warnings


def test_a_silent_server_times_out(serve, server):
    server.answer = lambda request: time.sleep(5) or honest(request)
    assert "timed out" in serve(timeout=2, expect=4).run("AWQ")["error"]


def test_the_batch_is_concurrent(serve, server):
    together = threading.Barrier(3, timeout=30)
    server.answer = lambda request: (together.wait(), honest(request))[1]
    assert serve(batch_size=3).run("AWQ")["tokens"] == 3 * 2 * 16


def test_sends_the_key_and_never_writes_it(serve, server):
    server.answer = lambda _: (400, {"error": {"message": f"bad request with {KEY}"}})
    measured = serve(env={"OPENAI_API_KEY": KEY}, expect=4)
    assert server.requests[0]["authorization"] == f"Bearer {KEY}"
    assert KEY not in measured.stdout + measured.stderr
    assert not any(KEY.encode() in content for content in snapshot(measured.out).values())


def test_refuses_a_key_that_would_break_a_header_or_be_recorded(serve, server):
    for mark in ("\r", "\n"):
        refused = serve(env={"OPENAI_API_KEY": f"{KEY}{mark}X-More: 1"}, expect=64)
        assert "OPENAI_API_KEY has a line break" in refused.stderr and not server.requests
    in_url = server.url.replace("//", f"//me:{KEY}@")
    assert KEY not in serve(arm=[f"FP16={in_url}", f"AWQ={in_url}"], expect=64).stderr


def test_names_a_model_for_each_arm(serve, server, tmp_path):
    server.models = ["tiny:fp16", "tiny:q4"]
    arms = [f"FP16={server.url}", f"Q4_0={server.url}"]
    assert "--arm-model" in serve(arm=arms, expect=4).run("FP16")["error"]
    serve(arm=arms, arm_model=["FP16=tiny:fp16", "q4_0=tiny:q4"], out=tmp_path / "named")
    assert {request["model"] for request in server.requests} == set(server.models)


def test_refuses_a_remote_host_without_contacting_it(serve, baseline):
    measured = serve(arm=[f"FP16={baseline.url}", "AWQ=http://gpu.invalid:8000"], expect=64)
    assert "--allow-remote" in measured.stderr
    assert not baseline.requests


def test_goes_around_a_proxy_to_a_local_server(serve):
    proxy = {"http_proxy": f"http://127.0.0.1:{free_port()}", "no_proxy": "", "NO_PROXY": ""}
    assert serve(env=proxy).session["status"] == "complete"


def test_meters_the_card_that_the_server_loads(gpu, serve, baseline, server):
    def drawing(watts):
        def answer(request):
            gpu.draw(watts, 0.9)
            time.sleep(0.4)
            return honest(request)

        return answer

    baseline.answer, server.answer = drawing(300), drawing(150)
    measured = serve()
    assert mean_watts(measured.run("AWQ")) == pytest.approx(150, rel=0.01)
    assert measured.energy("AWQ")["schema_version"].endswith("+ext")
    assert measured.energy("AWQ")["workload"]["precision"] == "AWQ"


def test_starts_and_stops_a_server_around_each_run(serve, tmp_path):
    port, log = free_port(), tmp_path / "starts"
    start = shlex.join([sys.executable, fake_server.__file__, str(port), str(log)])
    measured = serve(
        engine=None,
        arm=[f"FP16=localhost:{port}", f"FP8=localhost:{port}"],
        arm_start=[f"FP16={start}", f"FP8={start}"],
        repeats=2,
    )
    pids = log.read_text().split()
    assert len(pids) == 4
    wait_until_gone(pids)
    assert measured.result("FP8")["precision"] == "FP8"
    assert "resident" not in measured.warnings


def test_shows_why_a_server_did_not_start(serve, baseline):
    measured = serve(
        arm=[f"FP16={baseline.url}", f"AWQ=localhost:{free_port()}"],
        arm_start="AWQ=echo no such weights >&2; exit 3",
        expect=4,
    )
    assert "no such weights" in measured.run("AWQ")["error"]


def test_will_not_measure_a_stranger_on_the_port(serve):
    assert "already answers" in serve(arm_start="AWQ=sleep 60", expect=4).run("AWQ")["error"]


def test_the_report_of_an_overshoot_passes_our_validator(ecocompute, gpu, serve, server):
    def slowly(_):
        gpu.draw(200, 0.4)
        time.sleep(0.4)
        return [*chunks(17), usage(17)]

    server.answer = slowly
    report = serve(arm=[f"FP16={server.url}", f"AWQ={server.url}/v1/"]).energy_path("AWQ")
    assert "tokens_generated" not in ecocompute("validate", report).stdout
    report.write_text(report.read_text().replace('"extra_tokens": 2', '"extra_tokens": 0'))
    assert "tokens_generated is 34" in ecocompute("validate", report).stdout


def test_no_penalty_is_left_to_the_checkpoint(serve, server):
    measured = serve()
    assert {request["repetition_penalty"] for request in server.requests} == {1.0}
    assert measured.session["arms"][1]["settings"]["unchecked"] == "precision, size, placement"
    assert "For AWQ, these could not be checked" in measured.warnings


def test_a_chat_only_server_is_asked_by_its_route(serve, server):
    server.route = "/v1/chat/completions"
    measured = serve()
    assert measured.run("AWQ")["tokens"] == 32
    assert all("messages" in request for request in server.requests[-3:])
    assert "AWQ was asked through its chat API" in measured.warnings


STANDARD = {
    "model",
    "prompt",
    "max_tokens",
    "temperature",
    "stream",
    "stream_options",
    "presence_penalty",
    "frequency_penalty",
    "authorization",
}
OF_VLLM = {"repetition_penalty", "ignore_eos", "skip_special_tokens"}
OF_LLAMA = {"repeat_penalty", "ignore_eos", "cache_prompt"}


@pytest.mark.parametrize(
    ("owner", "engine", "extras"),
    [
        ("vllm", "vllm", OF_VLLM | {"cache_salt"}),
        ("sglang", "sglang", OF_VLLM | {"cache_salt"}),
        ("tensorrt_llm", "tensorrt-llm", OF_VLLM),
        ("llamacpp", "llama.cpp", OF_LLAMA),
        ("organization_owner", "lm-studio", {"repeat_penalty"}),
        ("acme", "openai-compatible", OF_VLLM | OF_LLAMA | {"cache_salt"}),
    ],
)
def test_each_kind_of_server_is_sent_what_it_takes(serve, server, owner, engine, extras):
    server.owner = owner
    measured = serve(arm=f"FP16={server.url}")
    assert measured.session["stack"]["engine"] == engine
    assert [set(request) for request in server.requests] == 3 * [STANDARD | extras]
    assert server.requests[0].get("repeat_penalty", 1) == 1


@pytest.mark.parametrize("status", [400, 422])
def test_a_refused_field_is_dropped_and_the_others_are_kept(serve, server, status):
    refused = {"cache_salt", "repetition_penalty"}
    server.answer = lambda request: (status, "no") if refused & set(request) else honest(request)
    measured = serve()
    assert measured.run("AWQ")["tokens"] == 32
    assert set(server.requests[-1]) == STANDARD | OF_VLLM - refused
    assert "own defaults apply: repetition_penalty, cache_salt." in measured.warnings


def test_a_long_prompt_never_repeats_whatever_the_seed(serve, baseline, server, tmp_path):
    baseline.answer = server.answer = lambda _: reply(16, prompt_tokens=2000)
    for out in "ab":
        serve(prompt_tokens=2000, seed=7, batch_size=2, out=tmp_path / out)
    prompts = [request["prompt"].split() for request in server.requests]
    assert len({tuple(words[:8]) for words in prompts}) == len(prompts) == 12
    phrases = [tuple(words[at : at + 14]) for words in prompts for at in range(len(words) - 20)]
    assert len(set(phrases)) == len(phrases) > 12 * 1700


@pytest.mark.parametrize(
    ("owner", "pages", "ending"),
    [
        ("llamacpp", {}, {"timings": {"draft_n": 9, "draft_n_accepted": 7}}),
        ("vllm", {"/metrics": '# HELP\nvllm:spec_decode_num_draft_tokens_total{engine="0"} 0'}, {}),
        ("sglang", {"/get_server_info": {"speculative_algorithm": "EAGLE"}}, {}),
    ],
)
def test_drafted_tokens_are_a_condition(ecocompute, serve, baseline, server, owner, pages, ending):
    baseline.owner = server.owner = owner
    baseline.pages = {
        "/metrics": "vllm:num_requests_running 0",
        "/get_server_info": {"speculative_algorithm": None},
    }
    server.pages = pages
    server.answer = lambda _: [*chunks(4), usage(16) | ending]
    measured = serve()
    assert measured.run("AWQ").get("drafted_tokens") == (27 if ending else None)
    assert measured.result("AWQ")["differs_in"] == ["precision", "drafting"]
    stored = ecocompute("list", "--mine", "--all", "--json").expect(0).json
    assert {row["arm"] for row in stored if "drafting=on" in (row["options"] or "")} == {"AWQ"}


def test_a_wait_for_a_server_says_so(serve, server):
    server.errors = [503] * 1000
    said = serve(arm=f"FP16={server.url}", timeout=3.5, expect=4).stderr
    assert f"Waiting for the server at {server.url} to be ready" in said


def test_a_proxys_errors_are_waited_out(serve, server, tmp_path):
    server.errors = [502, 500, 504, 503]
    serve()
    assert server.errors == []
    server.errors = [502] * 1000
    measured = serve(timeout=2, expect=4, out=tmp_path / "never")
    assert "not ready within 2 s: HTTP 502" in measured.run("AWQ")["error"]


@pytest.mark.parametrize("count", [[], [usage(4)], [usage(0, prompt_tokens=0)]])
def test_a_stream_that_breaks_off_is_named(serve, server, count):
    events = "".join(f"data: {json.dumps(event)}\n\n" for event in [*chunks(2), *count])
    server.answer = lambda _: (200, events + 'data: {"choi')
    error = serve(expect=4).run("AWQ")["error"]
    assert "broke off" in error
    assert "--tokens" not in error


def test_a_batch_that_is_served_in_turns_fails(serve, server):
    one_slot = threading.Lock()

    def in_turns(request):
        with one_slot:
            time.sleep(0.4)
            return honest(request)

    server.answer = in_turns
    measured = serve(batch_size=3, expect=4)
    assert "in turns" in measured.run("AWQ")["error"]


@pytest.mark.parametrize(("read", "code"), [(479, 0), (440, 0), (256, 4)])
def test_arms_must_read_the_same_prompt(serve, baseline, server, read, code):
    baseline.answer = lambda _: reply(16, prompt_tokens=479)
    server.answer = lambda _: reply(16, prompt_tokens=read)
    measured = serve(prompt_tokens=512, expect=code)
    said = {479: None, 440: "AWQ read a prompt of 440 tokens, but FP16 read one of 479", 256: None}
    assert measured.result("AWQ")["withheld"] == said[read]
    assert ("cut the prompt to 256" in measured.stderr) == (code == 4)


def test_the_prompts_must_agree_at_every_length(serve, baseline, server):
    def reading(short):
        return lambda request: reply(
            16, prompt_tokens=short if len(request["prompt"].split()) < 700 else 1000
        )

    baseline.answer, server.answer = reading(479), reading(440)
    measured = serve(prompt_lengths="512,1024")
    assert (
        measured.result("AWQ")["withheld"]
        == "AWQ read a prompt of 440 tokens, but FP16 read one of 479"
    )


def test_a_size_that_the_precision_cannot_have_fails(serve, baseline, server):
    baseline.meta = server.meta = {"n_params": 10**9, "size": 2 * 10**9}
    measured = serve(expect=4)
    assert measured.run("FP16")["status"] == "ok"
    assert "holds 16.0 bits a weight, not AWQ" in measured.run("AWQ")["error"]
