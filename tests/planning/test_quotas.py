"""What quotas allow: by example, and beside the real API server."""

import pytest

import kuberth
from kuberth.api.capacity import capacity
from tests.builders import (
    HOSTNAME,
    apart,
    claim,
    container,
    deployment,
    new,
    node,
    pod,
    pod_term,
    resource,
    storage_class,
)
from tests.controlplane.client import ApiError
from tests.controlplane.processes import eventually

MOST = 8
CLASSES = (
    resource("scheduling.k8s.io/v1", "PriorityClass", "gold", value=5),
    resource("node.k8s.io/v1", "RuntimeClass", "vm", handler="vm")
    | {"overhead": {"podFixed": {"cpu": "500m"}}},
)
NODE = node("a", "64", "1Ti", offers={"example.com/gpu": "64", "hugepages-2Mi": "1Gi"})


def quota(hard, used=None, namespace="default", **spec):
    status = {"hard": hard, "used": used} if used else {}
    return resource("v1", "ResourceQuota", "team", namespace, spec={"hard": hard, **spec}) | {
        "status": status
    }


def count(objects, *templates, **options):
    [found] = capacity(kuberth.load(NODE, *CLASSES, *objects), *templates, **options)
    return found


def sized(name="main", **resources):
    return {"name": name, "image": "app", "resources": resources}


def by_class(operator, *values):
    scope = {"scopeName": "PriorityClass", "operator": operator, "values": list(values)}
    return {"scopeSelector": {"matchExpressions": [scope]}}


TWO = {"pods": "2"}
CPU = {"containers": [container("1")]}
BURST = {"containers": [sized(requests={"cpu": "500m"}, limits={"cpu": "1"})]}
GOLD = {"priorityClassName": "gold"}
AFAR = {"affinity": apart(pod_term(HOSTNAME, "other", namespaceSelector={}))}
# Limits, the rest of the quota's spec, the pod's spec, and how many of at most MOST are let in.
CASES = [
    ({"count/pods": "3"}, {}, {}, 3),
    ({"cpu": "2500m"}, {}, CPU, 2),
    ({"requests.cpu": "2", "limits.cpu": "3"}, {}, BURST, 3),
    ({"limits.cpu": "3"}, {}, CPU, 0),
    ({"memory": "1Gi"}, {}, CPU, 0),
    ({"cpu": "3"}, {}, CPU | {"initContainers": [sized("setup")]}, 0),
    ({"cpu": "6"}, {}, CPU | {"initContainers": [container("3", name="setup")]}, 2),
    (
        {"cpu": "6"},
        {},
        CPU | {"initContainers": [container("2", name="x", restartPolicy="Always")]},
        2,
    ),
    ({"cpu": "3"}, {}, CPU | {"runtimeClassName": "vm"}, 2),
    ({"limits.cpu": "3"}, {}, BURST | {"runtimeClassName": "vm"}, 2),
    ({"cpu": "4", "limits.memory": "1Gi"}, {}, {"resources": {"requests": {"cpu": "2"}}}, 2),
    ({"cpu": "0"}, {}, {"containers": [container("0")]}, MOST),
    ({"requests.ephemeral-storage": "0"}, {}, CPU, MOST),
    ({"requests.example.com/gpu": "5"}, {}, {"asks": {"example.com/gpu": "2"}}, 2),
    ({"limits.example.com/gpu": "1"}, {}, {"asks": {"example.com/gpu": "2"}}, MOST),
    ({"hugepages-2Mi": "6Mi"}, {}, {"cpu": "1", "asks": {"hugepages-2Mi": "2Mi"}}, 3),
    (TWO, {"scopes": ["BestEffort"]}, {}, 2),
    (TWO, {"scopes": ["BestEffort"]}, CPU, MOST),
    (TWO, {"scopes": ["NotBestEffort"]}, CPU, 2),
    (TWO, {"scopes": ["Terminating"]}, {}, MOST),
    (TWO, {"scopes": ["Terminating"]}, {"activeDeadlineSeconds": 60}, 2),
    (TWO, {"scopes": ["NotTerminating", "NotBestEffort"]}, {}, MOST),
    (TWO, {"scopes": ["CrossNamespacePodAffinity"]}, AFAR, 2),
    (TWO, {"scopes": ["CrossNamespacePodAffinity"]}, {}, MOST),
    (TWO, {"scopes": ["PriorityClass"]}, {}, MOST),
    (TWO, by_class("Exists"), GOLD, 2),
    (TWO, by_class("DoesNotExist"), {}, 2),
    (TWO, by_class("In", "gold"), GOLD, 2),
    (TWO, by_class("In", "gold"), {}, MOST),
    (TWO, by_class("NotIn", "gold"), GOLD, MOST),
    (TWO, by_class("NotIn", "gold"), {}, 2),
]


@pytest.mark.parametrize(("hard", "scopes", "spec", "expected"), CASES)
def test_what_a_quota_lets_in(hard, scopes, spec, expected):
    found = count([quota(hard, **scopes)], new(pod("web", **spec)), limit=MOST)
    assert found.count == expected
    assert found.stop == ("LimitReached" if expected == MOST else "QuotaExceeded")


def test_the_api_server_lets_in_as_many(plane):
    client = plane.client()

    def add_quota(namespace, hard, scopes):
        client.create(new(resource("v1", "Namespace", namespace)))
        return client.create(new(quota(hard, dict.fromkeys(hard, "0"), namespace, **scopes)))

    def is_let_in(namespace, name, spec, query=""):
        path = client.collection("v1", "Pod", namespace) + query
        try:
            return bool(client.request("POST", path, new(pod(name, namespace=namespace, **spec))))
        except ApiError as error:
            if "quota" not in str(error):
                raise
            return False

    for each in CLASSES:
        client.create(new(each))
    # The server learns of quotas in order, so once it heeds this one's change it knows them all.
    last = add_quota("last", TWO, {})
    for number, (hard, scopes, _, _) in enumerate(CASES):
        add_quota(f"case-{number}", hard, scopes)
    client.patch(last, {"status": {"used": TWO}}, "status")
    eventually(lambda: not is_let_in("last", "web", {}, "?dryRun=All"), "the last quota")
    counts = [
        sum(is_let_in(f"case-{number}", f"web-{n}", spec) for n in range(min(expected + 1, 4)))
        for number, (_, _, spec, expected) in enumerate(CASES)
    ]
    assert counts == [min(expected, 4) for *_, expected in CASES]


def test_the_line_that_binds_is_named():
    hard, used = {"pods": "10", "requests.memory": "8Gi"}, {"requests.memory": "3Gi"}
    found = count([quota(hard, used)], pod("web", "1", "2Gi"))
    assert [(line.resource, line.allows) for line in found.quotas] == [
        ("requests.memory", 2),
        ("pods", 10),
    ]
    assert found.message == (
        "ResourceQuota default/team limits requests.memory to 8Gi: "
        "3Gi is in use, and each copy takes 2Gi"
    )


def test_the_nodes_may_bind_first():
    found = count([quota({"pods": "100"})], pod("web", "32"))
    assert (found.count, found.stop) == (2, "Unschedulable")


def test_pods_count_where_the_status_lags():
    pods = pod("runs", on="a"), pod("waits"), pod("done", status={"phase": "Succeeded"})
    others = pod("elsewhere", namespace="other"), quota({"pods": "0"}, namespace="other")
    assert count([quota({"pods": "5"}, {"pods": "1"}), *pods, *others], pod("web")).count == 3
    assert count([quota({"count/pods": "5"}), *pods], pod("web")).count == 2


def test_a_set_is_charged_whole():
    members = deployment("web", 3, "1"), deployment("db", 1, "2")
    assert count([quota({"cpu": "14"})], *members, together=True).count == 2


@pytest.mark.parametrize(
    "hard",
    [
        {"persistentvolumeclaims": "3"},
        {"requests.storage": "5Gi"},
        {"disk.storageclass.storage.k8s.io/requests.storage": "5Gi"},
    ],
)
def test_the_claims_of_copies_are_charged(hard):
    scratch = {"ephemeral": {"volumeClaimTemplate": {"spec": claim("tmp", "2Gi")["spec"]}}}
    template = pod("job", volumes=[scratch | {"name": "tmp"}])
    assert count([quota(hard), storage_class(), claim("old")], template).count == 2


def test_a_bad_quota_is_named():
    with pytest.raises(kuberth.InputError, match=r"ResourceQuota default/team: spec.hard\[cpu\]"):
        count([quota({"cpu": "lots"})], pod("web"))
