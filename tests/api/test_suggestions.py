"""Each suggestion is carried out on the manifest as a reader would, and must then hold."""

import random
import re
from copy import deepcopy

import pytest

import kuberth
from tests.builders import (
    HOSTNAME,
    ZONE,
    apart,
    container,
    near,
    node,
    node_affinity,
    node_term,
    pod,
    pod_term,
    spread,
)

PORTS = [{"containerPort": 80, "hostPort": 80}]
DEMANDS = [
    {"nodeSelector": {"disk": "ssd"}},
    {"affinity": node_affinity(node_term(ZONE, "In", "elsewhere"))},
    {"affinity": apart(pod_term(ZONE, "web"))},
    {"affinity": near(pod_term(HOSTNAME, "absent"))},
    {"topologySpreadConstraints": [spread("rack", "web")]},
    {"schedulingGates": [{"name": "quota"}]},
    {"containers": [container("3", ports=PORTS)]},
]


def follow(change, spec):
    main = spec["containers"][0]
    if found := re.fullmatch(r"request (\S+) (\S+) instead of \S+", change):
        main["resources"]["requests"][found[2]] = found[1]
    elif found := re.match(r"tolerate ([^=:]+)=?(.*):(\w+)", change):
        toleration = dict(zip(("key", "value", "effect"), found.groups(), strict=True))
        spec.setdefault("tolerations", []).append(toleration)
    elif change == "uncordon the node":
        cordon = {"key": "node.kubernetes.io/unschedulable", "operator": "Exists"}
        spec.setdefault("tolerations", []).append(cordon)
    elif found := re.fullmatch(r"drop (.+)=.* from the node selector", change):
        del spec["nodeSelector"][found[1]]
    elif "affinity" in change:
        del spec["affinity"]
    elif change == "spread by rack with ScheduleAnyway":
        spec["topologySpreadConstraints"][0]["whenUnsatisfiable"] = "ScheduleAnyway"
    elif change == "give up host port 80":
        del main["ports"]
    else:
        assert change == "remove the scheduling gate quota"
        del spec["schedulingGates"]


def fitting(cluster, subject, changes):
    subject = deepcopy(subject)
    for change in changes:
        follow(change, subject["spec"])
    candidates = kuberth.explain(kuberth.load(cluster, subject), "pod/p").candidates
    return tuple(name for name, each in candidates.items() if each.feasible)


@pytest.mark.parametrize("seed", range(60))
def test_each_suggestion_is_enough_and_has_nothing_to_spare(seed):
    dice, manifests = random.Random(seed), []
    for name in "abcdef":
        traits = {
            "zone": dice.choice("xy"),
            "labels": dice.choice([{}, {"disk": "ssd"}]),
            "taints": dice.choice([[], ["gpu=true:NoSchedule"], ["spot:NoExecute"]]),
            "unschedulable": dice.random() < 0.2,
        }
        used = container(f"{dice.randrange(1, 1900)}m", "1Gi", ports=dice.choice([[], PORTS]))
        manifests.append(node(name, dice.choice("248"), dice.choice(["4Gi", "16Gi"]), **traits))
        manifests.append(pod(f"on-{name}", on=name, labels={"app": "web"}, containers=[used]))
    cluster = kuberth.load(*manifests)
    demands = {key: value for each in dice.sample(DEMANDS, 2) for key, value in each.items()}
    subject = pod("p", dice.choice("139"), "6Gi", labels={"app": "web"}, **demands)

    suggestions = kuberth.explain(kuberth.load(cluster, subject), "pod/p").suggestions
    assert bool(suggestions) != bool(fitting(cluster, subject, []))
    for each in suggestions:
        assert fitting(cluster, subject, each.changes) == each.nodes != ()
        for spared in each.changes:
            assert not fitting(cluster, subject, [c for c in each.changes if c != spared])


def test_the_smallest_change_comes_first():
    nodes = node("a", "7500m"), node("b", "9", taints=["gpu=true:NoSchedule"])
    explanation = kuberth.explain(kuberth.load(*nodes, pod("p", "8")), "pod/p")
    assert [each.changes for each in explanation.suggestions] == [
        ("request 7500m cpu instead of 8",),
        ("tolerate gpu=true:NoSchedule",),
    ]


def test_tolerating_a_sick_node_is_not_suggested():
    sick = node("a", taints=["node.kubernetes.io/not-ready:NoSchedule"])
    assert kuberth.explain(kuberth.load(sick, pod("p")), "pod/p").suggestions == ()
