"""From workloads and policies to bindings."""

import pytest

import kuberth
from kuberth.karmada.settings import GATES
from kuberth.planning.fleets.table import FLEETS
from tests.builders import container, deployment, new, node, pod, resource
from tests.karmada.fleets import AGGREGATED, EVEN, cluster, only, policy

FLEET = [cluster(name) for name in "abc"]
WEB = deployment("web", 2, "1")
WEB["metadata"]["labels"] = {"team": "shop"}
BY_NAME, BY_LABEL = {"name": "web"}, {"labelSelector": {"matchLabels": {"team": "shop"}}}


def sending(to, name, **fields):
    return policy(name, clusterAffinity=only(to), **fields)


def stored(manifest):
    return manifest | {"metadata": manifest["metadata"] | {"uid": "1"}}


def scheduled(*manifests, **options):
    return kuberth.schedule(kuberth.load(*manifests), **options)


def placed(*manifests, **options):
    return {d.name: d.clusters for d in scheduled(*manifests, **options).fleet_decisions}


def derived(workload, *others):
    select = {key: workload[key] for key in ("apiVersion", "kind")}
    world = scheduled(*FLEET, workload, policy(namespace=None, select=select), *others).world
    [made] = world.objects("ResourceBinding") + world.objects("ClusterResourceBinding")
    return made


def test_the_table_of_fleets_lists_every_gate():
    assert set(FLEETS[0].gates) == GATES.keys()


@pytest.mark.parametrize(
    ("loser", "winner"),
    [
        ({"namespace": None, "select": BY_NAME, "spec": {"priority": 9}}, {}),
        ({"select": BY_NAME}, {"spec": {"priority": 1}}),
        ({"select": BY_LABEL}, {"select": BY_NAME}),
        ({}, {"select": BY_LABEL}),
        ({"namespace": "other", "spec": {"priority": 1}}, {}),
        ({"select": {"apiVersion": "apps/v2"}, "spec": {"priority": 1}}, {}),
        ({"select": {"labelSelector": {"matchLabels": {"team": "x"}}}}, {"namespace": None}),
    ],
)
def test_which_policy_wins(loser, winner):
    found = placed(*FLEET, WEB, sending("a", "first", **loser), sending("b", "second", **winner))
    assert found == {"web-deployment": {"b": 2}}


def test_equal_policies_go_by_name():
    assert placed(*FLEET, WEB, sending("a", "z"), sending("b", "y")) == {"web-deployment": {"b": 2}}


def test_a_policy_keeps_its_claim_unless_it_is_preempted():
    before = scheduled(*FLEET, WEB, stored(sending("a", "old"))).world
    rival = sending("b", "new", select=BY_NAME, spec={"priority": 1, "preemption": "Always"})
    with pytest.warns(kuberth.InputWarning, match="PropagationPolicy default/old has claimed"):
        assert placed(before, rival) == {"web-deployment": {"a": 2}}
    gates = {"PropagationPolicyPreemption": True}
    assert placed(before, rival, feature_gates=gates) == {"web-deployment": {"b": 2}}
    released = sending("a", "old", select={"name": "other"})
    assert placed(before, rival, released) == {"web-deployment": {"b": 2}}


def test_edits_reach_the_binding():
    first = stored(policy(clusterAffinity=only("a"), replicaScheduling=AGGREGATED))
    before = scheduled(*FLEET, WEB, first).world
    assert placed(before) == {}
    assert placed(before, deployment("web", 5, "1")) == {"web-deployment": {"a": 5}}
    moved = policy(clusterAffinity={"exclude": ["a"]}, replicaScheduling=EVEN)
    del moved["metadata"]["namespace"]
    assert placed(before, moved) == {"web-deployment": {"b": 1, "c": 1}}
    without_workload = *FLEET, *before.objects("ResourceBinding")
    assert placed(*without_workload, moved) == {"web-deployment": {"b": 1, "c": 1}}
    assert placed(*without_workload, deployment("web", 5, "1")) == {"web-deployment": {"a": 5}}


def test_a_lazy_policy_waits_for_its_workload():
    lazy = {"spec": {"activationPreference": "Lazy"}}
    before = scheduled(*FLEET, WEB, sending("a", "p", **lazy)).world
    with pytest.warns(kuberth.InputWarning, match="is lazy"):
        assert placed(before, sending("b", "p", **lazy)) == {"web-deployment": {"a": 2}}
    grown = deployment("web", 3, "1")
    assert placed(before, sending("b", "p", **lazy), grown) == {"web-deployment": {"b": 3}}


def test_the_webhooks_defaults():
    bare = policy(spreadConstraints=[{"maxGroups": 2}], replicaScheduling={})
    [made] = scheduled(*FLEET, WEB, bare).world.objects("ResourceBinding")
    assert made["spec"]["placement"] == {
        "spreadConstraints": [{"spreadByField": "cluster", "minGroups": 1, "maxGroups": 2}],
        "replicaScheduling": EVEN,
    }


def test_requests_are_read_as_karmada_reads_them():
    limited = {"name": "limited", "resources": {"limits": {"cpu": "500m", "memory": "1Gi"}}}
    workload = deployment(
        "web",
        3,
        containers=[container("1"), limited],
        initContainers=[container("100m", "2Gi", name="sidecar", restartPolicy="Always")],
        nodeSelector={"disk": "ssd"},
    )
    assert derived(workload)["spec"]["replicaRequirements"] == {
        "nodeClaim": {"nodeSelector": {"disk": "ssd"}},
        "resourceRequest": {"cpu": "1500m", "memory": "2Gi"},
    }


@pytest.mark.parametrize(
    ("version", "kind", "spec", "expected"),
    [
        ("batch/v1", "Job", {"parallelism": 5, "completions": 3}, ("ResourceBinding", 3)),
        ("apps/v1", "DaemonSet", {}, ("ResourceBinding", None)),
        ("v1", "ConfigMap", {}, ("ResourceBinding", None)),
        ("rbac.authorization.k8s.io/v1", "ClusterRole", {}, ("ClusterResourceBinding", None)),
    ],
)
def test_kinds(version, kind, spec, expected):
    pods = {key: WEB["spec"][key] for key in ("selector", "template")}
    made = derived(new(resource(version, kind, "a:b", spec=pods | spec)))
    assert made["metadata"]["name"] == f"a.b-{kind.lower()}"
    assert (made["kind"], made["spec"].get("replicas")) == expected


def test_a_kind_with_unknown_replicas_is_named():
    with pytest.warns(kuberth.InputWarning, match="cannot read replicas from Widget.example.com"):
        derived(new(resource("example.com/v1", "Widget", "w", spec={"replicas": 3})))


def test_only_what_no_policy_takes_runs_on_the_hub():
    pods = policy("pods", select={"apiVersion": "v1", "kind": "Pod", "name": "sent"})
    system = deployment("dns", 1, namespace="kube-system")
    manifests = node("hub"), WEB, system, pod("sent"), pod("own"), policy(namespace=None), pods
    result = scheduled(*FLEET, *manifests)
    assert sorted(each.name[:3] for each in result.decisions) == ["dns", "own"]
    assert sorted(each.name for each in result.fleet_decisions) == ["sent-pod", "web-deployment"]
    nodes = {p["metadata"]["name"]: p["spec"].get("nodeName") for p in result.world.objects("Pod")}
    assert (nodes["sent"], nodes["own"]) == (None, "hub")


def test_groups_and_priorities_come_from_the_policy():
    urgent = resource("scheduling.k8s.io/v1", "PriorityClass", "urgent", value=5)
    source = {"priorityClassSource": "KubePriorityClass", "priorityClassName": "urgent"}
    rules = {"replicaScheduling": AGGREGATED}
    rules["workloadAffinity"] = {"antiAffinity": {"groupByLabelKey": "team"}}
    api = WEB | {"metadata": WEB["metadata"] | {"name": "api"}}
    first = policy("api", select={"name": "api"}, spec={"schedulePriority": source}, **rules)
    gates = {"WorkloadAffinity": True, "PriorityBasedScheduling": True}
    found = placed(
        cluster("a", 99),
        cluster("b"),
        urgent,
        WEB,
        api,
        policy(**rules),
        first,
        feature_gates=gates,
    )
    assert list(found.items()) == [("api-deployment", {"a": 2}), ("web-deployment", {"b": 2})]


@pytest.mark.parametrize(
    ("fields", "path"),
    [
        ({"spec": {"resourceSelectors": []}}, "resourceSelectors"),
        ({"select": {"namespace": "other"}}, r"resourceSelectors\[0\].namespace"),
        ({"spec": {"priority": "high"}}, "priority"),
        ({"clusterAffinities": [only("a")]}, "placement.*affinityName"),
        ({"spreadConstraints": [{"spreadByField": "region"}]}, "placement.spreadConstraints"),
        ({"spreadConstraints": [{"minGroups": 3, "maxGroups": 2}]}, "placement.*maxGroups"),
        ({"replicaScheduling": {"replicaSchedulingType": "divided"}}, "placement.*SchedulingType"),
    ],
)
def test_what_karmada_would_refuse(fields, path):
    with pytest.raises(
        kuberth.InputError, match=f"PropagationPolicy default/policy: spec.{path}: "
    ):
        kuberth.load(policy(**fields))


def test_a_misspelt_field_is_named():
    with pytest.warns(kuberth.InputWarning, match="clusterName: .* did you mean clusterNames"):
        kuberth.load(policy(clusterAffinity={"clusterName": ["a"]}))
