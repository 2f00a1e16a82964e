"""Running pods that have a controller, for plans to move."""

import random

from tests.builders import (
    HOSTNAME,
    ZONE,
    apart,
    budget,
    node,
    pod,
    pod_spec,
    pod_term,
    resource,
    selector,
    spread,
)


def owned(name, on, cpu="1", *, app=None, kind="ReplicaSet", notes=None, **spec):
    app = app or name
    owner = {"apiVersion": "apps/v1", "kind": kind, "name": app, "uid": app, "controller": True}
    meta = {"ownerReferences": [owner], "annotations": notes or {}} | spec.pop("meta", {})
    return pod(name, cpu, on=on, labels={"app": app}, meta=meta, **spec)


def controller(app, replicas, cpu, **spec):
    """The stored ReplicaSet of the pods that `owned` gives for this app."""
    template = {"metadata": {"labels": {"app": app}}, "spec": pod_spec(cpu, **spec)}
    spec = {"replicas": replicas, "selector": selector(app=app), "template": template}
    return resource("apps/v1", "ReplicaSet", app, "default", meta={"uid": app}, spec=spec)


def routes(plan):
    return [(move.pod.removeprefix("default/"), move.target, move.wave) for move in plan.moves]


def random_cluster(seed, most_nodes, most_pods):
    """No node is overcommitted, and the pods keep to their node selectors."""
    rng = random.Random(seed)
    sizes = {f"n{n}": rng.choice([2, 4, 8]) for n in range(rng.randint(2, most_nodes))}
    labels = {name: {"disk": rng.choice(["ssd", "hdd"])} for name in sizes}
    objects = [node(n, str(sizes[n]), zone=rng.choice("ab"), labels=labels[n]) for n in sizes]
    apps = {}
    for app in "wxyz":
        rule = rng.choice(
            [
                {},
                {"nodeSelector": {"disk": "ssd"}},
                {"affinity": apart(pod_term(HOSTNAME, app))},
                {"topologySpreadConstraints": [spread(ZONE, app)]},
            ]
        )
        apps[app] = rng.choice([1, 1, 2, 3]), rule
        objects += [budget(app, rng.choice([0, 1, 1, 2]))] * (rng.random() < 0.4)
    taken = set()
    for number in range(most_pods):
        app, name = rng.choice("wxyz"), rng.choice(list(sizes))
        cpu, rule = apps[app]
        suits = rule.get("nodeSelector", {}).items() <= labels[name].items()
        if suits and cpu <= sizes[name] and not ("affinity" in rule and (app, name) in taken):
            sizes[name] -= cpu
            taken.add((app, name))
            objects.append(owned(f"{app}-{number}", name, str(cpu), app=app, **rule))
    return objects
