"""TLS, authentication and authorization, with reviews by the real API server."""

import json
import shutil
import socket
import ssl
from contextlib import closing

import pytest

from tests.controlplane.certificates import Authority
from tests.controlplane.processes import eventually, free_ports
from tests.serve.running import call, logged, start_tiny, unverified

RBAC = "rbac.authorization.k8s.io"
NOTE = "/debug/notes/default/diary"
NO_CACHE = [
    "--authentication-token-webhook-cache-ttl=0",
    "--authorization-webhook-cache-authorized-ttl=0",
    "--authorization-webhook-cache-unauthorized-ttl=0",
]


def serving(plane, *flags, **options):
    (port,) = free_ports(1)
    process = start_tiny(plane, "--dry-run", f"--secure-port={port}", *flags, **options)
    return logged(process, "Starting"), port


def allow_developers(plane, group="developers"):
    rules = [
        {"verbs": ["get"], "nonResourceURLs": ["/metrics"]},
        {"verbs": ["get"], "apiGroups": [""], "resources": ["configmaps"]}
        | {"resourceNames": ["diary", "missing"]},
    ]
    head = {"apiVersion": f"{RBAC}/v1", "metadata": {"name": "reader"}}
    plane.api.create(head | {"kind": "ClusterRole", "rules": rules})
    subjects = [{"kind": "Group", "name": group}]
    role = {"apiGroup": RBAC, "kind": "ClusterRole", "name": "reader"}
    plane.api.create(head | {"kind": "ClusterRoleBinding", "subjects": subjects, "roleRef": role})


def handshake(port, context, name=None):
    with (
        closing(socket.create_connection(("127.0.0.1", port), 30)) as plain,
        context.wrap_socket(plain, server_hostname=name) as secure,
    ):
        return secure.getpeercert(binary_form=True), secure.cipher()[0]


def der(path):
    return ssl.PEM_cert_to_DER_cert(path.read_text())


def test_callers_need_credentials_and_permission(plane, proxy):
    allow_developers(plane)
    process, port = serving(plane, "-v=4", kubeconfig=proxy.kubeconfig())
    tls, tokens = unverified(), plane.tokens | {"nobody": None, "stranger": "unknown"}

    def statuses(path):
        users = "nobody", "stranger", "bob", "alice", "admin"
        return [call(port, path, tls, tokens[user]).status for user in users]

    for path in ("/healthz", "/livez", "/readyz"):
        assert statuses(path) == [200] * 5
    assert statuses("/metrics") == statuses(NOTE) == [401, 401, 403, 200, 200]
    assert statuses("/configz") == statuses("/debug/notes/default/x") == [401, 401, 403, 403, 200]
    assert statuses("/debug/notes/default/missing") == [401, 401, 403, 404, 404]
    assert statuses("/debug/pprof/") == statuses("/healthz/../metrics") == [401, 401, 403, 403, 404]
    assert json.loads(call(port, "/configz", tls, tokens["admin"]).text) == {"size": 1}
    note = json.loads(call(port, NOTE, tls, tokens["alice"]).text)
    assert note == {"namespace": "default", "name": "diary"}

    reviews = len(proxy.requests)
    assert call(port, NOTE, tls, tokens["alice"]).status == 200
    assert len(proxy.requests) == reviews

    # The authority of these comes from the cluster's ConfigMap.
    for groups, status in [(["developers"], 200), (["guests"], 403)]:
        pair = plane.authority.issue("carol", groups)
        assert call(port, "/metrics", unverified(pair)).status == status
    assert not any(token in process.output() for token in plane.tokens.values())


def test_rbac_decides_on_anonymous_callers_only_when_asked_to(plane):
    allow_developers(plane, "system:unauthenticated")
    (_, closed), (_, port) = serving(plane), serving(plane, "--anonymous-auth", *NO_CACHE)
    tls = unverified()
    eventually(lambda: call(port, "/metrics", tls).status == 200, "the role")
    assert call(closed, "/metrics", tls).status == 401
    assert call(port, "/metrics", tls, "unknown").status == 401
    assert call(port, "/metrics/slis", tls).status == 403
    assert call(port, "/configz", tls) == (
        403,
        "Forbidden: 'system:anonymous' may not get '/configz'\n",
    )
    slis = call(port, "/metrics/slis", tls, plane.tokens["admin"])
    assert "process_start_time_seconds" in slis.text


def test_reviews_fail_closed_and_follow_their_own_kubeconfig(plane, proxy):
    allow_developers(plane)
    own = [
        f"--{each}-kubeconfig={proxy.kubeconfig()}" for each in ("authentication", "authorization")
    ]
    _, port = serving(plane, *own, *NO_CACHE, "--authorization-always-allow-paths=/conf*")

    def status():
        return call(port, "/metrics", unverified(), plane.tokens["alice"]).status

    assert status() == 200
    proxy.fail("POST", "tokenreviews", 500)
    assert status() == 401
    proxy.fail("POST", "subjectaccessreviews", 500)
    assert [status(), status()] == [500, 200]
    assert [call(port, path, unverified()).status for path in ("/configz", "/livez")] == [200, 401]


def test_only_the_front_proxy_may_name_a_user(plane, tmp_path):
    allow_developers(plane)
    proxies = Authority(tmp_path / "proxies")
    flags = f"--requestheader-client-ca-file={proxies.certificate}"
    _, port = serving(plane, flags, "--requestheader-allowed-names=front")
    named = {"X-Remote-User": "dana", "X-Remote-Group": "developers"}

    def status(pair, headers):
        return call(port, "/metrics", unverified(pair), headers=headers).status

    assert status(proxies.issue("front"), named) == 200
    assert status(proxies.issue("front"), {"X-Remote-User": "dana"}) == 403
    assert status(proxies.issue("other", ["system:masters"]), named) == 401
    assert status(plane.authority.issue("front"), named) == 403
    assert status(None, named) == 401


def test_a_client_that_resumes_its_session_is_still_known(plane):
    _, port = serving(plane)
    tls, session = unverified(plane.authority.issue("root", ["system:masters"])), None
    tls.maximum_version = ssl.TLSVersion.TLSv1_2
    for _ in range(2):
        plain = socket.create_connection(("127.0.0.1", port), 30)
        with tls.wrap_socket(plain, session=session) as secure:
            secure.sendall(b"GET /configz HTTP/1.1\r\nHost: a\r\n\r\n")
            with secure.makefile("rb") as answer:
                assert answer.read().startswith(b"HTTP/1.1 200")
            session = secure.session
            secure.unwrap()


def test_certificates_and_authorities_are_reloaded(plane, tmp_path):
    old, new = Authority(tmp_path / "old"), Authority(tmp_path / "new")
    certificate, key, clients = (tmp_path / name for name in ("tls.crt", "tls.key", "ca.crt"))
    first, second, named = old.issue("first"), new.issue("second"), old.issue("named.test")
    for source, target in zip((*first, old.certificate), (certificate, key, clients), strict=True):
        shutil.copy(source, target)
    _, port = serving(
        plane,
        f"--tls-cert-file={certificate}",
        f"--tls-private-key-file={key}",
        f"--client-ca-file={clients}",
        f"--tls-sni-cert-key={named.certificate},{named.key}",
        f"--tls-sni-cert-key={second.certificate},{second.key}:*.wild.test",
        "--tls-cipher-suites=TLS_AES_128_GCM_SHA256,TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305",
    )
    before, after = (unverified(each.issue("root", ["system:masters"])) for each in (old, new))
    older = unverified()
    older.maximum_version = ssl.TLSVersion.TLSv1_2
    assert handshake(port, older) == (der(first.certificate), "ECDHE-ECDSA-CHACHA20-POLY1305")
    assert handshake(port, older, "named.test")[0] == der(named.certificate)
    assert handshake(port, older, "a.wild.test")[0] == der(second.certificate)
    assert call(port, "/configz", before).status == 200

    shutil.copy(second.certificate, certificate)
    assert handshake(port, older)[0] == der(first.certificate)
    shutil.copy(second.key, key)
    shutil.copy(new.certificate, clients)
    assert handshake(port, older)[0] == der(second.certificate)
    assert call(port, "/configz", after).status == 200
    with pytest.raises((ssl.SSLError, ConnectionError)):
        call(port, "/configz", before)


def test_a_kept_certificate_the_least_version_and_profiles(plane, tmp_path):
    flags = f"--cert-dir={tmp_path / 'new'}", "--tls-min-version=VersionTLS13", "--profiling"
    _, port = serving(plane, *flags)
    assert (tmp_path / "new/tiny.key").stat().st_mode & 0o777 == 0o600
    tls = ssl.create_default_context(cafile=tmp_path / "new/tiny.crt")

    def profile(path):
        return call(port, f"/debug/pprof/{path}", tls, plane.tokens["admin"])

    assert "profile?seconds" in profile("").text
    assert all(part in profile("threads").text for part in ("thread MainThread", "in lead"))
    assert [profile(f"profile?seconds={bad}").status for bad in ("x", "nan", "601")] == [400] * 3
    for kind in ("profile", "heap"):
        stacks = eventually(lambda kind=kind: profile(f"{kind}?seconds=0.3").text, "a sample")
        assert all(line.rpartition(" ")[2].isdecimal() for line in stacks.splitlines())
    tls.maximum_version = ssl.TLSVersion.TLSv1_2
    with pytest.raises((ssl.SSLError, ConnectionError)):
        handshake(port, tls, "localhost")


def test_a_failed_lookup_can_be_fatal(plane):
    flags = f"--secure-port={free_ports(1)[0]}", "--authentication-tolerate-lookup-failure=false"
    process = start_tiny(plane, *flags, kubeconfig=plane.kubeconfig("bob"))
    assert process.wait(30) == 2
    assert "extension-apiserver-authentication cannot be read" in process.output()
