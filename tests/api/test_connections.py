"""Many clients, slow clients, and starting and stopping."""

import select
import signal
import socket
from contextlib import ExitStack, closing

import pytest

from support.serving import Reply, Server
from support.waiting import wait_until

ESTIMATE = "/v1/estimate?params_b=7&arch=ada"
UNFINISHED = b"GET / HTTP/1.1\r\nHost: test\r\n"
# No timeout can pass a test in which it is this long.
PATIENT = ("--timeout", 3600)


def test_64_connections_stay_open_and_are_all_served(ecocompute):
    server = Server(ecocompute, *PATIENT)
    with ExitStack() as stack:
        clients = [stack.enter_context(closing(server.client())) for _ in range(64)]
        sockets = set()
        for _ in range(3):
            for client in clients:
                client.request("GET", ESTIMATE)
            for client in reversed(clients):
                Reply.of(client.getresponse()).json()
                sockets.add(client.sock)
        assert len(sockets) == 64


def test_requests_sent_at_once_are_answered_in_turn(server):
    last = b"GET /nope HTTP/1.1\r\n\r\n"
    with server.socket(b"POST /v1/validate HTTP/1.1\r\nContent-Length: 2\r\n\r\n{}" + last) as sent:
        replies = sent.makefile("rb").read()
    assert 0 == replies.index(b"HTTP/1.1 200") < replies.index(b"HTTP/1.1 404")


@pytest.mark.parametrize(
    "first_bytes", [b"", UNFINISHED, b"POST /v1/validate HTTP/1.1\r\nContent-Length: 9\r\n\r\n{"]
)
def test_slow_clients_cannot_keep_others_out(ecocompute, first_bytes):
    server = Server(ecocompute, "--max-connections", 20, *PATIENT)
    with ExitStack() as stack:
        slow = [stack.enter_context(server.socket(first_bytes)) for _ in range(100)]
        server.request("GET", ESTIMATE).json()
        assert len(select.select(slow, [], [], 0)[0]) == 81  # closed to make room


def test_a_client_that_never_reads_cannot_keep_others_out(ecocompute):
    server = Server(ecocompute, "--max-connections", 1, *PATIENT)
    with server.socket(b"GET /index.html HTTP/1.1\r\n\r\n" * 1000) as deaf:
        deaf.recv(1)
        server.request("GET", ESTIMATE).json()


def test_a_byte_now_and_then_gains_no_time(ecocompute):
    server = Server(ecocompute, "--timeout", 1)
    with server.socket(UNFINISHED) as slow:

        def drip():
            slow.sendall(b"x")
            return select.select([slow], [], [], 0)[0]

        wait_until(drip, "the server gives up")
        assert "1 s" in Reply.read_from(slow).json(408)["error"]


def test_a_request_may_come_in_pieces_of_any_size(server):
    head = b"POST /v1/%65stimate HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"
    with server.socket() as client:
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for byte in head + b'7\r\n{"N": 7\r\nf\r\n,"arch": "ada"}\r\n0\r\n\r\n':
            client.sendall(bytes([byte]))
        assert Reply.read_from(client).json() == server.request("GET", ESTIMATE).json()


def test_a_silent_connection_is_closed(ecocompute):
    with Server(ecocompute, "--timeout", 0.2).socket() as silent:
        assert silent.recv(1) == b""


@pytest.mark.parametrize(
    "request_bytes",
    [
        b"\x16\x03\x01\r\n\r\n",
        UNFINISHED + b"A: b\r\n" * 999,
        UNFINISHED + b"Transfer-Encoding: gzip\r\n\r\n",
        UNFINISHED + b"Content-Length: 1\r\nContent-Length: 2\r\n\r\n",
        UNFINISHED + b"Transfer-Encoding: chunked\r\n\r\n1;" + b"a" * 70_000,
    ],
    ids=["TLS", "many fields", "unknown coding", "two lengths", "endless chunk heading"],
)
def test_what_is_not_http_is_refused(server, request_bytes):
    with server.socket(request_bytes) as sent:
        assert Reply.read_from(sent).json(400)["error"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_whatever_the_clients_do(ecocompute, number):
    server = Server(ecocompute, *PATIENT)
    with server.socket(), server.socket(UNFINISHED):
        server.get("/").json()
        server.running.signal(number)
        server.running.wait().expect(0)


def test_a_request_under_way_is_answered_before_it_ends(ecocompute):
    server = Server(ecocompute, *PATIENT)
    head = b"POST /v1/validate HTTP/1.1\r\nContent-Length: 2\r\nExpect: 100-continue\r\n\r\n"
    with server.socket() as idle, server.socket(head) as busy:
        busy.recv(1, socket.MSG_PEEK)  # the server has read the head
        server.running.signal(signal.SIGTERM)
        assert idle.recv(1) == b""
        busy.sendall(b"{}")
        Reply.read_from(busy).json()
    server.running.wait().expect(0)


def test_it_listens_on_loopback_and_shares_its_port_with_nobody(ecocompute, server):
    assert server.host == "127.0.0.1"
    assert "already in use" in ecocompute("serve", "--port", server.port).expect(64).stderr


@pytest.mark.parametrize("flags", [("--host", ""), ("--port", 65536), ("--timeout", 0)])
def test_bad_flags(ecocompute, flags):
    assert flags[0] in ecocompute("serve", *flags).expect(64).stderr
