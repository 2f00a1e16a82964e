"""Small random worlds in which the order of the queue decides who runs."""

import random

from tests import builders as b
from tests.builders import HOSTNAME, ZONE
from tests.pods.teams.teams import GROUP, POOL, group, pool

PRIORITIES = 0, 0, 10, 100


def random_world(seed, running=True, lending=False):
    """Manifests with pools, shares, gangs, racks, priorities, budgets, affinity and volumes.

    Some pods are `running` already, among them parts of gangs. No node is overcommitted. With
    `lending`, most nodes are the default pool's, so that the pools compete for them.
    """
    dice = random.Random(seed)
    racks = random.Random(f"racks {seed}")
    shares = random.Random(f"shares {seed}")
    teams = dice.choice(["ab", "abc"] if lending else ["", "ab", "ab", "abc"])
    free = {f"n{number}": dice.choice([4, 4, 8]) for number in range(dice.randint(2, 6))}
    world = [b.storage_class(), b.storage_class("local", "kubernetes.io/no-provisioner")]
    for team in teams:
        switches = "disablePreemption", "disableBorrowing", "disableSharing"
        terms = {name: True for name in switches if dice.random() < 0.1}
        terms["reclaimFairShare"] = running and shares.random() < 0.8
        world.append(pool(team, weight=shares.choice([1, 1, 2, 0.5]), **terms))
    for name, cpu in free.items():
        labels = {"team": dice.choice([*teams, *teams, "none"]), "rack": racks.choice("rs")}
        if lending and shares.random() < 0.8:
            labels["team"] = "none"
        world.append(b.node(name, str(cpu), zone=dice.choice("xy"), labels=labels))
        if dice.random() < 0.5:
            world.append(b.volume(f"disk-{name}", on=name, storageClassName="local"))
    world += [b.budget(app, dice.randint(0, 2)) for app in "uv" if dice.random() < 0.5]

    pods = []
    for number in range(dice.randint(4, 12)):
        size = dice.choice([1, 1, 1, 2, 3, 4, 10])
        labels, team = {"app": dice.choice("uvw")}, dice.choice([*teams, *teams, None])
        if 1 < size < 10 and dice.random() < 0.7:
            labels[GROUP] = f"w{number}"
            world.append(group(f"w{number}", dice.randint(1, size)))
        level = racks.choice(["required", "preferred", None]) if GROUP in labels else None
        notes = {f"kueue.x-k8s.io/podset-{level}-topology": "rack"} if level else {}
        cpu, spec = dice.choice([1, 2, 2, 3, 4]) if size < 10 else 1, _rules(dice, labels["app"])
        started = dice.choice([0, 0, size, dice.randint(0, size)]) if running else 0
        storage = dice.choice([None, None, None, None, "disk", "local"])
        shares_claim = dice.random() < 0.3
        for index in range(size):
            name, own = f"w{number}-{index}", {}
            roomy = [node for node, left in free.items() if left >= cpu]
            if index < started and roomy:
                start = f"2025-01-01T00:{dice.randrange(60):02}:00Z"
                own = {"on": dice.choice(roomy), "status": {"phase": "Running", "startTime": start}}
                free[own["on"]] -= cpu
            elif storage:
                own = {"claims": [f"w{number}" if shares_claim else name]}
                if (claim := b.claim(*own["claims"], storageClassName=storage)) not in world:
                    world.append(claim)
            meta = {"annotations": notes | ({POOL: team} if team else {})}
            meta["creationTimestamp"] = f"2025-01-01T00:{number:02}:00Z"
            if size < 10 and dice.random() < 0.3:
                meta["creationTimestamp"] = f"2025-01-01T00:{dice.randrange(12):02}:00Z"
            pods.append(b.pod(name, str(cpu), labels=labels, meta=meta, **spec, **own))
    return world + pods


def _rules(dice, app):
    term = b.pod_term(dice.choice([HOSTNAME, ZONE]), dice.choice("uvw"))
    rules = [
        {"affinity": b.near(term)},
        {"affinity": b.apart(term)},
        {"affinity": b.near(preferred=[(50, term)])},
        {"topologySpreadConstraints": [b.spread(ZONE, app)]},
    ]
    return {"priority": dice.choice(PRIORITIES)} | dice.choice(rules + [{}] * 6)
