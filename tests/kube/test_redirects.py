"""Redirects and connection resets, from servers that do nothing else."""

import json
import socket
import ssl
import struct
from base64 import b64encode
from urllib.parse import urlsplit

import pytest
import trustme

from kuberth.framework.redirects import Hop
from kuberth.kube.errors import FencedError, NoReplyError, StatusError
from tests.kube.helpers import api_for

AUTHORITY = trustme.CA()
CLIENT = AUTHORITY.issue_cert("client.test")


def encoded(blob):
    return b64encode(blob.bytes()).decode()


def asking_for_certificates():
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    AUTHORITY.issue_cert("127.0.0.1").configure_cert(context)
    AUTHORITY.configure_trust(context)
    context.verify_mode = ssl.CERT_OPTIONAL
    return context


def to(location, status=307):
    return lambda handler: handler.answer(b"moved", status, Location=location)


def credentials_of(handler):
    has_certificate = hasattr(handler.request, "getpeercert") and handler.request.getpeercert()
    names = [name for name in ("Authorization", "Impersonate-User") if name in handler.headers]
    return [*names, *["certificate"] * bool(has_certificate)]


def echo(handler):
    _, body, _ = handler.server.calls[-1]
    handler.answer(json.dumps([handler.command, body, credentials_of(handler)]).encode())


def url(server, verb):
    return f"{server.config['urlPrefix']}/{verb}"


@pytest.fixture
def client(tmp_path):
    def client(server, **options):
        cluster = {"server": server.config["urlPrefix"]}
        cluster["certificate-authority-data"] = encoded(AUTHORITY.cert_pem)
        user = {"token": "secret", "as": "alice"}
        user["client-certificate-data"] = encoded(CLIENT.cert_chain_pems[0])
        user["client-key-data"] = encoded(CLIENT.private_key_pem)
        config = {
            "clusters": [{"name": "a", "cluster": cluster}],
            "users": [{"name": "a", "user": user}],
            "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
            "current-context": "a",
        }
        (tmp_path / "kubeconfig").write_text(json.dumps(config))
        return api_for(tmp_path / "kubeconfig", **options)

    return client


@pytest.mark.parametrize("status", [307, 308])
async def test_a_redirect_keeps_the_method_the_body_and_the_credentials(serve, client, status):
    everything = ["Authorization", "Impersonate-User", "certificate"]
    async with client(serve(asking_for_certificates(), old=to("new", status), new=echo)) as api:
        assert json.loads(await api.get("/old")) == ["GET", None, everything]
        for method, write in {"POST": api.create, "PUT": api.update, "PATCH": api.patch}.items():
            assert json.loads(await write("/old", {"a": 1})) == [method, {"a": 1}, everything]


@pytest.mark.parametrize("is_secure", [True, False])
async def test_another_server_gets_no_credentials_and_cannot_use_them(serve, client, is_secure):
    other = serve(asking_for_certificates() if is_secure else None, new=echo)
    home = serve(asking_for_certificates(), old=to(url(other, "new")), new=echo)
    home.replies["away"], other.replies["back"] = to(url(other, "back")), to(url(home, "new"))
    async with client(home) as api:
        with pytest.raises(StatusError, match="token is not sent"):
            await api.create("/old", {"token": "a caller's"}, is_secret=True)
        assert not other.calls
        for path in ("/old", "/away"):
            assert json.loads(await api.create(path, {"a": 1})) == ["POST", {"a": 1}, []]


@pytest.mark.parametrize(
    ("reply", "problem", "calls"),
    [
        (to("old"), "stopped after 10 redirects", 11),
        (to(""), "names no http", 1),
        (to("ftp://127.0.0.1/"), "names no http", 1),
        (to("http://127.0.0.1:port/"), "names no http", 1),
        (to("old", 302), r"moved \(302", 1),
    ],
)
async def test_redirects_that_are_not_followed(serve, client, reply, problem, calls):
    async with client(server := serve(old=reply)) as api:
        with pytest.raises(StatusError, match=problem):
            await api.get("/old")
    assert len(server.calls) == calls


@pytest.mark.parametrize("host", ["a..test", "a" * 64])
def test_a_name_that_no_resolver_takes_is_no_url(host):
    with pytest.raises(ValueError, match="names no http"):
        Hop(urlsplit("http://127.0.0.1/")).toward(f"http://{host}/")


async def test_a_redirected_write_passes_the_fence_again(serve, client):
    server = serve(old=to("new"), new=echo)
    async with client(server, fence=lambda: 0 if server.calls else 60) as api:
        with pytest.raises(FencedError):
            await api.create("/old", {})
    assert [verb for verb, *_ in server.calls] == ["old"]


@pytest.mark.parametrize("sent", [b"", b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n["])
async def test_only_a_get_is_retried_after_resets(serve, client, sent):
    def flaky(handler):
        if len(handler.server.calls) > 5:
            return echo(handler)
        handler.wfile.write(sent)
        handler.request.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        handler.close_connection = True
        return handler.request.close()

    async with client(server := serve(flaky=flaky)) as api:
        with pytest.raises(NoReplyError):
            await api.create("/flaky", {})
        assert len(server.calls) == 1
        assert json.loads(await api.get("/flaky")) == ["GET", None, []]
