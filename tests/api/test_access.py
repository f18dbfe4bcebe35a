"""Which names `serve` answers to, and which pages get the user's stored rows."""

from contextlib import closing

import pytest

from support.evidence import write_runs
from support.program import Program
from support.serving import Server

ESTIMATE = "/v1/estimate?params_b=2&gpu=L40S&precision=NF4"
ROUTES = [ESTIMATE, "/v1/architectures", "/index.html", "/v1/optimize?params_b=2&gpu=L40S&batch=1"]
STRANGER = {"origin": "https://stranger.example"}


@pytest.fixture(scope="module")
def owner(tmp_path_factory):
    """A user who has one row in the store."""
    with closing(Program(tmp_path_factory.mktemp("owner"))) as program:
        program("import", write_runs(program.folder / "runs.csv", {})).expect(0)
        yield program


@pytest.fixture(scope="module")
def private(owner):
    return Server(owner)


def shows_the_row(server, **headers):
    reply = server.request("GET", ESTIMATE, headers=headers)
    assert reply.status == 200 and reply.headers["cache-control"] == "no-store"
    return "widget" in reply.text


def test_another_origin_gets_what_a_server_with_no_store_gives(private, server):
    for path in ROUTES:
        reply = private.request("GET", path, headers=STRANGER)
        assert reply.text == server.request("GET", path).text != private.request("GET", path).text
        assert reply.headers["access-control-allow-origin"] == "*"
    body = '{"params_b": 2, "gpu": "L40S", "precision": "NF4"}'
    assert "widget" in private.request("POST", "/v1/estimate", body).text
    assert "widget" not in private.request("POST", "/v1/estimate", body, STRANGER).text
    preflight = private.request("OPTIONS", "/v1/estimate", headers=STRANGER)
    assert (preflight.status, preflight.headers["access-control-allow-origin"]) == (200, "*")


def test_another_origin_does_not_learn_this_machines_card(ecocompute, gpu):
    gpu.set(name="NVIDIA GeForce RTX 3060")
    served = Server(ecocompute)
    assert 'value="RTX 3060"' in served.request("GET", "/index.html").text
    assert 'value="RTX 3060"' not in served.request("GET", "/index.html", headers=STRANGER).text


def test_only_our_own_page_and_programs_get_stored_rows(private):
    assert shows_the_row(private)
    assert "access-control-allow-origin" not in private.request("GET", ESTIMATE).headers
    for name in ("127.0.0.1", "localhost"):
        assert shows_the_row(private, origin=f"http://{name}:{private.port}")
    for origin in (
        "null",
        "http://localhost",
        f"http://127.0.0.1:{private.port + 1}",
        f"http://127.0.0.1.stranger.example:{private.port}",
        f"{private.url}.stranger.example",
    ):
        assert not shows_the_row(private, origin=origin)


def test_only_our_own_names_are_answered(private):
    for host in ("LOCALHOST:1", "localhost.", "[::1]:8000", "192.0.2.7"):
        assert shows_the_row(private, host=host)
    for host in ("stranger.example", "127.0.0.1.stranger.example", "localhost@x", "[::1"):
        for method in ("GET", "POST", "OPTIONS"):
            reply = private.request(method, "/", headers={"host": host, "origin": f"http://{host}"})
            assert "--allow-host" in reply.json(403)["hint"]


def test_the_user_may_allow_more(owner):
    flags = ["--allow-origin=https://Dash.example:443/", "--allow-origin=http://localhost:3000"]
    server = Server(owner, *flags, "--allow-host=GPU-box")
    for origin in ("https://dash.example", "http://localhost:3000"):
        assert shows_the_row(server, origin=origin)
        reply = server.request("GET", ESTIMATE, headers={"origin": origin})
        assert reply.headers["access-control-allow-origin"] == origin
    assert not shows_the_row(server, origin="http://dash.example")
    assert shows_the_row(server, host="gpu-box:80", origin="http://gpu-box")
    assert shows_the_row(Server(owner, "--allow-origin=*"), **STRANGER)
    for flag in ("--allow-origin=dash.example", "--allow-origin=http://a/b", "--allow-host=*"):
        owner("serve", "--port=0", flag).expect(64)
