import json

import pytest

from tests.ocm import hubs
from tests.ocm.hubs import GROUP, cluster, placement, policy, predicate
from tests.serve.ocm.hub import Hub

PATH = "/debug/placements/"
SPEC = {
    "predicates": [predicate({"env": "prod"})],
    "prioritizerPolicy": policy("Exact", ResourceAllocatableCPU=2, Steady=1),
}


@pytest.fixture(scope="module")
def hub(ocm_plane):
    prod = {"env": "prod"}
    with Hub(ocm_plane) as hub:
        hub.create(*hubs.everything("default", "other"), cluster("dev"))
        hub.create(cluster("a", prod, cpu=1), cluster("b", prod, cpu=2), cluster("bare", prod))
        hub.create(cluster("down", prod, taints=[hubs.taint("down")]), hubs.decision("app", "a"))
        hub.create(placement(**SPEC), placement(namespace="other"))
        hub.start("--authorization-webhook-cache-unauthorized-ttl=0s", command="ocm-debug")
        yield hub


def ask(hub, rest="", body=None, user="admin", method=None):
    body = json.dumps(body) if isinstance(body, dict) else body
    answer = hub.call(PATH + rest, user, method=method or ("POST" if body else "GET"), body=body)
    return answer.status, json.loads(answer.text)


def test_a_stored_and_a_posted_placement_get_the_same_answer(hub):
    status, answer = ask(hub, "default/app")
    assert (status, answer) == ask(hub, body=placement(**SPEC))
    assert answer.pop("placement")["metadata"] == {"name": "app", "namespace": "default"}
    assert answer == {
        "filteredPipelineResults": [
            {"name": "Predicate", "filteredClusters": ["a", "b", "bare", "down"]},
            {"name": "Predicate,TaintToleration", "filteredClusters": ["b", "bare", "a"]},
        ],
        "prioritizeResults": [
            {"name": "ResourceAllocatableCPU", "weight": 2, "scores": {"a": -100, "b": 100}},
            {"name": "Steady", "weight": 1, "scores": {"a": 100, "b": 0, "bare": 0}},
        ],
        "aggregatedScores": [
            {"clusterName": "b", "score": 200},
            {"clusterName": "bare", "score": 0},
            {"clusterName": "a", "score": -100},
        ],
    }
    assert hub.pages() == [["a"]]


def test_a_posted_placement_gets_no_defaults_and_may_be_misconfigured(hub):
    weightless = {"mode": "Exact", "configurations": [{"scoreCoordinate": {"builtIn": "Steady"}}]}
    assert "prioritizeResults" not in ask(hub, body=placement(prioritizerPolicy=weightless))[1]
    status, answer = ask(hub, body=placement(tolerations=[{"value": "x"}]))
    assert (status, answer.keys()) == (200, {"placement", "filteredPipelineResults"})
    assert len(answer["filteredPipelineResults"]) == 1


@pytest.mark.parametrize(
    ("request_", "status", "error"),
    [
        ({"rest": "app"}, 400, "namespace and name required"),
        ({"rest": "a/b/c"}, 400, "unexpected key format"),
        ({"rest": "default/none"}, 404, "placement 'none' not found"),
        ({"rest": "default/app", "method": "DELETE"}, 405, "method DELETE not allowed"),
        ({"body": "{"}, 400, "failed to unmarshal"),
        ({"body": "[]"}, 400, "failed to unmarshal"),
        ({"body": b'{"kind": "\xff"}'}, 400, "failed to unmarshal"),
        ({"body": {"spec": {"predicates": 1}}}, 400, "spec.predicates"),
        ({"body": "{}".ljust(2**20 + 1)}, 400, "too large"),
        ({"rest": "default/app", "user": None}, 401, "Unauthorized"),
    ],
    ids=range(10),
)
def test_refusals(hub, request_, status, error):
    found, answer = ask(hub, **request_)
    assert (found, list(answer)) == (status, ["error"])
    assert error in answer["error"]


def test_a_body_of_just_the_limit_is_taken(hub):
    assert ask(hub, body=json.dumps(placement()).ljust(2**20))[0] == 200


def test_an_open_path_still_takes_a_caller_with_rights_in_the_namespace(hub):
    first = hub.process, hub.port
    hub.start(f"--authorization-always-allow-paths={PATH}*", command="ocm-debug")
    try:
        refusals = [ask(hub, "other/app", user=user) for user in (None, "alice")]
    finally:
        hub.process, hub.port = first
    assert refusals == [
        (401, {"error": "Unauthorized"}),
        (403, {"error": "Forbidden: 'alice' may not get placements"}),
    ]


def test_rights_go_by_path_verb_and_namespace(hub):
    def statuses():
        gets = [ask(hub, rest, user="alice") for rest in ("default/app", "other/app", "other/none")]
        posts = [ask(hub, body=placement(namespace=n), user="alice") for n in ("default", "other")]
        return [status for status, _ in gets + posts]

    def placements(verb):
        return [{"apiGroups": [GROUP], "resources": ["placements"], "verbs": [verb]}]

    hub.grant("alice", placements("get"), "default")
    assert statuses() == [403] * 5
    hub.grant("alice", [{"nonResourceURLs": [f"{PATH}*"], "verbs": ["get", "post"]}])
    hub.until(lambda: statuses() == [200, 403, 403, 403, 403], "she could read her own")
    hub.grant("alice", placements("create"), "other")
    hub.until(lambda: statuses() == [200, 403, 403, 403, 200], "she could post to the other")
    assert [hub.call(path, "alice").status for path in ("/metrics", "/readyz")] == [403, 200]
