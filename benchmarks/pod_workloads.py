"""Clusters with pending pods that all fit, as streams of manifests in the order of creation."""

import random

from tests import builders as make
from tests.builders import HOSTNAME, ZONE

SIZES = ((16, 64), (32, 128), (32, 64), (64, 256))
"""Cores and GiB."""
POOLS = ("general", "general", "general", "compute", "batch")
RESIDENTS = 8
"""So many pods fill each node in the `preemption` workload."""


def small_workloads(nodes, pods):
    """Thousands of applications of a few replicas, with Services, images and some volumes."""
    dice, images = random.Random(4), [{"proxy:1": 2 * 10**8} for _ in range(nodes)]
    objects, arrivals = [make.storage_class()], []
    while len(arrivals) < pods:
        app = _name("app", len(arrivals))
        replicas = min(dice.choice((1, 1, 2, 2, 3, 3, 5, 10, 20)), max(1, nodes // 8))
        spec, has_volumes = _application(app, dice), dice.random() < 0.1
        containers = [make.container(spec.pop("cpu"), spec.pop("memory"), image=f"{app}:1")]
        containers += [make.container("10m", name="proxy", image="proxy:1")] * dice.randrange(2)
        service = make.service(app)
        objects.append(service | {"spec": service["spec"] | {"clusterIP": "None"}})
        for replica in range(replicas):
            dice.choice(images)[f"{app}:1"] = 4 * 10**8
            claims = [f"{app}-{replica}"] * has_volumes
            for name in claims:
                objects += [make.volume(name), make.claim(name, bound_to=name)]
            arrivals.append(
                {"labels": {"app": app}, "containers": containers, "claims": claims} | spec
            )
    for node, pulled in zip(_varied_nodes(nodes), images, strict=True):
        yield node | {
            "status": node["status"] | {"images": make.node("", images=pulled)["status"]["images"]}
        }
    yield from objects
    for n, spec in enumerate(dice.sample(arrivals, pods)):
        yield make.pod(_name("pod", n), **spec)


def identical(nodes, pods):
    """Replicas of one pod on nodes of one size."""
    for n in range(nodes):
        yield make.node(_name("node", n), "32", "128Gi")
    for n in range(pods):
        yield make.pod(_name("pod", n), "250m", "512Mi")


def unique(nodes, pods):
    """No two pods ask for the same, so no work carries over from one to the next."""
    yield from _varied_nodes(nodes)
    dice = random.Random(1)
    for n in range(pods):
        yield make.pod(_name("pod", n), f"{dice.randint(20, 900)}m", f"{65536 + 7 * n}Ki")


def mixed(nodes, pods):
    """Applications with different rules, whose replicas arrive interleaved."""
    yield from _varied_nodes(nodes)
    dice = random.Random(2)
    # An application that needs a node for each replica must stay smaller than the cluster.
    replicas = max(1, min(50, nodes // 8))
    apps = [_name("app", n) for n in range(-(-pods // replicas))]
    for service in map(make.service, apps[::2]):
        yield service | {"spec": service["spec"] | {"clusterIP": "None"}}
    specs = {app: _application(app, dice) for app in apps}
    arrivals = (apps * replicas)[:pods]
    dice.shuffle(arrivals)
    for n, app in enumerate(arrivals):
        yield make.pod(_name("pod", n), labels={"app": app}, **specs[app])


def preemption(nodes, pods):
    """Every node is full, so each pending pod evicts one or two others."""
    ranks = {"spare": 1, "batch": 10, "urgent": 1000}
    for rank, value in ranks.items():
        yield make.resource("scheduling.k8s.io/v1", "PriorityClass", rank, value=value)

    def ranked(name, rank, cpu, **spec):
        return make.pod(name, cpu, "1Gi", priorityClassName=rank, priority=ranks[rank], **spec)

    dice = random.Random(3)
    for n in range(nodes):
        node = _name("node", n)
        yield make.node(node, str(2 * RESIDENTS), "64Gi")
        for place in range(RESIDENTS):
            # No kubelet is there to confirm that a victim has stopped.
            rank = dice.choice(("spare", "batch"))
            yield ranked(f"{node}-{place}", rank, "2", on=node, terminationGracePeriodSeconds=0)
    for n in range(pods):
        yield ranked(_name("pod", n), "urgent", dice.choice(("2", "2", "4")))


WORKLOADS = {
    each.__name__: each for each in (small_workloads, identical, unique, mixed, preemption)
}


def _varied_nodes(count):
    for n in range(count):
        (cores, gib), pool = SIZES[n % len(SIZES)], POOLS[n % len(POOLS)]
        yield make.node(
            _name("node", n),
            str(cores),
            f"{gib}Gi",
            zone=f"zone-{n % 3}",
            labels={"pool": pool},
            taints=["pool=batch:NoSchedule"] if pool == "batch" else (),
        )


def _application(app, dice):
    batch = {"key": "pool", "value": "batch", "effect": "NoSchedule"}
    rules = (
        {},
        {"nodeSelector": {"pool": "general"}},
        {"nodeSelector": {"pool": "batch"}, "tolerations": [batch]},
        {"affinity": make.node_affinity(preferred=[(50, make.node_term("pool", "In", "compute"))])},
        {"affinity": make.apart(make.pod_term(HOSTNAME, app))},
        {"affinity": make.apart(preferred=[(100, make.pod_term(ZONE, app))])},
        {"topologySpreadConstraints": [make.spread(ZONE, app)]},
        {"topologySpreadConstraints": [make.spread(HOSTNAME, app, when="ScheduleAnyway")]},
    )
    size = {"cpu": f"{50 * dice.randint(1, 12)}m", "memory": f"{128 * dice.randint(1, 12)}Mi"}
    return size | dice.choice(rules)


def _name(prefix, number):
    """kube-scheduler takes the pods that it finds waiting in order of name."""
    return f"{prefix}-{number:06}"
