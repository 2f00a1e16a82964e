"""Each shortcut equals the plain rule, and no decision breaks a hard one."""

from collections import Counter
from itertools import combinations
from random import Random

import numpy as np
import pytest

from kuberth.karmada.binding import Component, ReplicaRequirements
from kuberth.karmada.explain import explain
from kuberth.karmada.placement import ClusterSpreadConstraint, Strategy
from kuberth.karmada.regions import Region, best_regions
from kuberth.karmada.resource_models import ModelNodes
from kuberth.karmada.webster import apportion
from tests.karmada.dice import random_binding, random_cluster, random_clusters
from tests.karmada.fleets import DUPLICATED, binding, modelled, scheduler, spread, typed

seeds = pytest.mark.parametrize("seed", range(12))


def names_of(clusters):
    return [each["metadata"]["name"] for each in clusters]


@seeds
def test_apportioning_equals_one_replica_at_a_time(seed):
    dice = Random(seed)
    for _ in range(30):
        weights = [dice.choice([0, 1, 2, 3, 9, 1000]) for _ in range(dice.randint(0, 8))] + [3]
        replicas, seats = dice.choice([1, 3, 5, 40]), Counter()
        for _ in range(replicas):
            ranks = ((-w / (2 * seats[n] + 1), seats[n], n) for n, w in enumerate(weights))
            seats[min(ranks)[2]] += 1
        assert apportion(replicas, np.arange(len(weights)), np.array(weights), "") == seats


@seeds
def test_the_best_regions_equal_trying_every_choice(seed):
    dice = Random(seed)
    for _ in range(30):
        regions = [Region(dice.randint(1, 4), dice.randint(0, 3), name) for name in "abcdef"]
        least, clusters = dice.randint(1, 3), dice.randint(0, 9)
        most = least + dice.randint(0, 3)
        ordered = sorted(regions, key=lambda each: (each.size, -each.score))
        enough = {
            choice
            for count in range(least, most + 1)
            for choice in combinations(ordered, count)
            if sum(each.size for each in choice) >= clusters
        }
        choices = [each for each in enough if each[:-1] not in enough]
        choices.sort(key=lambda choice: [ordered.index(each) for each in choice])
        choices.sort(key=lambda c: (-sum(each.score for each in c), -sum(each.size for each in c)))
        ranked = [sorted(each, key=lambda r: (-r.score, r.name)) for each in choices] or [[]]
        expected = min((each for each in ranked if each == ranked[0][: len(each)]), key=len)
        assert (
            best_regions(regions, ClusterSpreadConstraint("region", "", most, least), clusters)
            == expected
        )


@seeds
def test_runs_of_model_nodes_equal_filling_each_node(seed):
    dice = Random(seed)
    counts = [{size: dice.choice([0, 1, 2, 9, 30]) for size in (1, 4, 16)} for _ in range(3)]
    models = ModelNodes([typed(modelled("a", each)) for each in counts])
    nodes = [[size for size, n in each.items() for _ in range(n)] for each in counts]
    for _ in range(25):
        cpu, wanted = dice.choice([1, 2, 3, 5]), [dice.choice([0, 1, 4, 25]) for _ in nodes]
        models.place([Component("", 1, ReplicaRequirements(None, {"cpu": cpu}))], np.array(wanted))
        for free, left in zip(nodes, wanted, strict=True):
            for index, size in enumerate(free):
                taken = min(left, size // cpu)
                free[index], left = size - taken * cpu, left - taken
        asked = dice.choice([cpu, 2])
        expected = [sum(size // asked for size in free) for free in nodes]
        assert models.replicas({"cpu": 1000 * asked}).tolist() == expected
    for row, free in enumerate(nodes):
        grades = [sum(size >= least for least in (1, 4, 16)) for size in free]
        assert models.counts_by_grade(row) == {n: grades.count(n) for n in range(4)}


@seeds
def test_replicas_are_never_lost_and_go_only_where_the_explanation_allows(seed):
    dice = Random(seed)
    clusters, respects = random_clusters(dice, 20), seed % 2
    made = scheduler(clusters, *["StaticWeightsRespectRoom"] * respects)
    by_room = {Strategy.DYNAMIC, Strategy.AGGREGATED, *[Strategy.STATIC] * respects}
    for _ in range(40):
        wanted = typed(random_binding(dice, names_of(clusters)))
        explanation, strategy = explain(made, wanted), wanted.spec.placement.strategy
        decision, candidates = explanation.decision, explanation.candidates
        if not decision.placed:
            assert decision.clusters == (
                {} if decision.reason == "NoClusterFit" else decision.previous
            )
            continue
        assert all(candidates[name].feasible for name in decision.clusters)
        if decision.replicas is not None:
            assert sum(decision.clusters.values()) == decision.replicas
        if decision.replicas and strategy in by_room:
            for name, replicas in decision.clusters.items():
                assert replicas <= candidates[name].room + decision.previous.get(name, 0)


@seeds
def test_after_churn_a_scheduler_decides_as_a_fresh_one(seed):
    dice, names = Random(seed), [f"c{n}" for n in range(8)]
    made, clusters = scheduler([]), {}
    bindings = [typed(random_binding(dice, names)) for _ in range(6)]
    for _ in range(20):
        name, roll = dice.choice(names), dice.random()
        if roll < 0.2:
            clusters.pop(name, None)
            made.cache.remove_cluster(name)
        else:
            manifest = random_cluster(dice, name)
            if roll < 0.6 and name in clusters:
                manifest = clusters[name] | {"status": manifest["status"]}
            clusters[name] = manifest
            made.cache.set_cluster(typed(manifest))
        fresh = scheduler(clusters.values())
        assert list(map(made.decide, bindings)) == list(map(fresh.decide, bindings))


@seeds
def test_extended_spreading_meets_every_constraint_whenever_any_choice_does(seed):
    dice = Random(seed)
    for _ in range(15):
        clusters = [each for each in random_clusters(dice, 9) if not each["spec"]["taints"]]
        fields = ["cluster", "zone", *dice.sample(["region", "provider"], dice.randint(0, 2))]
        least = {field: dice.randint(1, 3) for field in fields}
        bounds = {field: range(n, n + dice.randint(1, 2)) for field, n in least.items()}
        places = {c.name: c.topology | {"cluster": c.name} for c in map(typed, clusters)}
        usable = [name for name, place in places.items() if place.keys() >= bounds.keys()]
        valid = [
            set(choice)
            for count in bounds["cluster"]
            for choice in combinations(usable, count)
            if all(len({places[n][f] for n in choice}) in span for f, span in bounds.items())
        ]
        spreads = [spread(field, span[0], span[-1]) for field, span in bounds.items()]
        wanted = typed(binding(1, DUPLICATED, spreadConstraints=spreads))
        outcome = scheduler(clusters, "ExtendedSpreadConstraints").decide(wanted)
        assert set(outcome.targets) in valid if valid else not outcome.succeeded
