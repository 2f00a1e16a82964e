"""The random worlds, grown until the shortcuts come into play."""

import random
import warnings

import kuberth
from kuberth.api.setup import set_up
from kuberth.objects.release import Release
from tests import builders as b
from tests.differential.configs import config, feature_gates
from tests.differential.dice import HOST, Dice
from tests.differential.worlds import world


def crowd(seed):
    """Each node comes several times, and some pending pods come in long runs."""
    dice, objects = Dice(f"crowd {seed}"), []
    for obj in world(seed):
        objects.append(obj)
        if obj["kind"] == "Node":
            objects += [_twin(obj, n) for n in range(dice.pick(1, 3, 8))]
        elif obj["metadata"]["name"].startswith("pending"):
            objects += [_twin(obj, n) for n in range(dice.pick(0, 0, 2, 12))]
    return objects


def _twin(obj, number):
    name = f"{obj['metadata']['name']}-{number}"
    meta = obj["metadata"] | {"name": name, "uid": name}
    if obj["kind"] == "Node":
        meta["labels"] = meta["labels"] | {HOST: name}
    return obj | {"metadata": meta}


def loaded(objects):
    with warnings.catch_warnings(action="ignore"):
        return kuberth.load(*objects)._contents


def settings(seed):
    """Consecutive seeds take turns through the releases."""
    release, gates = Release(1, 34 + seed % 4), feature_gates(seed)
    return set_up(config(seed), (), gates, seed, None, lambda _: None, release=release).settings


def small_workloads(seed):
    """Sixty nodes in three zones, overfull with workloads that prefer to keep apart."""
    rng = random.Random(seed)
    apps, images = (
        [f"app{n}" for n in range(50)],
        {f"n{n}": {"proxy:1": 3 * 10**8} for n in range(60)},
    )
    objects = []
    for app in apps:
        term = b.pod_term(rng.choice([b.HOSTNAME, b.ZONE]), app)
        rules = rng.choice(
            [
                {},
                {"affinity": b.apart(preferred=[(100, term)])},
                {"affinity": b.near(preferred=[(20, term)])},
                {"topologySpreadConstraints": [b.spread(b.ZONE, app, when="ScheduleAnyway")]},
                {"topologySpreadConstraints": [b.spread(b.ZONE, app)]},
            ]
        )
        containers = [b.container(f"{rng.choice([2, 5, 9, 14])}00m", "1Gi", image=f"{app}:1")]
        containers += [b.container(name="proxy", image="proxy:1")] * rng.randrange(2)
        spec = {"containers": containers, "priority": rng.choice([0, 5, 9]), **rules}
        objects += [b.service(app), *[b.budget(app, rng.randrange(3))] * rng.randrange(2)]
        for n in range(rng.choice([1, 2, 5, 12, 30])):
            on = rng.choice(list(images)) if rng.random() < 0.5 else None
            started = {"startTime": f"2026-01-01T00:00:{rng.randrange(60):02}Z"}
            objects.append(b.pod(f"{app}-{n}", labels={"app": app}, on=on, status=started, **spec))
            images.get(on, {})[f"{app}:1"] = 9 * 10**8
    nodes = [b.node(n, "3", "16Gi", zone=rng.choice("abc"), images=i) for n, i in images.items()]
    return nodes + objects
