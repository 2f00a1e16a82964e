"""The pytest plugin for scripted HTTP servers on loopback."""

import json
import threading
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError):  # Many tests have the client hang up.
            super().handle()

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        verb = self.path.removeprefix("/api/")
        self.server.calls.append((verb, request, self.headers))
        reply = self.server.replies[verb]
        if callable(reply):
            reply(self)
        else:
            self.answer(json.dumps(reply).encode())

    do_GET = do_PUT = do_PATCH = do_POST  # noqa: N815

    def answer(self, body, status=200, **headers):
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def serve():
    """Starts a server, as an extender. Each verb's reply is data, or a function of the handler."""
    with ExitStack() as stack:

        def serve(tls=None, **replies):
            server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
            if tls:
                server.socket = tls.wrap_socket(server.socket, server_side=True)
            server.replies, server.calls = replies, []
            url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}/api"
            server.config = {"urlPrefix": url, "weight": 1} | {f"{v}Verb": v for v in replies}
            threading.Thread(target=server.serve_forever, args=[0.01]).start()
            stack.callback(server.shutdown)
            return server

        yield serve
