"""What all routes share, and the page, /v1/optimize and /v1/validate."""

import json

import pytest
import yaml

from support.serving import Server

ESTIMATE = "/v1/estimate?params_b=7&arch=ada"
SHARED_HEADERS = {
    "access-control-allow-origin": "*",
    "access-control-allow-methods": "GET, POST, OPTIONS",
    "access-control-allow-headers": "content-type",
    "access-control-max-age": "86400",
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
}


@pytest.mark.parametrize(
    ("method", "path", "body", "status"),
    [
        ("GET", ESTIMATE, None, 200),
        ("GET", "/v1/architectures//", None, 200),
        ("POST", "/v1/estimate", '{"params_b": "7", "arch": "ada"}'.ljust(8192), 200),
        ("POST", "/v1/estimate", '{"params_b": "7", "arch": "ada"}'.ljust(8193), 413),
        ("POST", "/v1/validate", " " * 2_000_000, 413),
        ("POST", "/v1/estimate", None, 400),
        ("POST", "/v1/estimate", "[7]", 400),
        ("POST", "/v1/optimize", "params_b: 7", 400),
        ("POST", "/v1/optimize", "[" * 8000, 400),
        ("POST", "/v1/estimate", '{"params_b": true, "arch": "ada"}', 400),
        ("GET", "/v1/estimate?arch=%ff%00&params_b=7", None, 400),
        ("GET", "/" + "a" * 8000, None, 404),
        ("GET", "/" + "a" * 9000, None, 414),
        ("DELETE", "/v1/estimate", None, 405),
        ("PROPFIND", "/v1/estimate", None, 405),
        ("GET", "/v1/validate", None, 405),
    ],
    ids=lambda value: str(value)[:30],
)
def test_status_and_headers(server, method, path, body, status):
    reply = server.request(method, path, body)
    answer = reply.json(status)
    assert {name: reply.headers[name] for name in SHARED_HEADERS} == SHARED_HEADERS
    cached = (method, status) == ("GET", 200)
    wanted = "public, max-age=300, s-maxage=3600" if cached else "no-store"
    assert reply.headers.get_all("cache-control") == [wanted]
    assert status == 200 or answer["error"]


def test_options_and_head_have_no_body(server):
    for method in ("OPTIONS", "HEAD"):
        reply = server.request(method, ESTIMATE)
        assert (reply.status, reply.text) == (200, "")
        assert reply.headers["access-control-allow-origin"] == "*"


@pytest.mark.parametrize("kind", ["application/x-www-form-urlencoded", "multipart/form-data"])
def test_a_body_is_json_whatever_it_is_called(server, kind):
    body = iter([b'{"params_b": 7,', b'"arch": "ada"}'])  # sent in chunks
    server.request("POST", "/v1/estimate", body, {"content-type": kind}).json()


def test_the_root_lists_the_routes_or_shows_the_page(server):
    root = server.get("/").json()
    assert root["service"] == "ecocompute-estimator"
    assert {"/v1/estimate", "/v1/optimize", "/openapi.json"} < set(root["endpoints"])
    assert server.get("/nope").json(404)["endpoints"] == root["endpoints"]
    page = server.request("GET", "/", headers={"accept": "text/html,*/*;q=0.8"})
    assert page.headers["content-type"] == "text/html; charset=utf-8"
    assert page.headers["vary"] == "accept"
    assert "<form" in page.text
    assert page.text == server.get(root["page"]).text


def test_the_rate_limit(ecocompute):
    server = Server(ecocompute, "--rate-limit", 2)
    *admitted, refused = (server.get("/") for _ in range(3))
    assert [reply.status for reply in admitted] == [200, 200]
    assert refused.json(429)["hint"]
    assert refused.headers["retry-after"] == "60"


def test_optimize_gives_the_commands_answer(server, ecocompute):
    flags = ["--gpu", "4090", "--params-b", 7, "--max-latency-ms", 60, "--batch-size", "1,4"]
    printed = ecocompute("optimize", *flags, "--context-length", 2048, "--json").expect(0).json
    asked = {"gpu": "4090", "params_b": 7, "max_latency_ms": 60, "ctx": 2048}
    assert server.get("/v1/optimize", batches="1,4", **asked).json() == printed
    assert server.get("/v1/optimize", batches=[1, 4], **asked).json() == printed
    assert server.post("/v1/optimize", asked | {"batches": [4, 1]}).json() == printed


def test_a_context_that_cannot_fit_locks_the_gate(server):
    asked = {"model": "Llama-3.1-70B", "gpu": "H100", "engine": "vllm", "precision": "FP8"}
    answers = [server.get("/v1/estimate", ctx=ctx, **asked).json() for ctx in (4096, 131072)]
    assert [(each["fits"], each["eco_gate"]) for each in answers] == [
        (True, "allow_quant"),
        (False, "lock_fp16"),
    ]


def test_a_short_context_lets_a_format_in_only_where_it_is_asked_for(server):
    asked = {"gpu": "3090", "model": "Qwen3-32B", "engine": "ollama", "precision": "Q5_K_M"}
    estimate = server.get("/v1/estimate", **asked).json()
    assert (estimate["fits"], estimate["context_length"]) == (False, 4096)
    assert server.get("/v1/optimize", **asked).json()["recommended"] is None
    assert server.get("/v1/estimate", ctx=512, **asked).json()["fits"]
    assert server.get("/v1/optimize", ctx=512, **asked).json()["recommended"]["context"] == 512


def test_optimize_defaults(server):
    answer = server.get("/v1/optimize", params_b=70, arch="turing").json()
    assert answer["input"]["grid"]["batches"] == [1, 2, 4, 8, 16, 32]
    assert answer["input"]["grid"]["contexts"] == [512, 1024, 2048, 4096, 8192]
    assert answer["input"]["constraints"]["max_vram_gb"] == 16
    assert answer["recommended"] is None


def test_optimize_says_why_nothing_can_be_scored(server):
    refusal = server.get("/v1/optimize", params_b=7, arch="ada", precisions="NF9").json(400)
    assert list(refusal["detail"]) == ["NF9"]


@pytest.mark.parametrize("query", [{"max_vram_gb": "8 W"}, {"objective": "cheap"}, {"batches": 0}])
def test_optimize_never_drops_a_limit_that_it_cannot_read(server, query):
    refusal = server.get("/v1/optimize", params_b=7, arch="ada", **query).json(400)
    assert next(iter(query)) in refusal["error"]


def test_validate_gives_the_verdict_and_opens_no_file(ecocompute, protocol_session):
    report = protocol_session.measured.energy("NF4")
    # In the server's own folder lies a trace that would fail its digest if it were read.
    for trace in report["power_trace"]["files"]:
        (ecocompute.folder / trace["file"]).write_text("tampered")
    server = Server(ecocompute)
    verdict = server.post("/v1/validate", report).json()
    assert (verdict["verdict"], verdict["violations"]) == ("protocol-conformant", [])
    assert server.request("POST", "/v1/validate", yaml.safe_dump(report)).json()["violations"] == []
    strictest = server.post("/v1/validate?profile=dataset-eligible", report).json()
    assert strictest["verdict"] == "protocol-conformant"

    report["workload"]["decoding"] = "sampling"
    assert "4.3.2" in server.post("/v1/validate", report).json()["violations"][0]
    assert server.post("/v1/validate", {}).json()["verdict"] == "schema-invalid"
    server.request("POST", "/v1/validate", json.dumps(report)[:-9]).json(400)
    server.post("/v1/validate?profile=gold", report).json(400)
