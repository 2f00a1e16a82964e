"""Rebalancing, decision groups, changes before a drain, and the worlds that plans leave."""

import random
from datetime import UTC, datetime

import pytest

import kuberth
from kuberth import compare_fleet, drain_fleet, resilience_fleet
from tests.builders import deployment, new, node, resource
from tests.karmada.fleets import AGGREGATED, DUPLICATED, DYNAMIC, EVEN, binding, cluster, only
from tests.karmada.fleets import policy as propagation
from tests.ocm import hubs
from tests.planning.test_fleet_losses import APP, HUB, WEB, blockers, moves

NOW = datetime(2026, 6, 1, tzinfo=UTC)
DEPLOYMENT = {"apiVersion": "apps/v1", "kind": "Deployment", "namespace": "default", "name": "web"}


def ends(plan):
    return {each.subject: each.end for each in plan.subjects}


def rebalancer(created=None, result=None, workload=DEPLOYMENT):
    made = resource(
        "apps.karmada.io/v1alpha1",
        "WorkloadRebalancer",
        "again",
        None,
        meta={"creationTimestamp": created},
        spec={"workloads": [workload]},
    )
    if result:
        made["status"] = {"observedWorkloads": [{"workload": workload, "result": result}]}
    return made if created else new(made)


@pytest.fixture(scope="module")
def lopsided():
    """All of web runs on a, and was scheduled at NOW, before b came."""
    first = kuberth.load(
        cluster("a"), deployment("web", 6, "1"), propagation(replicaScheduling=DYNAMIC)
    )
    return kuberth.load(kuberth.schedule(first, now=NOW).world, cluster("b"))


def test_a_rebalancer_in_a_change_or_afresh_spreads_once(lopsided):
    assert compare_fleet(lopsided, cluster("b"), now=NOW).moves == ()
    for change, afresh in ([rebalancer()], False), ([], True):
        plan = compare_fleet(lopsided, *change, afresh=afresh, now=NOW)
        assert ends(plan) == {WEB: {"a": 3, "b": 3}}
        assert compare_fleet(plan.world, cluster("c")).moves == ()


@pytest.mark.parametrize(
    ("created", "result", "is_moved"),
    [
        (None, None, True),
        ("2026-06-02T00:00:00Z", None, True),
        ("2026-06-02T00:00:00Z", "Successful", False),
        ("2026-06-02T00:00:00Z", "Failed", False),
    ],
)
def test_a_rebalancer_in_the_input_acts_unless_it_has_finished(lopsided, created, result, is_moved):
    done = kuberth.schedule(kuberth.load(lopsided, rebalancer(created, result)), now=NOW)
    assert [each.clusters for each in done.fleet_decisions] == [{"a": 3, "b": 3}] * is_moved
    assert not kuberth.schedule(kuberth.load(done.world, cluster("c"))).fleet_decisions


@pytest.mark.parametrize(
    ("stored", "change", "warning"),
    [
        ([rebalancer("2026-05-01T00:00:00Z")], cluster("b"), "was scheduled after"),
        ([rebalancer("2026-06-02T00:00:00Z", "Successful")], rebalancer(), "has finished"),
        ([], rebalancer(workload=DEPLOYMENT | {"name": "typo"}), "has no binding"),
    ],
)
def test_a_rebalancer_that_does_nothing_is_named(lopsided, stored, change, warning):
    with pytest.warns(kuberth.InputWarning, match=warning):
        assert compare_fleet(kuberth.load(lopsided, *stored), change).moves == ()


def test_a_placement_afresh_loses_its_hold():
    wanted = hubs.placement(numberOfClusters=1)
    world = kuberth.load(*HUB, wanted, hubs.decision("app", "c"))
    assert compare_fleet(world, wanted).moves == ()
    assert moves(compare_fleet(world, afresh=True).moves) == [("c", "a", None)]


def test_decision_groups_that_change_are_shown():
    def groups(plan):
        return [[(g.name, g.clusters) for g in each.after] for each in plan.regrouped]

    canary = {"labelSelector": {"matchLabels": {"canary": "yes"}}}
    strategy = {"decisionGroups": [{"groupName": "canary", "groupClusterSelector": canary}]}
    staged = hubs.placement(decisionStrategy={"groupStrategy": strategy})
    world = kuberth.load(*HUB, hubs.cluster("a", {"canary": "yes"}), staged)
    plan = compare_fleet(world, hubs.placement())
    assert (plan.moves, groups(plan)) == ((), [[("", ("a", "b", "c"))]])
    assert groups(drain_fleet(world, "a")) == [[("", ("b", "c"))]]
    assert groups(compare_fleet(world, staged)) == []
    assert groups(drain_fleet(kuberth.load(*HUB, hubs.placement()), "a")) == []


def with_condition(status, kind="ManagedClusterConditionAvailable"):
    return hubs.cluster("b") | {"status": {"conditions": [{"type": kind, "status": status}]}}


@pytest.mark.parametrize("size", [None, 1])
@pytest.mark.parametrize(
    ("other", "survives"),
    [
        (with_condition("True"), True),
        (with_condition("False"), False),
        (with_condition("Unknown"), False),
        (with_condition("True", "HubAcceptedManagedCluster"), False),
        (hubs.cluster("b", taints=[hubs.taint(f"{hubs.GROUP}/unreachable")]), False),
        (hubs.cluster("b", taints=[hubs.taint(f"{hubs.GROUP}/unavailable")]), False),
    ],
)
def test_a_managed_cluster_that_is_lost_already_is_no_survivor(other, survives, size):
    wanted = hubs.placement(numberOfClusters=size, tolerations=[{"operator": "Exists"}])
    world = kuberth.load(*hubs.everything(), hubs.cluster("a"), other, wanted)
    assert drain_fleet(world, "a").feasible == survives
    assert resilience_fleet(world).resilient == survives


def test_a_change_cannot_count_on_a_lost_cluster():
    hub = *hubs.everything(), hubs.cluster("a"), with_condition("False")
    world = kuberth.load(*hub, hubs.placement(numberOfClusters=1))
    plan = compare_fleet(world, hubs.cluster("a", taints=[hubs.taint("retiring")]))
    assert blockers(plan.blockers) == [(APP, {}, "NotReady")]

    world = kuberth.load(cluster("a"), binding(4), binding(1, DUPLICATED, name="agent"))
    assert compare_fleet(world, cluster("b", ready="False")).feasible
    plan = compare_fleet(world, cluster("b", ready="False"), afresh=True)
    assert blockers(plan.blockers) == [(WEB, {}, "NotReady")]


def test_a_change_and_a_drain_are_one_plan():
    world = kuberth.load(
        cluster("a"), deployment("web", 4, "1"), propagation(replicaScheduling=DYNAMIC)
    )
    assert not drain_fleet(world, "a").feasible
    plan = drain_fleet(world, "a", change=cluster("b"), afresh=True)
    assert (plan.feasible, moves(plan.moves)) == (True, [("a", "b", 4)])
    assert [(each.start, each.end) for each in plan.subjects] == [({"a": 4}, {"b": 4})]
    for replicas in 12, 99:  # The first fits until the drain, and the second never does.
        plan = drain_fleet(world, "a", change=[cluster("b"), deployment("web", replicas, "1")])
        assert [each.subject for each in plan.blockers] == [WEB]


def test_a_members_nodes_keep_the_change_for_the_drain():
    world = kuberth.load(cluster("a"), cluster("b"), binding(4, on={"a": 4}))
    members = {"b": kuberth.load(node("n1", cpu="6"))}
    for replicas, fits in (2, True), (3, False):
        more = binding(replicas, name="api", clusterAffinity=only("b"))
        assert drain_fleet(world, "a", change=more, members=members).feasible == fits


@pytest.mark.parametrize("seed", range(12))
def test_the_world_after_a_drain_reads_back_as_the_plan_ends(seed, tmp_path):
    dice = random.Random(seed)
    ways = DYNAMIC, AGGREGATED, EVEN, DUPLICATED
    objects = [cluster(name, dice.randint(8, 30)) for name in "abc"]
    objects += [binding(dice.randint(1, 6), dice.choice(ways), name=f"w{n}") for n in range(4)]
    objects += [*HUB, *(hubs.placement(f"p{n}", numberOfClusters=n or None) for n in range(4))]
    change = [cluster("d"), hubs.cluster("d", cpu=1)][: dice.randint(0, 2)]
    plan = drain_fleet(kuberth.load(*objects), "a", change=change, afresh=dice.random() < 0.5)
    plan.world.save(tmp_path / "after.json")
    saved = kuberth.load(tmp_path / "after.json")

    written = {subject: {} for subject in ends(plan)}
    for each in saved.objects("ResourceBinding"):
        on = {target["name"]: target["replicas"] for target in each["spec"].get("clusters", ())}
        written[f"ResourceBinding/default/{each['metadata']['name']}"] = on
    for each in saved.objects("PlacementDecision"):
        owner = each["metadata"]["labels"][f"{hubs.GROUP}/placement"]
        on = dict.fromkeys(choice["clusterName"] for choice in each["status"]["decisions"])
        written[f"Placement/default/{owner}"] |= on
    assert written == ends(plan)
    clusters = {each["metadata"]["name"]: each for each in saved.objects("Cluster")}
    assert "a" not in {*clusters, *(c["metadata"]["name"] for c in saved.objects("ManagedCluster"))}
    for name, each in clusters.items():
        used = each["status"]["resourceSummary"].get("allocated", {}).get("cpu", 0)
        assert int(used) == sum(on.get(name) or 0 for on in written.values())


def test_a_resource_that_a_cluster_lacks_overloads_it():
    needs = {"replicaRequirements": {"resourceRequest": {"nvidia.com/gpu": "1"}}}
    world = kuberth.load(cluster("a"), cluster("b"), binding(2, EVEN, spec=needs))
    assert drain_fleet(world, "a").overloaded == ("b",)


def test_a_propagated_definition_enables_its_api_where_it_goes():
    versions = [{"name": "v1", "served": True}, {"name": "v0", "served": False}]
    spec = {"group": "x.io", "names": {"kind": "Foo", "plural": "foos"}, "versions": versions}
    api = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}
    crd = new(resource(*api.values(), "foos.x.io", None, spec=spec))

    def member(name):
        made = cluster(name)
        listed = {"groupVersion": api["apiVersion"], "resources": [{"kind": api["kind"]}]}
        made["status"]["apiEnablements"] = [listed]
        return made

    def sent(version):
        return (
            new(resource(f"x.io/{version}", "Foo", version, "default")),
            propagation(version, select={"apiVersion": f"x.io/{version}", "kind": "Foo"}),
        )

    to_some = propagation("crd", namespace=None, select=api, clusterAffinity=only("a", "c"))
    world = kuberth.load(member("a"), member("b"), *sent("v1"), *sent("v0"), crd, to_some)
    with pytest.warns(kuberth.InputWarning, match="cannot read replicas"):
        done = kuberth.schedule(world)
    found = {each.name: list(each.clusters) for each in done.fleet_decisions if each.namespace}
    assert found == {"v1-foo": ["a"], "v0-foo": []}

    kinds = "Cluster", "ResourceBinding", "ClusterResourceBinding"
    dump = kuberth.load(*(obj for kind in kinds for obj in done.world.objects(kind)))
    for start in done.world, dump:
        plan = drain_fleet(start, "a", change=member("c"))
        assert ends(plan)["ResourceBinding/default/v1-foo"] == {"c": None}


@pytest.mark.parametrize(
    ("fleet", "change", "why"),
    [
        ("Karmada", node("n"), "no policy selects it"),
        ("Karmada", resource("v1", "Service", "web", "default"), "no policy selects it"),
        ("Karmada", deployment("other", 1), "no policy selects it"),
        ("Karmada", hubs.placement(), "is for Open Cluster Management"),
        ("OCM", deployment("web", 1), "no policy selects it"),
        ("OCM", propagation(), "is for Karmada, of which the input has no clusters"),
    ],
)
def test_a_change_that_this_fleet_does_not_read_is_no_all_clear(fleet, change, why):
    member = cluster("a") if fleet == "Karmada" else hubs.cluster("a")
    world = kuberth.load(member)
    with pytest.raises(kuberth.InputError, match=f"{why}.*holds nothing to try"):
        compare_fleet(world, new(change))
    with pytest.warns(kuberth.InputWarning) as caught:
        compare_fleet(world, new(change), member)
    assert any(why in str(w.message) and "is skipped" in str(w.message) for w in caught)


@pytest.mark.parametrize(
    ("strategy", "on", "survives"),
    [(DYNAMIC, {"a": 2, "b": 2}, False), (DYNAMIC, {"b": 4}, True), (DUPLICATED, None, True)],
)
def test_a_change_that_makes_a_cluster_unready_strands_what_needs_it(strategy, on, survives):
    unready = cluster("a")
    unready["status"]["conditions"] = [{"type": "Ready", "status": "False"}]
    world = kuberth.load(cluster("a"), cluster("b"), binding(4, strategy, on=on))
    causes = [each.cause for each in compare_fleet(world, unready).blockers]
    assert causes == ["NotReady"] * (not survives)
    assert drain_fleet(world, "a", change=unready).feasible
