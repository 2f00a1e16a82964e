import asyncio
import json
import os
import sys
import tempfile
from base64 import b64encode
from urllib.parse import urlsplit

import pytest

from kuberth.kube import credentials, kubeconfig
from kuberth.kube.connection import connect
from kuberth.kube.errors import NoReplyError, StatusError
from kuberth.kube.proxies import proxy_for
from kuberth.objects.errors import InputError
from tests.kube.helpers import api_for

V1, BETA = "client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1"
LOOPBACK = "https://127.0.0.1:1"


def write(path, cluster=None, user=None, name="main", **fields):
    config = {
        "current-context": name,
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        "clusters": [{"name": name, "cluster": {"server": LOOPBACK} | (cluster or {})}],
        "users": [{"name": name, "user": user}],
    }
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(config | fields))
    return str(path)


def data(path):
    return b64encode(path.read_bytes()).decode()


@pytest.fixture
def config(shared_plane, tmp_path):
    trust = {"certificate-authority-data": data(shared_plane.authority.certificate)}
    cluster = {"server": shared_plane.url} | trust
    return lambda user, more=(): write(tmp_path / "config", cluster | dict(more), user)


async def user_info(api):
    answer = await api.create("/apis/authentication.k8s.io/v1/selfsubjectreviews", {})
    return json.loads(answer)["status"]["userInfo"]


async def whoami(path):
    async with api_for(path) as api:
        return (await user_info(api))["username"]


def plugin(folder, version, *grants, **fields):
    """A credential plugin that prints the grants in turn, and keeps what it was asked."""
    answers = [json.dumps({"apiVersion": version, "status": grant}) for grant in grants]
    script = folder / "plugin"
    script.write_text(
        f"#!{sys.executable} -S\nimport os, sys\nlog = open(os.environ['LOG'], 'a+')\n"
        "log.seek(0)\nprint(sys.argv[1 + len(log.readlines())])\n"
        "print(os.environ['KUBERNETES_EXEC_INFO'], file=log, flush=True)\n"
    )
    script.chmod(0o700)
    env = [{"name": "LOG", "value": str(folder / "calls")}]
    spec = {"apiVersion": version, "command": "./plugin", "args": answers, "env": env}
    return {"exec": spec | fields}


def test_the_first_file_wins_and_paths_are_relative_to_their_own(tmp_path, monkeypatch):
    first = write(tmp_path / "a" / "config", {"server": f"{LOOPBACK}/prefix/"}, users=[])
    contexts = [{"name": "other", "context": {"cluster": "main", "namespace": "shop"}}]
    second = write(
        tmp_path / "b" / "config",
        {"proxy-url": "socks5://127.0.0.1:1"},
        {"tokenFile": "token"},
        **{"current-context": "other", "contexts": contexts},
    )
    (tmp_path / "b" / "token").write_text("from-b\n")
    (tmp_path / "empty").touch()
    paths = [tmp_path / "missing", "", tmp_path / "empty", first, second]
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(map(str, paths)))

    merged = connect()
    assert (merged.server, merged.namespace) == (f"{LOOPBACK}/prefix", "default")
    assert merged.credentials.headers == (("Authorization", "Bearer from-b"),)
    assert connect(context="other").namespace == "shop"
    assert connect(master="https://127.0.0.1:2").credentials.headers == merged.credentials.headers
    assert connect(master="127.0.0.1:2").server == "http://127.0.0.1:2"
    assert not connect(master="http://127.0.0.1:2").credentials.headers
    with pytest.raises(InputError, match="there is no user main"):
        connect(first)
    with pytest.raises(InputError, match="there is no context nope; there are: main, other"):
        connect(context="nope")


@pytest.mark.parametrize(
    ("cluster", "user", "message"),
    [
        ({}, {"auth-provider": {"name": "oidc"}}, "user main: auth-provider: is not supported"),
        ({"proxy-url": "socks5://127.0.0.1:1"}, {}, "socks5 proxies are not supported"),
        ({"server": ""}, {}, "cluster main: server: expected a URL"),
        ({"server": "https://127.0.0.1:port"}, {}, "server: expected a URL"),
        ({"certificate-authority": "gone"}, {}, "certificate-authority: cannot read .*gone"),
        ({"certificate-authority-data": "!"}, {}, "is not valid base64"),
        ({"certificate-authority-data": "YQ=="}, {}, "holds no PEM certificate"),
        ({"certificate-authority": "config", "insecure-skip-tls-verify": True}, {}, "cannot be"),
        ({}, {"client-certificate-data": "YQ=="}, "client-key: is required"),
        ({}, {"client-certificate-data": "YQ==", "client-key": "config"}, "not a usable PEM pair"),
        ({}, {"token": "a\nb"}, "control character"),
        ({}, {"tokenFile": "gone"}, "tokenFile: cannot read"),
        ({}, {"as-groups": ["a"]}, "as: is required"),
        ({}, {"exec": {"apiVersion": V1, "command": "x"}}, "interactiveMode: is required"),
        ({}, {"exec": {"apiVersion": f"{V1}alpha1", "command": "x"}}, "apiVersion: expected one"),
        ({}, {"exec": {"apiVersion": BETA, "command": "./x", "installHint": "Get x"}}, "Get x"),
        ({}, {"exec": {"apiVersion": BETA, "command": "false"}}, "exit status 1"),
        ({}, {"exec": {"apiVersion": BETA, "command": "true"}}, "did not print an ExecCredential"),
    ],
)
def test_what_cannot_be_used_is_refused_by_name(tmp_path, cluster, user, message):
    with pytest.raises(InputError, match=message):
        connect(write(tmp_path / "config", cluster, user))


def test_without_any_configuration():
    with pytest.raises(InputError, match="there is no kubeconfig at"):
        connect()


@pytest.mark.parametrize(
    ("host", "no_proxy", "is_direct"),
    [
        ("api.example.com", "", False),
        ("api.example.com", "other.test, EXAMPLE.com", True),
        ("api.example.com", "ample.com", False),
        ("example.com", ".example.com", False),
        ("api.example.com", "*.example.com", True),
        ("api.example.com", "*", True),
        ("api.example.com:6443", "example.com:443", False),
        ("api.example.com", "example.com:443", True),
        ("192.0.2.7", "192.0.2.0/24", True),
        ("192.0.2.7", "192.0.2.8", False),
        ("[2001:db8::1]:6443", "[2001:db8::1]:6443", True),
        ("127.0.0.1", "", True),
    ],
)
def test_proxies_from_the_environment(monkeypatch, host, no_proxy, is_direct):
    monkeypatch.setenv("HTTPS_PROXY", "proxy.test:3128")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    monkeypatch.delenv("no_proxy", raising=False)
    found = proxy_for(urlsplit(f"https://{host}"), "", "")
    assert found == (None if is_direct else "http://proxy.test:3128")


async def test_a_client_certificate_leaves_no_file(shared_plane, config, tmp_path, monkeypatch):
    certificate, key = shared_plane.authority.issue("carol")
    path = config({"client-certificate-data": data(certificate), "client-key-data": data(key)})
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert await whoami(path) == "carol"
    assert os.listdir(tmp_path) == ["config"]


async def test_a_token_file_is_read_again_when_refused_and_when_old(
    shared_plane, config, tmp_path, monkeypatch
):
    token = tmp_path / "token"
    token.write_text("expired")
    async with api_for(config({"tokenFile": "token"})) as api:
        with pytest.raises(StatusError, match="401"):
            await user_info(api)
        monkeypatch.setattr(credentials, "REREAD_SECONDS", 0)
        for user in "alice", "bob":
            token.write_text(shared_plane.tokens[user])
            assert (await user_info(api))["username"] == user
        token.unlink()
        assert (await user_info(api))["username"] == "bob"


async def test_an_exec_plugin_runs_again_only_when_it_must(shared_plane, config, tmp_path):
    certificate, key = (path.read_text() for path in shared_plane.authority.issue("carol"))
    user = plugin(
        tmp_path,
        V1,
        {"token": shared_plane.tokens["alice"], "expirationTimestamp": "2020-01-01T00:00:00Z"},
        {"token": "revoked"},
        {"clientCertificateData": certificate, "clientKeyData": key},
        interactiveMode="Never",
        provideClusterInfo=True,
    )
    async with api_for(config(user)) as api:
        answers = await asyncio.gather(*(user_info(api) for _ in range(5)))
    assert {each["username"] for each in answers} == {"carol"}
    calls = [json.loads(line) for line in (tmp_path / "calls").read_text().splitlines()]
    assert len(calls) == 3
    assert calls[0]["spec"]["cluster"].keys() == {"server", "certificate-authority-data"}


async def test_a_zero_expiry_means_none(shared_plane, config, tmp_path):
    grant = {"token": shared_plane.tokens["alice"], "expirationTimestamp": "0001-01-01T00:00:00Z"}
    async with api_for(config(plugin(tmp_path, V1, grant, interactiveMode="Never"))) as api:
        await user_info(api), await user_info(api)
    assert len((tmp_path / "calls").read_text().splitlines()) == 1


async def test_a_credential_in_yaml(shared_plane, config):
    grant = f"apiVersion: {BETA}\nstatus:\n  token: {shared_plane.tokens['bob']}\n"
    user = {"exec": {"apiVersion": BETA, "command": "printf", "args": [grant]}}
    assert await whoami(config(user)) == "bob"


async def test_only_the_first_document_of_a_kubeconfig_counts(shared_plane, config, tmp_path):
    path = config({"token": shared_plane.tokens["bob"]})
    (tmp_path / "config").write_text((tmp_path / "config").read_text() + "\n---\nusers: 5\n")
    assert await whoami(path) == "bob"
    (tmp_path / "config").write_text("\n# Nothing yet.\n")
    with pytest.raises(InputError, match="current-context: is not set"):
        await whoami(path)


async def test_a_beta_exec_plugin(shared_plane, config, tmp_path):
    user = plugin(tmp_path, BETA, {"token": shared_plane.tokens["bob"]})
    assert await whoami(config(user)) == "bob"


async def test_impersonation(shared_plane, config):
    extra = {"example.com/scope": ["a", "b"]}
    user = {"as": "dan", "as-uid": "7", "as-groups": ["x", "y"], "as-user-extra": extra}
    async with api_for(config(user | {"token": shared_plane.tokens["admin"]})) as api:
        groups = ["x", "y", "system:authenticated"]
        expected = {"username": "dan", "uid": "7", "groups": groups, "extra": extra}
        assert await user_info(api) == expected


async def test_the_servers_certificate_is_checked(shared_plane, config):
    bob, no_authority = {"token": shared_plane.tokens["bob"]}, {"certificate-authority-data": ""}
    assert await whoami(config(bob, {"tls-server-name": "localhost"})) == "bob"
    assert await whoami(config(bob, no_authority | {"insecure-skip-tls-verify": True})) == "bob"
    for cluster in {"tls-server-name": "other.test"}, no_authority:
        with pytest.raises(NoReplyError, match="certificate is not trusted"):
            await whoami(config(bob, cluster))


async def test_a_path_prefix(shared_plane, config):
    prefixed = config(
        {"token": shared_plane.tokens["admin"]}, {"server": f"{shared_plane.url}/api"}
    )
    async with api_for(prefixed) as api:
        assert json.loads(await api.get("/v1/namespaces"))["kind"] == "NamespaceList"


async def test_a_proxy_url_tunnels(shared_plane, config):
    heads = []

    async def relay(reader, writer):
        while chunk := await reader.read(1 << 16):
            writer.write(chunk)
        writer.close()

    async def tunnel(reader, writer):
        heads.append((await reader.readuntil(b"\r\n\r\n")).decode())
        from_server, to_server = await asyncio.open_connection("127.0.0.1", shared_plane.port)
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await asyncio.gather(relay(reader, to_server), relay(from_server, writer))
        closed.set()

    closed, token = asyncio.Event(), shared_plane.tokens["bob"]
    async with await asyncio.start_server(tunnel, "127.0.0.1", 0) as server:
        url = f"http://me:pw@127.0.0.1:{server.sockets[0].getsockname()[1]}"
        assert await whoami(config({"token": token}, {"proxy-url": url})) == "bob"
        await closed.wait()
    (head,) = heads
    assert head.startswith(f"CONNECT 127.0.0.1:{shared_plane.port} ")
    assert "Basic bWU6cHc=" in head
    assert token not in head


async def test_in_cluster(shared_plane, tmp_path, monkeypatch):
    (tmp_path / "ca.crt").write_bytes(shared_plane.authority.certificate.read_bytes())
    (tmp_path / "token").write_text(shared_plane.tokens["alice"])
    (tmp_path / "namespace").write_text("placement\n")
    monkeypatch.setattr(kubeconfig, "_SERVICE_ACCOUNT", str(tmp_path))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(shared_plane.port))
    monkeypatch.delenv("POD_NAMESPACE", raising=False)
    assert connect().namespace == "placement"
    assert await whoami("") == "alice"
