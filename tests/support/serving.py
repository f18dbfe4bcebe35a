"""`ecocompute serve` on a free port of this machine, and plain requests to it."""

import http.client
import json
import socket
from contextlib import closing
from dataclasses import dataclass
from email.message import Message
from urllib.parse import urlencode, urlsplit

from support.program import PATIENCE_S, strict_json
from support.waiting import wait_until


@dataclass
class Reply:
    status: int
    headers: Message
    text: str

    @classmethod
    def of(cls, response):
        return cls(response.status, response.headers, response.read().decode())

    @classmethod
    def read_from(cls, connection):
        response = http.client.HTTPResponse(connection)
        response.begin()
        return cls.of(response)

    def json(self, status=200):
        assert self.status == status, self.text
        assert self.headers["content-type"] == "application/json; charset=utf-8"
        return strict_json(self.text)


class Server:
    def __init__(self, program, *flags):
        self.running = program.start("serve", "--port", 0, "--json", *flags)
        wait_until(
            lambda: "Serving on" in self.running.stderr or self.running.process.poll() is not None,
            "the server listens",
        )
        assert self.running.stdout, self.running.stderr
        self.url = strict_json(self.running.stdout)["url"]
        self.host, self.port = urlsplit(self.url).hostname, urlsplit(self.url).port

    def client(self):
        return http.client.HTTPConnection(self.host, self.port, timeout=PATIENCE_S)

    def socket(self, first_bytes=b""):
        connection = socket.create_connection((self.host, self.port), timeout=PATIENCE_S)
        connection.sendall(first_bytes)
        return connection

    def request(self, method, path, body=None, headers=None):
        with closing(self.client()) as client:
            client.request(method, path, body, headers or {})
            return Reply.of(client.getresponse())

    def get(self, path, **query):
        return self.request("GET", f"{path}?{urlencode(query, doseq=True)}")

    def post(self, path, value):
        return self.request("POST", path, json.dumps(value), {"content-type": "application/json"})
