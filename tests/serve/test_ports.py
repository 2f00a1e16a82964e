"""What the plain port serves, and the limits that both ports set."""

import select
import socket
from contextlib import ExitStack, suppress

import pytest

from tests.controlplane.processes import free_ports
from tests.serve.running import call, logged, start_tiny, unverified


@pytest.fixture(scope="module")
def running(shared_plane):
    plain, secure = free_ports(2)
    process = start_tiny(
        shared_plane,
        *("--dry-run", "--profiling", "--fault=unready", "--header-timeout=1.5"),
        *("--address=127.0.0.1", f"--port={plain}", f"--secure-port={secure}"),
        "--disabled-metrics=workqueue_retries_total",
    )
    with process:
        yield logged(process, "Starting"), plain, secure


def test_slis_record_what_the_probes_found(running):
    _, port, _ = running
    assert [call(port, "/readyz").status for _ in range(2)] == [500, 500]
    lines = dict(line.rsplit(" ", 1) for line in call(port, "/metrics/slis").text.splitlines())
    assert lines['kubernetes_healthcheck{name="ping",type="readyz"}'] == "1.0"
    assert lines['kubernetes_healthcheck{name="informer-sync",type="readyz"}'] == "0.0"
    failed = 'kubernetes_healthchecks_total{name="informer-sync",status="error",type="readyz"}'
    assert float(lines[failed]) >= 2
    assert not any("workqueue" in name for name in lines)


def test_the_plain_port_has_health_and_metrics_alone(running):
    _, port, _ = running
    assert call(port, "/healthz") == call(port, "/readyz?exclude=informer-sync") == (200, "ok")
    assert call(port, "/livez?verbose") == (200, "[+]ping ok\nlivez check passed\n")
    assert call(port, "/healthz/ping") == call(port, "/readyz/ping") == (200, "ok")
    failed = "[+]ping ok\n[-]informer-sync failed\n[+]shutdown ok\nreadyz check failed\n"
    assert call(port, "/readyz") == (500, failed)
    for path in ("/configz", "/debug/pprof/", "/debug/notes/a/b"):
        assert call(port, path).status == 404
    assert call(port, "/metrics", method="DELETE").status == 405


def test_metrics_have_upstreams_names(running, shared_plane):
    text, host = call(running[1], "/metrics").text, f'host="127.0.0.1:{shared_plane.port}"'
    assert f'rest_client_requests_total{{code="200",{host},method="GET"}}' in text
    assert f'rest_client_request_duration_seconds_count{{{host},verb="GET"}}' in text
    assert 'le="1",' in text
    assert 'workqueue_depth{name="chores"} 1.0' in text
    assert "workqueue_retries" not in text


def test_a_large_body_is_refused(running):
    _, plain, secure = running
    half = b"x" * (1 << 19)
    for port, tls in [(plain, None), (secure, unverified())]:
        assert call(port, "/healthz", tls, body=half * 2).status == 200
        assert call(port, "/healthz", tls, body=half * 2 + b"x").status == 413
        assert call(port, "/healthz", tls, body=iter([half] * 3)).status == 413


def test_a_slow_caller_is_dropped_even_while_it_keeps_sending(running):
    _, plain, secure = running
    headers = b"GET /healthz HTTP/1.1\r\nHost: a\r\nX-Slow: "
    body = b"GET /healthz HTTP/1.1\r\nHost: a\r\nContent-Length: 9999\r\n\r\n"
    with ExitStack() as stack:

        def connect(port):
            return stack.enter_context(socket.create_connection(("127.0.0.1", port), 30))

        silent, dripping = [connect(plain), connect(secure)], []
        for start in (headers, body):
            encrypted = stack.enter_context(unverified().wrap_socket(connect(secure)))
            for each in (connect(plain), encrypted):
                each.sendall(start)
                dripping.append(each)
        remaining = {*silent, *dripping}
        for _ in range(200):
            remaining -= set(select.select(remaining, [], [], 0.1)[0])
            for each in dripping:
                with suppress(OSError):
                    each.send(b"x")
            if not remaining:
                break
        assert not remaining


def test_a_malformed_request_is_not_quoted_in_the_log(running):
    process, port, _ = running
    with socket.create_connection(("127.0.0.1", port), 30) as caller:
        caller.sendall(b"GET / HTTP/1.1\r\nAuthorization : Bearer hunter2\r\n\r\n")
        assert b" 400 " in caller.recv(100)
    assert "hunter2" not in process.output()
    assert "level=error" not in process.output()
