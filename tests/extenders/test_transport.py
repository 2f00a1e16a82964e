import re
import ssl
import time
from base64 import b64encode

import pytest
import trustme

import kuberth
from kuberth.api.mappings import read_mapping
from kuberth.api.setup import set_up
from kuberth.pods.framework.status import DecisionError
from tests.builders import config, node, pod
from tests.kube import test_redirects as redirects

ONLY_B = {"NodeNames": ["b"]}


def places(extender, pods=1):
    world = kuberth.load(node("a"), node("b"), *(pod(f"p{i}") for i in range(pods)))
    written = config(extenders=[extender | {"nodeCacheCapable": True}])
    return [each.node for each in kuberth.schedule(world, config=written).decisions]


def fails(extender, problem):
    with pytest.warns(kuberth.InputWarning, match=problem):
        assert places(extender) == [None]


@pytest.mark.parametrize(("hangs_up", "connections"), [(False, 1), (True, 3)])
def test_a_connection_is_kept_for_as_long_as_it_lasts(serve, hangs_up, connections):
    handlers = set()

    def reply(handler):
        handlers.add(handler)
        handler.answer(b'{"NodeNames": ["b"]}')
        handler.close_connection = hangs_up

    assert places(serve(filter=reply).config, 3) == ["b"] * 3
    assert len(handlers) == connections


def silent(handler):
    handler.rfile.read()


def trickling(handler):
    handler.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
    while True:
        handler.wfile.write(b" ")
        time.sleep(0.01)


@pytest.mark.parametrize("reply", [silent, trickling])
def test_timeout(serve, reply):
    fails(serve(filter=reply).config | {"httpTimeout": "100ms"}, "no answer within 0.1s")


@pytest.mark.parametrize(("ignorable", "placed"), [(False, False), (True, True)])
def test_a_dead_extender_costs_one_timeout(serve, ignorable, placed):
    server = serve(filter=silent, prioritize=silent)
    with pytest.warns(kuberth.InputWarning, match="within 0.1s, so it is not asked again"):
        nodes = places(server.config | {"httpTimeout": "100ms", "ignorable": ignorable}, 5)
    assert list(map(bool, nodes)) == [placed] * 5
    assert len(server.calls) == 1


def test_a_filter_that_works_keeps_its_say_after_timeouts(serve):
    def slow_once(handler):
        is_slow = [verb for verb, *_ in handler.server.calls].count("filter") == 2
        return silent(handler) if is_slow else handler.answer(b'{"NodeNames": ["a", "b"]}')

    server = serve(filter=slow_once, prioritize=silent)
    with pytest.warns(kuberth.InputWarning, match="no answer"):
        nodes = places(server.config | {"httpTimeout": "500ms"}, 4)
    assert list(map(bool, nodes)) == [True, False, True, True]
    assert [verb for verb, *_ in server.calls].count("prioritize") == 1


def test_a_live_scheduler_never_gives_an_extender_up(serve):
    server = serve(filter=silent)
    written = config(extenders=[server.config | {"httpTimeout": "100ms"}])
    (extender,) = set_up(written, (), {}, None, None, print, is_live=True).settings.extenders
    (waiting,) = read_mapping(pod("p"), "test", print)
    for _ in range(2):
        with pytest.raises(DecisionError, match=r"within 0.1s$"):
            extender.filter(waiting, [])
    assert len(server.calls) == 2


@pytest.mark.parametrize("where", ["home", "https", "http"])
def test_a_redirect_is_followed_and_credentials_stay_at_home(serve, where):
    shown = []

    def moved(handler):
        shown.extend(redirects.credentials_of(handler))
        handler.answer(b'{"NodeNames": ["b"]}')

    tls = redirects.asking_for_certificates()
    home = serve(tls, filter=None)
    target = home if where == "home" else serve(tls if where == "https" else None)
    target.replies["moved"] = moved
    home.replies["filter"] = redirects.to(redirects.url(target, "moved"), 308)
    own = {
        "caData": encoded(redirects.AUTHORITY.cert_pem),
        "certData": encoded(redirects.CLIENT.cert_chain_pems[0]),
        "keyData": encoded(redirects.CLIENT.private_key_pem),
    }
    url = home.config["urlPrefix"].replace("//", "//me:secret@")
    assert places(home.config | {"urlPrefix": url, "tlsConfig": own}) == ["b"]
    assert target.calls[-1][1] == home.calls[0][1]
    assert shown == (["Authorization", "certificate"] if where == "home" else [])


def test_redirects_are_bounded(serve):
    fails(serve(filter=redirects.to("filter")).config, "stopped after 10 redirects")


def test_a_password_is_sent_and_never_shown(serve):
    server = serve(filter={"Error": "no"})
    url = server.config["urlPrefix"]
    fails(server.config | {"urlPrefix": url.replace("//", "//me:p%40ss@")}, f"extender {url}: ")
    assert server.calls[0][2]["Authorization"] == f"Basic {b64encode(b'me:p@ss').decode()}"


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


@pytest.fixture
def tls(authority):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("extender.test").configure_cert(context)
    return context


def encoded(blob):
    return b64encode(blob.bytes()).decode()


def test_https_verifies_the_authority_and_the_name(serve, tls, authority, tmp_path):
    extender = serve(tls, filter=ONLY_B).config
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    trusted, named = {"caFile": str(tmp_path / "ca.pem")}, {"serverName": "extender.test"}
    assert places(extender | {"tlsConfig": trusted | named}) == ["b"]
    fails(extender | {"tlsConfig": trusted}, "certificate is not valid for")
    fails(extender | {"tlsConfig": named}, "certificate verify failed")


@pytest.mark.parametrize("lax", [{"tlsConfig": {"insecure": True}}, {"enableHTTPS": True}])
def test_https_without_verifying(serve, tls, lax):
    assert places(serve(tls, filter=ONLY_B).config | lax) == ["b"]


def test_a_client_certificate(serve, tls, authority):
    authority.configure_trust(tls)
    tls.verify_mode = ssl.CERT_REQUIRED
    extender, client = serve(tls, filter=ONLY_B).config, authority.issue_cert("scheduler.test")
    trust = {"caData": encoded(authority.cert_pem), "serverName": "extender.test"}
    own = {
        "certData": encoded(client.cert_chain_pems[0]),
        "keyData": encoded(client.private_key_pem),
    }
    assert places(extender | {"tlsConfig": trust | own}) == ["b"]
    fails(extender | {"tlsConfig": trust}, "filter failed")


@pytest.mark.parametrize(
    ("fields", "error"),
    [
        ({"urlPrefix": "extender"}, "urlPrefix"),
        ({"urlPrefix": "http://"}, "urlPrefix: it names no host"),
        ({"urlPrefix": "http://a b"}, "urlPrefix"),
        ({"urlPrefix": "http://127.0.0.1:port"}, "urlPrefix"),
        ({"httpTimeout": "5"}, "httpTimeout"),
        ({"prioritizeVerb": "p", "weight": 0}, "weight"),
        ({"tlsConfig": {"caFile": "absent.pem"}}, "tlsConfig.caFile"),
        ({"tlsConfig": {"caData": "aGk="}}, "tlsConfig.caData"),
        ({"tlsConfig": {"certData": "aGk="}}, "tlsConfig: the client's certificate"),
    ],
)
def test_bad_configuration(serve, tls, fields, error):
    with pytest.raises(kuberth.InputError, match=rf"extenders\[0\].*{re.escape(error)}"):
        places(serve(tls, filter=ONLY_B).config | fields)
