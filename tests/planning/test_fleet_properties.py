"""What-ifs on random fleets. The plain way to an answer edits the objects and schedules them."""

import random
from collections import Counter, defaultdict
from copy import deepcopy
from datetime import datetime

import pytest

import kuberth
from kuberth.api.fleet_plans import compare_fleet, drain_fleet, resilience_fleet
from tests.builders import deployment
from tests.karmada.dice import random_binding, random_cluster
from tests.karmada.fleets import EVEN, policy
from tests.ocm import hubs

NOW = datetime.fromisoformat(hubs.NOW)
NAMES = [f"c{n}" for n in range(6)]
KINDS = "Cluster", "ResourceBinding", *hubs.VERSIONS


def member(dice, name):
    """Without resource models, whose grades would round the room between two plain passes."""
    cluster = random_cluster(dice, name)
    cluster["spec"].pop("resourceModels", None)
    return cluster


def karmada(dice):
    yield from (member(dice, name) for name in NAMES)
    for n in range(10):
        yield random_binding(dice, NAMES, f"app-{n}")


def ocm(dice):
    yield from hubs.everything()
    for name in NAMES:
        yield hubs.cluster(name, {"tier": dice.choice("ab")}, cpu=dice.randint(1, 100))
    for n in range(10):
        yield hubs.placement(
            f"app-{n}",
            numberOfClusters=dice.choice([None, None, 1, 2, 3, 5]),
            predicates=dice.choice([None, [hubs.predicate({"tier": "a"})]]),
            prioritizerPolicy=hubs.policy(ResourceAllocatableCPU=dice.randint(0, 3)),
        )


def units(clusters):
    return +Counter({name: 1 if n is None else n for name, n in clusters.items()})


def held(world):
    found = {}
    for each in world.objects("ResourceBinding"):
        spec = each["spec"]
        has_replicas = spec["replicas"] or spec.get("replicaRequirements")
        clusters = spec.get("clusters") or ()
        on = {c["name"]: c.get("replicas", 0) if has_replicas else None for c in clusters}
        found[f"ResourceBinding/default/{each['metadata']['name']}"] = units(on)
    for each in world.objects("PlacementDecision"):
        on = (choice["clusterName"] for choice in each["status"].get("decisions") or ())
        found[f"Placement/default/{each['metadata']['labels'][f'{hubs.GROUP}/placement']}"] = (
            Counter(on)
        )
    return found


def followed(plan, before):
    """Where everything is after the plan, which may take only what is there."""
    after = defaultdict(Counter, deepcopy(before))
    for each in (*plan.moves, *plan.dropped):
        after[each.subject].subtract(units({each.source: each.replicas} if each.source else {}))
        after[each.subject].update(units({each.target: each.replicas} if each.target else {}))
    for each in plan.blockers:
        after[each.subject].subtract(units(each.clusters))
    assert all(n >= 0 for clusters in after.values() for n in clusters.values())
    return {subject: +clusters for subject, clusters in after.items()}


def at_rest(world):
    while held(world) != held(world := kuberth.schedule(world, now=NOW).world):
        pass
    return world


def plainly(world, lost):
    objects = [each for kind in KINDS for each in world.objects(kind)]
    for spec in (each["spec"] for each in objects if each["kind"] == "ResourceBinding"):
        spec["clusters"] = [each for each in spec.get("clusters") or () if each["name"] not in lost]
    left = (each for each in objects if each["metadata"]["name"] not in lost)
    return held(kuberth.schedule(kuberth.load(*left), now=NOW).world)


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.parametrize("fleet", [karmada, ocm])
def test_a_drain_accounts_for_every_replica_and_equals_the_plain_way(fleet, seed):
    dice = random.Random(seed)
    world, lost = kuberth.load(*fleet(dice)), dice.sample(NAMES, dice.randint(1, 4))
    plan, rested = drain_fleet(world, *lost, now=NOW), at_rest(world)
    before = held(rested)
    after = followed(plan, before)

    assert not any(name in clusters for clusters in after.values() for name in lost)
    stranded = {each.subject: units(each.clusters).total() for each in plan.blockers}
    assert all(stranded.values())
    for each in kuberth.schedule(world, now=NOW).fleet_decisions:
        if each.placed and each.replicas:
            assert after[each.subject].total() + stranded.get(each.subject, 0) == each.replicas
    assert after == plainly(rested, lost)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("fleet", [karmada, ocm])
def test_each_loss_strands_what_its_own_drain_does(fleet, seed):
    world = kuberth.load(*fleet(random.Random(seed)))
    for loss in resilience_fleet(world, now=NOW).losses:
        assert loss.stranded == drain_fleet(world, loss.name, now=NOW).blockers


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("fleet", [karmada, ocm])
def test_a_comparison_leads_to_where_applying_the_change_does(fleet, seed):
    dice = random.Random(seed)
    world, change = kuberth.load(*fleet(dice)), dice.sample(list(ocm(dice))[-10:], 3)
    if fleet is karmada:
        change = [deployment("app-0", dice.randint(1, 20), "1"), policy(replicaScheduling=EVEN)]
        change += [member(dice, "c0"), member(dice, "c9")]
    plan, rested = compare_fleet(world, *change, now=NOW), at_rest(world)
    assert followed(plan, held(rested)) == held(at_rest(kuberth.load(rested, *change)))


@pytest.mark.filterwarnings("ignore::kuberth.InputWarning")
@pytest.mark.parametrize("seed", range(25))
def test_placements_with_spare_clusters_are_passed_over_rightly(seed):
    dice, objects = random.Random(seed), list(hubs.everything())
    down, closed = hubs.taint(f"{hubs.GROUP}/unreachable"), hubs.taint("new", "NoSelectIfNew")
    for name in NAMES:
        labels = {"tier": dice.choice("ab"), "site": dice.choice("wxyz")}
        objects.append(hubs.cluster(name, labels, taints=dice.choice([[], [], [down], [closed]])))
    for n in range(8):
        placement = hubs.placement(
            f"app-{n}",
            numberOfClusters=dice.choice([None, None, 0, 1, 2, 3, 5]),
            predicates=dice.choice([None, [hubs.predicate({"tier": "a"})]]),
            tolerations=dice.choice([None, [{"key": down["key"], "operator": "Exists"}]]),
            prioritizerPolicy=hubs.policy(Absent=1) if n == 0 and seed % 5 == 0 else None,
        )
        if n == 1 and seed % 2:
            off = f"{hubs.GROUP}/experimental-scheduling-disable"
            placement["metadata"]["annotations"] = {off: "true"}
        objects += [placement, hubs.decision(f"app-{n}", *dice.sample(NAMES, 2))]
    world = kuberth.load(*objects)
    options = {"now": NOW, "feature_gates": {"KeepLastGoodDecision": seed % 10 == 0}}
    for loss in resilience_fleet(world, by="site", **options).losses:
        plan = drain_fleet(world, *loss.clusters, **options)
        assert loss.stranded == plan.blockers
        assert set(map(repr, loss.subjects)) <= set(map(repr, plan.subjects))
