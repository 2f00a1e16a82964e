"""Seeded properties of what the controller relies on."""

import random
from datetime import timedelta

import pytest

from kuberth.ocm.groups import DecisionGroup
from kuberth.ocm.hub import Hub
from kuberth.ocm.live.triggers import Triggers
from kuberth.ocm.live.writes import pages_of, steps
from kuberth.ocm.scheduler import PlacementScheduler
from kuberth.ocm.settings import GATES, Settings
from tests.ocm import hubs
from tests.ocm.deciding import NOW, view

SETTINGS = Settings(dict.fromkeys(GATES, True))
EXPRESSIONS = [
    "managedCluster.status.version.kubernetes == 'v1'",
    "managedCluster.scores('load')[0].value > 0",
    "managedCluster.scores(managedCluster.metadata.labels.x == '0' ? 'load' : 'cost').size() > 0",
    "managedCluster.metadata.labels.size() > 1",
]


def some(dice, *keys):
    return {key: dice.choice("01") for key in keys if dice.random() < 0.7}


def moment(dice):
    return f"{NOW + timedelta(seconds=dice.randint(-9, 9)):%Y-%m-%dT%H:%M:%SZ}"


def any_object(dice, hub):
    """Most differ from their last version in one part only."""
    name, set_name = dice.choice("abcde"), dice.choice("st")
    match dice.randrange(8):
        case 0:
            return hubs.cluster_set(set_name, {"matchLabels": some(dice, "z")})
        case 1:
            return hubs.binding(set_name)
        case 2 | 3:
            until = dice.choice([None, moment(dice)])
            return hubs.score(name, dice.choice(["load", "cost"]), until, free=dice.randint(-2, 2))
    taint = hubs.taint("k", dice.choice(["NoSelect", "NoSelectIfNew"]), moment(dice))
    parts = {
        "labels": some(dice, "x", "y", "z"),
        "claims": some(dice, "x"),
        "taints": dice.choice([[], [], [taint]]),
        "version": dice.choice(["v1", "v2"]),
        "cpu": dice.randint(1, 4),
    }
    changed = dice.choice(list(parts))
    hub[name] = parts | hub.get(name, {}) | {changed: parts[changed]}
    return hubs.cluster(name, **hub[name])


def any_placement(dice, name):
    def maybe(value):
        return dice.choice([value, None])

    def predicate():
        claims, cel = maybe({"x": ["0"]}), dice.sample(EXPRESSIONS, dice.randint(0, 1))
        return hubs.predicate(maybe(some(dice, "x")), maybe(claims), cel)

    weights = {key: dice.randint(-1, 1) for key in ("ResourceAllocatableCPU", "load/free")}
    constraint = {"topologyKey": "x", "topologyKeyType": dice.choice(["Label", "Claim"])}
    return hubs.placement(
        name,
        clusterSets=maybe([dice.choice("st")]),
        numberOfClusters=maybe(dice.randint(0, 2)),
        predicates=[predicate() for _ in range(dice.randint(0, 2))],
        tolerations=dice.choice([[], [{"key": "k", "tolerationSeconds": 5}]] * 4 + [[{}]]),
        prioritizerPolicy=hubs.policy(**weights),
        spreadPolicy=maybe({"spreadConstraints": [constraint]}),
        decisionStrategy=maybe(hubs.groups(None, hubs.group("canary", y="0"))),
        sortBy=maybe("Score"),
    )


def gist(outcome):
    return outcome.groups, outcome.scores, outcome.misconfigured, outcome.satisfied


@pytest.mark.parametrize("seed", range(8))
def test_deciding_only_the_affected_gives_what_a_fresh_hub_does(seed):
    dice, hub, parts, now = random.Random(seed), Hub(), {}, NOW
    scheduler, triggers, outcomes, spared = PlacementScheduler(hub, SETTINGS), Triggers(hub), {}, 0
    placements = {("default", f"p{n}"): view(any_placement(dice, f"p{n}")) for n in range(8)}
    due = set(placements)
    for _ in range(70):
        due |= {
            k
            for k, each in outcomes.items()
            if each.evaluation.attempt.valid_until <= now.timestamp()
        }
        for key in due:
            outcomes[key] = scheduler.decide(placements[key], now)
            triggers.watch(outcomes[key].evaluation)
        spared += len(placements) - len(due)
        fresh = PlacementScheduler(Hub(hub.world), SETTINGS)
        for key, placement in placements.items():
            assert gist(outcomes[key]) == gist(fresh.decide(placement, now))

        new, now = view(any_object(dice, parts)), now + timedelta(seconds=0.25)
        old, new = (hub.remove(new), None) if dice.random() < 0.1 else (hub.put(new), new)
        due = set(triggers.affected(old, new)) if old or new else set()
    assert spared > 70 * len(placements) / 2


def any_pages(dice):
    clusters = dice.sample("abcdefghij", dice.randint(0, 10))
    size = dice.randint(1, 4)
    cuts = [clusters[start : start + size] for start in range(0, len(clusters), size)] or [[]]
    groups = [
        DecisionGroup(n, dice.choice("xy"), {f"app-decision-{n + 1}": c})
        for n, c in enumerate(cuts)
    ]
    return pages_of("app", groups, {})


def stored(pages):
    return [
        view(hubs.manifest("PlacementDecision", name, "default", page.labels, status=page.status()))
        for name, page in pages.items()
    ]


def clusters_in(pages):
    return {choice.cluster_name for page in pages.values() for choice in page.choices}


@pytest.mark.parametrize("seed", range(10))
def test_no_cluster_goes_missing_wherever_the_writing_stops(seed):
    dice, pages = random.Random(seed), {}
    for _ in range(40):
        wanted = any_pages(dice)
        staying = clusters_in(wanted) & clusters_in(pages)
        plan = list(steps("app", stored(pages), wanted))
        stop = dice.choice([len(plan), dice.randint(0, len(plan))])
        for name, page in plan[:stop]:
            pages = {each: held for each, held in (pages | {name: page}).items() if held}
            assert clusters_in(pages) >= staying
            assert not page or len(page.choices) <= 4
        if stop == len(plan):
            assert pages == wanted
            assert not list(steps("app", stored(pages), wanted))


def test_a_shift_along_the_decisions_needs_no_spare():
    before, after = (
        pages_of(
            "app", [DecisionGroup(0, "", {f"d{n}": [name] for n, name in enumerate(names)})], {}
        )
        for names in ("bcd", "abcd")
    )
    assert [name for name, _ in steps("app", stored(before), after)] == ["d3", "d2", "d1", "d0"]
