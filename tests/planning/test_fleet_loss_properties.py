"""Random fleets lose clusters. The plain way to the answer edits the objects and schedules them."""

import random
from collections import Counter
from copy import deepcopy
from datetime import datetime

import pytest

import kuberth
from kuberth.api.fleet_plans import drain_fleet, resilience_fleet
from tests.karmada.dice import random_binding, random_cluster
from tests.ocm import hubs

NOW = datetime.fromisoformat(hubs.NOW)
NAMES = [f"c{n}" for n in range(6)]
KINDS = "Cluster", "ResourceBinding", *hubs.VERSIONS


def karmada(dice):
    yield from (random_cluster(dice, name) for name in NAMES)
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
    after = deepcopy(before)
    for each in (*plan.moves, *plan.dropped):
        after[each.subject].subtract(units({each.source: each.replicas} if each.source else {}))
        after[each.subject].update(units({each.target: each.replicas} if each.target else {}))
    for each in plan.blockers:
        after[each.subject].subtract(units(each.clusters))
    assert all(n >= 0 for clusters in after.values() for n in clusters.values())
    return {subject: +clusters for subject, clusters in after.items()}


def plainly(world, lost):
    objects = [each for kind in KINDS for each in world.objects(kind)]
    for spec in (each["spec"] for each in objects if each["kind"] == "ResourceBinding"):
        spec["clusters"] = [each for each in spec.get("clusters") or () if each["name"] not in lost]
    left = (each for each in objects if each["metadata"]["name"] not in lost)
    return held(kuberth.schedule(kuberth.load(*left), now=NOW).world)


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.parametrize("fleet", [karmada, ocm])
def test_a_drain_accounts_for_every_replica(fleet, seed):
    dice = random.Random(seed)
    world, lost = kuberth.load(*fleet(dice)), dice.sample(NAMES, dice.randint(1, 4))
    first, plan = kuberth.schedule(world, now=NOW), drain_fleet(world, *lost, now=NOW)
    before = held(first.world)
    after = followed(plan, before)

    assert not any(name in clusters for clusters in after.values() for name in lost)
    stranded = {each.subject: units(each.clusters).total() for each in plan.blockers}
    assert all(before[subject].keys() & lost for subject in stranded)
    for each in first.fleet_decisions:
        if each.placed and each.replicas:
            assert after[each.subject].total() + stranded.get(each.subject, 0) == each.replicas


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.parametrize("fleet", [karmada, ocm])
def test_a_drain_of_a_fleet_at_rest_equals_the_plain_way(fleet, seed):
    dice = random.Random(seed)
    world, lost = kuberth.load(*fleet(dice)), dice.sample(NAMES, dice.randint(1, 3))
    before = None
    while before != (before := held(world)):
        world = kuberth.schedule(world, now=NOW).world
    plan = drain_fleet(world, *lost, now=NOW)
    assert followed(plan, before) == plainly(world, lost)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("fleet", [karmada, ocm])
def test_each_loss_strands_what_its_own_drain_does(fleet, seed):
    world = kuberth.load(*fleet(random.Random(seed)))
    for loss in resilience_fleet(world, now=NOW).losses:
        assert loss.stranded == drain_fleet(world, loss.name, now=NOW).blockers
