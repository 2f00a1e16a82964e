"""Random fleets and bindings."""

from tests.karmada.fleets import (
    AGGREGATED,
    DUPLICATED,
    DYNAMIC,
    EVEN,
    binding,
    cluster,
    only,
    spread,
    weighted,
)

FRESH = {"rescheduleTriggeredAt": "2026-01-02T00:00:00Z"}
SCHEDULED = {"lastScheduledTime": "2026-01-01T00:00:00Z"}


def random_cluster(dice, name):
    memory = dice.choice(["64Gi", "200Gi", "90G"])
    summary = {
        "allocatable": {"cpu": dice.choice([8, 16, 16, 40]), "memory": memory, "pods": "60"},
        "allocated": {"cpu": dice.choice(["0", "0", "2500m", "12"]), "pods": dice.choice([0, 45])},
    }
    spec = {
        "region": dice.choice(["", "r1", "r1", "r2", "r2", "r3", "r4", "r5", "r6"]),
        "provider": dice.choice(["", "p1", "p1", "p2", "p2", "p3"]),
        "zones": dice.sample(["z1", "z2", "z3", "z4"], dice.choice([0, 1, 1, 1, 2])),
        "taints": [{"key": "busy", "effect": "NoSchedule"}] * (dice.random() < 0.1),
    }
    if dice.random() < 0.3:
        bounds = ("0", "0"), ("1", "4Gi"), ("3", "8Gi"), ("8", "32Gi")
        spec["resourceModels"] = [
            {"grade": n, "ranges": [{"name": "cpu", "min": cpu}, {"name": "memory", "min": size}]}
            for n, (cpu, size) in enumerate(bounds)
        ]
        summary["allocatableModelings"] = [
            {"grade": n, "count": dice.randint(0, 3)} for n in range(4)
        ]
    labels = {"example.com/tier": dice.choice("abc")} if dice.random() < 0.9 else {}
    return cluster(name, labels=labels, summary=summary, **spec)


def random_clusters(dice, most=12):
    return [random_cluster(dice, f"c{n}") for n in range(dice.randint(1, most))]


def random_binding(dice, names, name="web"):
    def some():
        return dice.sample(names, dice.randint(1, len(names)))

    def affinity():
        key, values = dice.choice(
            [("zone", ["z1", "z2"]), ("region", ["r1"]), ("provider", ["p2"])]
        )
        field = {"key": key, "operator": dice.choice(["In", "NotIn"]), "values": values}
        return dice.choice(
            [
                only(*some()),
                {"exclude": some()[:2]},
                {"labelSelector": {"matchLabels": {"example.com/tier": "a"}}},
                {"fieldSelector": {"matchExpressions": [field]}},
            ]
        )

    rules, spec, status = {}, {}, {}
    if (roll := dice.random()) < 0.25:
        rules["clusterAffinity"] = affinity()
    elif roll < 0.45:
        overflow = [affinity() | {"affinityName": f"o{n}"} for n in range(dice.randint(0, 2))]
        first = affinity() | {"affinityName": "first", "overflowAffinities": overflow or None}
        rules["clusterAffinities"] = [first, affinity() | {"affinityName": "second"}]
        status["schedulerObservingAffinityName"] = dice.choice(["first", "first", "second"])
    if dice.random() < 0.5:
        fields = dice.choice([["cluster"], ["cluster", "region"], ["region", "cluster", "zone"]])
        least = {field: dice.randint(0, 5 if field == "cluster" else 3) for field in fields}
        rules["spreadConstraints"] = [
            spread(f, n, n + dice.randint(0, 2)) for f, n in least.items()
        ]
    if dice.random() < 0.2:
        spec, status = dict(FRESH), status | SCHEDULED
    weights = weighted(**{each: dice.randint(1, 4) for each in some()})
    return binding(
        dice.choice([0, 1, 3, 7, 12, 25, 60]),
        dice.choice([DUPLICATED, EVEN, weights, DYNAMIC, DYNAMIC, AGGREGATED, AGGREGATED]),
        name=name,
        on={each: dice.randint(0, 6) for each in some()} if dice.random() < 0.5 else None,
        cpu=dice.choice([None, "250m", "1", "1", "3"]),
        spec=spec,
        status=status,
        **rules,
    )
