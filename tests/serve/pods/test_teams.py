"""The whole story of pools and gangs, on a real API server."""

import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

import yaml

from tests import builders
from tests import builders as b
from tests.controlplane.processes import free_ports
from tests.pods.teams.teams import gang, node, pod, pool
from tests.pods.teams.test_topology import REQUIRED, volcano
from tests.serve.pods.test_faults import BINDING, ELECTED
from tests.serve.running import call

CRDS = Path(__file__).parents[3] / "deploy/helm/kuberth/crds"


def define(live):
    live.create(*(yaml.safe_load(path.read_text()) for path in CRDS.iterdir()))


def has_status(live, name, **cpu):
    def holds():
        status = live.api.get(pool(name)).get("status", {})
        return all(status.get(field, {}).get("cpu") == amount for field, amount in cpu.items())

    live.until(holds, f"the pool {name} had {cpu}")


def test_borrow_reclaim_gang_deletion_and_a_killed_leader(live, proxy):
    define(live)
    urgent = b.resource("scheduling.k8s.io/v1", "PriorityClass", "urgent", value=1000)
    live.create(urgent, pool("a"), pool("b"), *map(node, ["a1", "a2", "a3", "b1"]))
    leader = live.start(*ELECTED, kubeconfig=proxy.kubeconfig())
    live.create(*(pod(f"guest{n}", "b", priorityClassName="urgent") for n in range(2)))
    assert (live.node_of("guest0"), live.node_of("guest1")) == ("b1", "a1")
    has_status(live, "a", shared="4", free="8")
    has_status(live, "b", deserved="4", borrowed="4")

    # The gang needs all of its pool, and the leader dies with one of its pods unbound.
    proxy.hold(BINDING[0], "/pods/g2/binding$")
    live.create(*gang("g", 3, "a"))
    assert live.condition("guest1", "DisruptionTarget")["status"] == "True"
    live.create(pod("guest2", "b", priorityClassName="urgent"))
    live.condition("guest2")
    assert live.bound().keys() == {"guest0", "guest1"}
    live.until(lambda: "deletionTimestamp" in live.pod("guest1")["metadata"], "it was evicted")
    live.api.delete(pod("guest1", "b"))
    live.node_of("g0"), live.node_of("g1")
    leader.kill()
    assert "g2" not in live.bound()

    (port,) = free_ports(1)
    live.start(*ELECTED, f"--port={port}", "--address=127.0.0.1")
    assert {live.node_of(f"g{n}") for n in range(3)} == {"a1", "a2", "a3"}
    has_status(live, "a", deserved="12", shared="0", free="0")
    metrics = call(port, "/metrics").text
    assert 'scheduler_pool_resource_details{pool="a",resource="cpu",type="used"} 12000' in metrics
    assert 'scheduler_pool_nodes{node="b1",pool="b"} 1' in metrics
    command = sys.executable, "-m", "kuberth", "pools", "-o", "json"
    read = subprocess.check_output([*command, f"--kubeconfig={live.plane.kubeconfig()}"])
    assert [each["deserved"]["cpu"] for each in json.loads(read)["pools"]] == ["0", "12", "4"]

    # Without its pool, a team's nodes and pods are the default pool's, which lends.
    live.api.delete(pool("a"))
    live.api.delete(pod("g0", "a"))
    assert live.node_of("guest2").startswith("a")
    has_status(live, "b", borrowed="4")


def prediction(live):
    """What `kuberth schedule` says of the cluster: each pod's node, and all victims."""
    command = sys.executable, "-m", "kuberth", "schedule", "-o", "json"
    answer = subprocess.check_output([*command, f"--kubeconfig={live.plane.kubeconfig()}"])
    made = {each["name"]: each["decision"] for each in json.loads(answer)["decisions"]}
    victims = {key.partition("/")[2] for each in made.values() for key in each["victims"]}
    return {name: each["node"] for name, each in made.items() if each["node"]}, victims


def test_a_gang_in_a_rack_fair_shares_and_a_reclaim_go_as_predicted_offline(live):
    define(live)
    racks = {"a1": "small", "a2": "large", "a3": "large"}
    live.create(*(b.node(name, labels={"team": "a", "rack": at}) for name, at in racks.items()))
    live.create(pool("a", disableSharing=True), pool("b"), pool("c", weight=2), node("x1", "6"))
    live.create(*gang("g", 2, "a", notes={REQUIRED: "rack"}))
    live.create(*(pod(f"{home}{n}", home, "1") for home in "bc" for n in range(6)))
    nodes, _ = prediction(live)
    assert {nodes["g0"], nodes["g1"]} == {"a2", "a3"}
    assert Counter(name[0] for name in nodes) == {"g": 2, "b": 2, "c": 4}
    first = live.start()
    live.until(lambda: live.bound() == nodes, "the pods were bound as predicted")
    has_status(live, "c", borrowed="4")
    first.kill()

    live.create(pool("d", weight=2, reclaimFairShare=True), pod("d0", "d", "1"))
    more, (victim,) = prediction(live)
    live.start()
    assert live.condition(victim, "DisruptionTarget")["status"] == "True"
    live.until(lambda: "deletionTimestamp" in live.pod(victim)["metadata"], "it was evicted")
    live.api.delete(pod(victim, None))
    del nodes[victim]
    assert more == {"d0": "x1"}
    live.until(lambda: live.bound() == nodes | more, "the reclaimed room went as predicted")


def test_mistakes_raise_events(live):
    define(live)
    broken = pool("c", nodeSelector={"team": "c"})
    greedy = pool("d", nodeSelector=b.selector(team="a"), borrowingPools=["nobody"])
    live.create(pool("a"), broken, greedy, pool("e", weight=0), node("a1"), pod("p", "typo"))
    live.start()
    assert live.node_of("p") == "a1"
    assert "names no pool (typo)" in live.event("p", "UnknownPool")["note"]
    assert "spec.nodeSelector" in live.event("c", "InvalidPool")["note"]
    assert "spec.weight" in live.event("e", "InvalidWeight")["note"]
    assert "no pool named nobody" in live.event("d", "UnknownLender")["note"]
    assert "the pools a and d select it" in live.event("a1", "PoolConflict")["note"]


def test_kube_schedulers_own_identity_schedules_all_but_the_gangs(live):
    define(live)
    live.create(node("a1"), node("a2"), *gang("g", 2), pod("plain", None, "0"))
    identity = live.plane.authority.issue("system:kube-scheduler")
    lease = "--leader-elect", "--leader-elect-resource-name=kube-scheduler"
    live.start(*lease, kubeconfig=live.plane.kubeconfig(identity))
    live.node_of("plain")
    for name in ("g0", "g1"):
        assert live.condition(name, saying="may not list PodGroup")["status"] == "False"
    assert "may not list PodGroup" in live.event("g0", "FailedScheduling")["note"]
    live.create(pod("later", None, "0"))
    live.node_of("later")
    assert live.bound().keys() == {"plain", "later"}


def test_volcanos_gang_takes_the_rack_that_holds_each_of_its_tasks(live):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": "scheduling.volcano.sh",
        "scope": "Namespaced",
        "names": {"kind": "PodGroup", "plural": "podgroups"},
        "versions": [{"name": "v1beta1", "served": True, "storage": True, "schema": schema}],
    }
    kind = "apiextensions.k8s.io/v1", "CustomResourceDefinition"
    live.create(builders.resource(*kind, "podgroups.scheduling.volcano.sh", spec=spec))
    notes = {REQUIRED: "team", "scheduling.k8s.io/group-name": "g"}
    work, ps = (notes | {"volcano.sh/task-spec": task} for task in ("work", "ps"))
    live.create(*map(node, ["a1", "b1", "b2"]), volcano(2, minTaskMember={"ps": 1}))
    live.create(pod("work0", None, notes=work), pod("work1", None, notes=work))
    live.start()
    live.condition("work0", saying="lacks 1 pod(s) of the task 'ps'")
    live.create(pod("ps", None, notes=ps))
    live.until(lambda: len(live.bound()) == 2, "the gang was bound")
    assert "ps" in live.bound()
    assert set(live.bound().values()) == {"b1", "b2"}


def test_forbidden_kinds_hold_back_only_their_pods_and_a_gang_keeps_to_a_rack(live, proxy):
    define(live)
    members = gang("g", 2, notes={REQUIRED: "team"})
    lost = gang("lost", 1, notes={REQUIRED: "nowhere"})
    live.create(*map(node, ["a1", "b1", "b2"]), *members, *lost, pod("plain", None, "0"))
    live.create(pod("pooled", "a", "0"))
    forbidden = proxy.fail("GET", "/(podgroups|pools)$", 403, times=1000)
    live.start(kubeconfig=proxy.kubeconfig())
    live.node_of("plain")
    live.condition("g0", saying="may not list PodGroup")
    live.condition("pooled", saying="may not list Pool")
    assert list(live.bound()) == ["plain"]
    forbidden.release()
    assert {live.node_of("g0"), live.node_of("g1")} == {"b1", "b2"}
    assert "'nowhere', which no node has" in live.event("lost0", "UnknownTopologyKey")["note"]
