"""Small random clusters, as plain manifests. Nothing here needs a server or the engine.

Each world dwells on a few themes, since with every rule at once hardly a pod would fit. Bound pods
are strewn with no regard for the rules, so a node may be overcommitted from the start.
"""

from datetime import UTC, datetime, timedelta

from tests.differential import rules
from tests.differential.dice import (
    DRIVER_ZONES,
    GPU,
    HOST,
    NAMESPACES,
    OLD_ZONE,
    REGION,
    ZONE,
    Dice,
    manifest,
    reference,
)
from tests.differential.volumes import Storage

THEMES = (
    *("resources", "taints", "node affinity", "ports", "images", "pod affinity"),
    *("spread", "siblings", "volumes"),
)
PRIORITIES = {"scrap": -5, "low": 10, "mid": 100, "high": 1000, "meek": 500}
IMAGES = ("app", "app:latest", "app:2", "example.com:5000/tool", "example.com/big:1")
OVERHEAD = {"cpu": "150m", "memory": "100Mi"}
AMOUNTS = {
    "cpu": ("0", "100m", "250m", "333m", "500m", "1", "1500m"),
    "memory": ("0", "100M", "128Mi", "512Mi", "1Gi", "1500Mi", "2Gi"),
}
EXTRAS = {"ephemeral-storage": ("0", "1Gi", "6Gi"), GPU: "012", "hugepages-2Mi": ("2Mi", "64Mi")}


def world(seed: int) -> list[dict]:
    """Objects that an API server accepts in this order, once their uids are swapped for its own."""
    return _World(Dice(seed)).objects()


class _World:
    def __init__(self, dice):
        self.dice = dice
        self.themes = dict.fromkeys(THEMES, 0.03)
        self.themes |= {theme: dice.pick(0.4, 0.8) for theme in dice.some(THEMES, 4)}
        self.has_priorities = dice.chance(0.7)
        self.nodes = [f"node-{n}" for n in range(dice.pick(1, 2, 3, 3, 4, 5, 6, 8, 12))]
        self.namespaces = dice.pick(NAMESPACES[:1], NAMESPACES[:1] * 3 + NAMESPACES)
        self.sockets = set()
        self.storage = Storage(dice, self.nodes)
        self.owners = [self._owner(app) for app in rules.APPS]
        # No two pods start together, which leaves kube-scheduler no tie between victims.
        self.minutes = dice.sample(range(1000), 200)

    def objects(self):
        dice = self.dice
        crowd = len(self.nodes) * dice.randint(1, 6 if self.has_priorities else 3)
        nominees = dice.pick(0, 0, 2, 5)
        pods = [
            *(self._bound(f"bound-{n}") for n in range(crowd)),
            *(self._nominee(f"nominee-{n}") for n in range(nominees)),
            *(self._pod(f"pending-{n}", eager=True) for n in range(20)),
        ]
        overhead = {"podFixed": OVERHEAD}
        return [
            *map(self._namespace, NAMESPACES),
            *map(_priority_class, PRIORITIES),
            manifest("node.k8s.io/v1", "RuntimeClass", "vm", handler="vm", overhead=overhead),
            *map(self._node, self.nodes),
            *self.owners,
            *(self._service(f"service-{n}") for n in range(3) if self._has("siblings")),
            *(self._budget(f"budget-{n}", pods) for n in range(dice.randint(0, 3))),
            *pods,
            *self.storage.objects(),
        ]

    def _has(self, theme, share=1):
        return self.dice.chance(self.themes[theme] * share)

    def _namespace(self, name):
        labels = rules.labels(self.dice, rules.NAMESPACE_LABELS, 0.7)
        labels["kubernetes.io/metadata.name"] = name
        return manifest("v1", "Namespace", name, None, {"labels": labels})

    def _node(self, name):
        dice = self.dice
        labels = rules.labels(dice, rules.NODE_LABELS)
        labels[HOST] = dice.pick(*[name] * 18, "twin", None)
        labels[REGION] = dice.maybe(0.3, dice.pick("north", "south"))
        labels[OLD_ZONE] = dice.maybe(0.2, labels.get(ZONE, "a"))
        labels |= {key: dice.maybe(0.7, labels.get(ZONE)) for key in DRIVER_ZONES}
        size = {
            "cpu": dice.pick("2", "3", "3900m", "4", "8"),
            "memory": dice.pick("4Gi", "6G", "8Gi", "16251236Ki"),
            "pods": dice.pick("3", "5", *["110"] * 6),
            "ephemeral-storage": dice.maybe(0.8, dice.pick("10Gi", "50G")),
            "hugepages-2Mi": dice.maybe(0.6, dice.pick("0", "128Mi")),
            GPU: dice.maybe(0.6, dice.pick(*"0248")),
        }
        if self._has("resources", 0.1):
            size[dice.pick("cpu", "memory")] = None
        spec = {
            "taints": rules.taints(dice) if self._has("taints") else None,
            "unschedulable": self._has("taints", 0.2) or None,
        }
        # An image has one size everywhere, or its score would depend on which node came first.
        images = [
            {"names": [image], "sizeBytes": 10**7 * len(image) ** 2 // 3}
            for image in (*IMAGES, "example.com:5000/tool:latest")
            if self._has("images", 0.7)
        ]
        status = {"capacity": size, "allocatable": size, "images": images}
        return manifest("v1", "Node", name, None, {"labels": labels}, spec=spec, status=status)

    def _owner(self, app):
        """It wants no replicas, so that it adds no pods of its own."""
        kind = self.dice.pick("ReplicaSet", "StatefulSet", "ReplicationController")
        labels, legacy = {"app": app}, kind == "ReplicationController"
        containers = [{"name": "main", "image": "app"}]
        spec = {
            "replicas": 0,
            "selector": labels if legacy else {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": {"containers": containers}},
        }
        return manifest("v1" if legacy else "apps/v1", kind, app, "shop", spec=spec)

    def _service(self, name):
        spec = {"clusterIP": "None", "selector": rules.labels(self.dice, rules.POD_LABELS, 0.6)}
        return manifest("v1", "Service", name, self.dice.choice(self.namespaces), spec=spec)

    def _budget(self, name, pods):
        dice = self.dice
        leaving = {pod["metadata"]["name"]: self._time() for pod in dice.some(pods, 4, least=0)}
        return manifest(
            "policy/v1",
            "PodDisruptionBudget",
            name,
            dice.choice(self.namespaces),
            spec={"maxUnavailable": 2, "selector": rules.selector(dice)},
            status={"disruptionsAllowed": dice.pick(0, 0, 1, 2), "disruptedPods": leaving},
        )

    def _time(self):
        moment = datetime(2025, 1, 1, tzinfo=UTC) + timedelta(minutes=self.minutes.pop())
        return moment.strftime("%Y-%m-%dT%H:%M:%SZ")

    def _bound(self, name):
        dice, pod = self.dice, self._pod(name, eager=False)
        pod["spec"]["nodeName"] = dice.choice(self.nodes)
        self._give_up_taken_ports(pod["spec"])
        status = pod["status"] = {"phase": "Running", "startTime": self._time(), "conditions": []}
        if dice.chance(0.05):
            status["phase"] = dice.pick("Succeeded", "Failed")
        elif dice.chance(0.12):
            pod["metadata"]["deletionTimestamp"] = "2025-02-01T00:00:00Z"
            reason = dice.pick("PreemptionByScheduler", "EvictionByEvictionAPI")
            status["conditions"].append(_condition("DisruptionTarget", reason))
        if self._has("resources", 0.5):
            self._resize(pod)
        return pod

    def _give_up_taken_ports(self, spec):
        """No kubelet runs two pods on one port. kube-scheduler would think it free if one left."""
        for container in spec["containers"] + spec.get("initContainers", []):
            for port in container.get("ports", ()):
                address = port.get("hostIP", "0.0.0.0")
                socket = spec["nodeName"], port["protocol"], address, port["hostPort"]
                if socket in self.sockets:
                    del container["ports"]
                self.sockets.add(socket)

    def _resize(self, pod):
        def report(container):
            running = self.dice.maybe(0.8, {"resources": {"requests": self._amounts()}}) or {}
            identity = {key: container[key] for key in ("name", "image")}
            return identity | running | {"allocatedResources": self._amounts()}

        spec, status = pod["spec"], pod["status"]
        status["containerStatuses"] = list(map(report, spec["containers"]))
        status["initContainerStatuses"] = list(map(report, spec.get("initContainers", ())))
        if reason := self.dice.pick(None, "Infeasible", "Deferred"):
            status["conditions"].append(_condition("PodResizePending", reason))

    def _nominee(self, name):
        status = {"nominatedNodeName": self.dice.choice(self.nodes)}
        return self._pod(name, eager=True) | {"status": status}

    def _pod(self, name, eager):
        """An eager pod has more rules and tends to outrank the others."""
        dice = self.dice
        labels = rules.labels(dice, rules.POD_LABELS | {"revision": "12"})
        meta = {"labels": labels, "creationTimestamp": self._time()}
        namespace = dice.choice(self.namespaces)
        if namespace == "shop" and "app" in labels and self._has("siblings"):
            meta["ownerReferences"] = [reference(self.owners[rules.APPS.index(labels["app"])])]
        spec = self._containers(eager) | self._rules(1 if eager else 0.4) | self._priority(eager)
        if self._has("volumes"):
            bare = manifest("v1", "Pod", name, namespace)
            count = dice.pick(1, 1, 2, 3)
            spec["volumes"] = [self.storage.pod_volume(bare, f"v{n}") for n in range(count)]
        return manifest("v1", "Pod", name, namespace, meta, spec=spec)

    def _priority(self, eager):
        ranks = ("low", "mid", "high", "high", "meek") if eager else ("scrap", "low", "mid", "meek")
        name = self.dice.pick(None, *ranks) if self.has_priorities else None
        return {
            "priorityClassName": name,
            "priority": PRIORITIES.get(name, 0),
            "preemptionPolicy": "Never" if name == "meek" else None,
        }

    def _rules(self, share):
        dice, has = self.dice, self._has
        affinity = {}
        if has("node affinity", share):
            affinity["nodeAffinity"] = rules.node_affinity(dice, self.nodes)
        if has("pod affinity", share * 0.7):
            affinity["podAffinity"] = rules.pod_affinity(dice, 0.5)
        if has("pod affinity", share * 0.7):
            affinity["podAntiAffinity"] = rules.pod_affinity(dice, 0.6 * share)
        spec = {"affinity": affinity or None}
        if has("node affinity", 0.2):
            spec["nodeSelector"] = rules.labels(dice, rules.NODE_LABELS, 0.35)
        if has("taints"):
            spec["tolerations"] = dice.several(lambda: rules.toleration(dice), 4)
        if has("spread", share):
            spec["topologySpreadConstraints"] = rules.spread_constraints(dice)
        return spec

    def _containers(self, eager):
        dice, has = self.dice, self._has
        ports = dice.sample((80, 443, 53), 3)
        main = [self._container(f"main-{n}", ports) for n in range(1 + has("resources", 0.5))]
        init = [
            self._container(f"init-{n}", ports) | {"restartPolicy": dice.pick(None, "Always")}
            for n in range(3)
            if has("resources", 0.25) or has("ports", 0.1)
        ]
        spec = {"containers": main, "initContainers": init or None}
        if has("resources", 0.2):
            spec |= {"runtimeClassName": "vm", "overhead": OVERHEAD}
        if has("resources", 0.25):
            # The pod's own amounts have to cover those of its containers.
            whole = {"cpu": dice.pick("600m", "2"), "memory": dice.pick("700Mi", "3Gi")}
            for container in main + init:
                container["resources"] = {"requests": self._amounts(choices=2)}
            spec["resources"] = {"requests": dict(dice.some(whole.items(), 2))}
        elif eager and self.has_priorities and dice.chance(0.5):
            main[0]["resources"]["requests"]["cpu"] = dice.pick("2", "3", "3500m")
        return spec

    def _container(self, name, free_ports):
        dice = self.dice
        extras = {r: dice.choice(n) for r, n in EXTRAS.items() if self._has("resources", 0.2)}
        requests = self._amounts()
        if "hugepages-2Mi" in extras:
            requests.setdefault("cpu", "100m")
        resources = {"requests": requests | extras, "limits": extras or None}
        container = {"name": name, "image": dice.choice(IMAGES), "resources": resources}
        if free_ports and self._has("ports", 0.7):
            port = {
                "containerPort": 8080,
                "hostPort": free_ports.pop(),
                "protocol": dice.pick("TCP", "TCP", "UDP"),
                "hostIP": dice.pick(None, None, "0.0.0.0", "192.0.2.1", "192.0.2.2", "::"),
            }
            container["ports"] = [port]
        return container

    def _amounts(self, choices=None):
        return rules.labels(self.dice, {r: n[:choices] for r, n in AMOUNTS.items()}, 0.8)


def _priority_class(name):
    policy = "Never" if name == "meek" else None
    return manifest(
        "scheduling.k8s.io/v1",
        "PriorityClass",
        name,
        value=PRIORITIES[name],
        preemptionPolicy=policy,
    )


def _condition(kind, reason):
    return {"type": kind, "status": "True", "reason": reason}
