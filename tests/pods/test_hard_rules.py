"""No placement breaks a hard rule, by a slow check that shares no code with the plugins."""

import warnings
from collections import Counter

import pytest

import kuberth
from kuberth.objects.quantity import milli
from tests.differential.rules import REQUIRED
from tests.pods.crowds import crowd


@pytest.mark.parametrize("seed", range(40))
def test_no_placement_breaks_a_hard_rule(seed):
    objects = crowd(seed)
    with warnings.catch_warnings(action="ignore"):
        decisions = kuberth.schedule(kuberth.load(*objects), seed=seed).decisions
    replay = Replay(objects)
    for decision in decisions:
        for victim in decision.victims:
            replay.evict(victim.partition("/")[2], decision.name)
        if decision.node:
            assert list(replay.broken(decision.name, decision.node)) == [], decision
            replay.bound[decision.name] = decision.node
    assert len(decisions) >= 20


class Replay:
    def __init__(self, objects):
        self.nodes, self.pods, self.namespaces = (
            {obj["metadata"]["name"]: obj for obj in objects if obj["kind"] == kind}
            for kind in ("Node", "Pod", "Namespace")
        )
        self.bound = {
            name: pod["spec"]["nodeName"]
            for name, pod in self.pods.items()
            if "nodeName" in pod["spec"] and pod["status"]["phase"] == "Running"
        }

    def evict(self, victim, preemptor):
        assert self.pods[victim]["spec"]["priority"] < self.pods[preemptor]["spec"]["priority"]
        self.bound.pop(victim, None)

    def broken(self, name, node_name):
        pod, node = self.pods[name], self.nodes[node_name]
        spec = pod["spec"]
        neighbours = [self.pods[each] for each, on in self.bound.items() if on == node_name]
        if not selects_node(spec, node):
            yield "node affinity"
        if not tolerates(spec, node, cordon=True):
            yield "taints"
        if any(clash(a, b) for a in ports(pod) for other in neighbours for b in ports(other)):
            yield "ports"
        # What a resized pod holds is its status's affair, so it counts for nothing here.
        steady = [each for each in neighbours if "containerStatuses" not in each.get("status", {})]
        used = sum(map(requests, steady), requests(pod))
        for resource in requests(pod):
            if used[resource] > milli(node["status"]["allocatable"].get(resource, 0)):
                yield resource
        yield from self._against_pods(pod, node)
        for constraint in spec.get("topologySpreadConstraints", ()):
            if constraint["whenUnsatisfiable"] == "DoNotSchedule":
                yield from self._skew(pod, node, constraint)

    def _against_pods(self, pod, node):
        placed = [(self.pods[name], self.nodes[on]) for name, on in self.bound.items()]
        for other, there in placed:
            for owner, target in ((pod, other), (other, pod)):
                for term in terms(owner, "podAntiAffinity"):
                    if together(term, node, there) and self._aims(term, owner, target):
                        yield "anti-affinity"
        wanted = terms(pod, "podAffinity")
        is_own_kind = all(self._aims(term, pod, pod) for term in wanted)
        for term in wanted:
            near = (self._aims(term, pod, p) and together(term, node, n) for p, n in placed)
            if term["topologyKey"] not in labels(node) or not (is_own_kind or any(near)):
                yield "affinity"

    def _aims(self, term, owner, target):
        namespace, by_label = target["metadata"]["namespace"], term.get("namespaceSelector")
        listed = term.get("namespaces", [] if by_label is not None else None)
        inside = namespace in ([owner["metadata"]["namespace"]] if listed is None else listed)
        inside |= matches(by_label, labels(self.namespaces[namespace]))
        # kube-scheduler lets a selector that matches no labels at all reach every namespace.
        inside |= term in terms(owner, "podAffinity") and matches(by_label, {})
        return inside and matches(term.get("labelSelector"), labels(target))

    def _skew(self, pod, node, constraint):
        spec, key, selector = (
            pod["spec"],
            constraint["topologyKey"],
            constraint.get("labelSelector"),
        )
        if key not in labels(node):
            yield "spread label"
            return
        hard = [c for c in spec["topologySpreadConstraints"] if "Not" in c["whenUnsatisfiable"]]
        domain = {
            name: labels(each)[key]
            for name, each in self.nodes.items()
            if all(c["topologyKey"] in labels(each) for c in hard)
            and (constraint.get("nodeAffinityPolicy") == "Ignore" or selects_node(spec, each))
            and (constraint.get("nodeTaintsPolicy") != "Honor" or tolerates(spec, each))
        }
        same = {k: labels(pod)[k] for k in constraint.get("matchLabelKeys", ()) if k in labels(pod)}
        counts = Counter(dict.fromkeys(domain.values(), 0))
        for name, on in self.bound.items():
            meta = self.pods[name]["metadata"]
            if (
                on in domain
                and (selector or same)
                and meta["namespace"] == pod["metadata"]["namespace"]
                and "deletionTimestamp" not in meta
                and matches(selector, meta["labels"])
                and same.items() <= meta["labels"].items()
            ):
                counts[domain[on]] += 1
        fewest = min(counts.values()) if len(counts) >= constraint.get("minDomains", 1) else 0
        own = counts[labels(node)[key]] + matches(selector, labels(pod))
        if own - fewest > constraint["maxSkew"]:
            yield "skew"


def labels(obj):
    return obj["metadata"].get("labels", {})


def terms(pod, kind):
    return pod["spec"].get("affinity", {}).get(kind, {}).get(REQUIRED, [])


def together(term, first, second):
    key = term["topologyKey"]
    return key in labels(first) and labels(first)[key] == labels(second).get(key)


def holds(requirement, values):
    value, listed = values.get(requirement["key"]), requirement.get("values")
    match requirement["operator"]:
        case "In" | "NotIn" as operator:
            return (value in listed) == (operator == "In")
        case "Exists" | "DoesNotExist" as operator:
            return (value is not None) == (operator == "Exists")
        case "Gt":
            return bool(value) and int(value) > int(listed[0])
    return bool(value) and int(value) < int(listed[0])


def matches(selector, values):
    return (
        selector is not None
        and selector.get("matchLabels", {}).items() <= values.items()
        and all(holds(each, values) for each in selector.get("matchExpressions", ()))
    )


def selects_node(spec, node):
    values = labels(node) | {"metadata.name": node["metadata"]["name"]}
    required = spec.get("affinity", {}).get("nodeAffinity", {}).get(REQUIRED)
    options = [
        term.get("matchExpressions", []) + term.get("matchFields", [])
        for term in (required["nodeSelectorTerms"] if required else ())
    ]
    return spec.get("nodeSelector", {}).items() <= values.items() and (
        not required or any(parts and all(holds(p, values) for p in parts) for parts in options)
    )


def tolerates(spec, node, cordon=False):
    taints = [t for t in node["spec"].get("taints", ()) if t["effect"] != "PreferNoSchedule"]
    if cordon and node["spec"].get("unschedulable"):
        taints.append({"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"})
    return all(
        any(
            each.get("key", taint["key"]) == taint["key"]
            and each.get("effect", taint["effect"]) == taint["effect"]
            and (each.get("operator") == "Exists" or each.get("value") == taint.get("value"))
            for each in spec.get("tolerations", ())
        )
        for taint in taints
    )


def running(pod):
    sidecars = [c for c in pod["spec"].get("initContainers", ()) if "restartPolicy" in c]
    return pod["spec"]["containers"] + sidecars


def ports(pod):
    return [port for container in running(pod) for port in container.get("ports", ())]


def clash(first, second):
    addresses = {port.get("hostIP", "0.0.0.0") for port in (first, second)}
    same = all(first[field] == second[field] for field in ("hostPort", "protocol"))
    return same and (len(addresses) == 1 or "0.0.0.0" in addresses)


def requests(pod):
    """No less than this, whatever its init containers ask."""
    parts = [c["resources"]["requests"] for c in running(pod)] + [pod["spec"].get("overhead", {})]
    amounts = (Counter({name: milli(amount) for name, amount in part.items()}) for part in parts)
    return sum(amounts, Counter(pods=1000))
