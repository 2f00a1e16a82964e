from collections import Counter

import pytest

import kuberth
from kuberth.api.simulate import simulate
from tests.builders import (
    HOSTNAME,
    container,
    deployment,
    near,
    new,
    node,
    pod,
    pod_term,
    resource,
)
from tests.differential.worlds import world as random_world

NODES = node("a"), node("b")
LEAVING = {"deletionTimestamp": "2026-01-01T00:00:00Z"}
MIRROR = {"annotations": {"kubernetes.io/config.mirror": "1"}}


def owned_by(kind, name):
    owner = {"apiVersion": "apps/v1", "kind": kind, "name": name, "controller": True}
    return {"ownerReferences": [owner]}


def nodes_of(*objects, **options):
    result = simulate(kuberth.load(*objects), **options)
    return {p["metadata"]["name"]: p["spec"].get("nodeName") for p in result.world.objects("Pod")}


def test_pods_are_placed_afresh_with_the_pending_ones():
    pods = pod("one", "1", on="b"), pod("two", "1", on="b"), pod("waits", "1")
    done = pod("done", "1", on="b", status={"phase": "Succeeded"})
    result = simulate(kuberth.load(*NODES, *pods, done))
    assert [(d.name, d.node) for d in result.decisions] == [
        ("one", "a"),
        ("two", "b"),
        ("waits", "a"),
    ]
    assert result.came_from == {"default/one": "b", "default/two": "b"}


def test_pods_that_belong_to_their_node_stay():
    pinned = resource(
        "apps/v1", "ReplicaSet", "pin", "default", spec=deployment("pin", 1, on="b")["spec"]
    )
    owners = {"agent": owned_by("DaemonSet", "agent"), "pin": owned_by("ReplicaSet", "pin")}
    pods = [pod(name, "1", on="b", meta=meta) for name, meta in (owners | {"etcd": MIRROR}).items()]
    assert nodes_of(*NODES, pinned, *pods) == {"agent": "b", "pin": "b", "etcd": "b"}
    assert nodes_of(*NODES, pinned, *pods, exclude_nodes=["b"]) == {}


def test_a_new_daemon_set_gets_its_room_first():
    agent = deployment("agent", 1, "1") | {"kind": "DaemonSet"}
    del agent["spec"]["replicas"]
    result = simulate(kuberth.load(node("a"), pod("big", "4", on="a"), agent))
    assert [each.name for each in result.unplaced] == ["big"]


def test_it_ends_and_evicts_nobody_when_a_pod_does_not_fit():
    etcd = pod("etcd", "3", on="a", meta=MIRROR)
    result = simulate(kuberth.load(node("a"), etcd, pod("web", "2", on="a", priority=9)))
    assert [d.message for d in result.unplaced] == ["0/1 nodes are available: 1 Insufficient cpu."]


def test_the_pods_of_excluded_nodes():
    objects = *NODES, pod("web", on="b"), pod("agent", on="b", meta=owned_by("DaemonSet", "agent"))
    assert simulate(kuberth.load(*objects), exclude_nodes=["b"]).dropped == ["default/web"]
    assert nodes_of(*objects, exclude_nodes=["b"]) == {}
    assert nodes_of(*objects, exclude_nodes=["b"], drop_pods_of_excluded_nodes=False) == {
        "web": "a"
    }


def test_terminating_pods():
    objects = node("a"), pod("old", "3", on="a", meta=LEAVING), pod("web", "3")
    assert nodes_of(*objects) == {"web": "a"}
    assert nodes_of(*objects, drop_terminating_pods=False) == {"old": "a", "web": None}


def test_node_images():
    web = pod("web", on="b", containers=[container(image="app:1")])
    objects = node("a"), node("b", images={"app:1": 10**9}), web
    assert nodes_of(*objects) == {"web": "a"}
    assert nodes_of(*objects, drop_node_images=False) == {"web": "b"}


def test_a_pod_that_needs_a_later_one_is_tried_again():
    web = pod("web", on="a", affinity=near(pod_term(HOSTNAME, "cache")))
    objects = node("a"), web, pod("cache", on="a", labels={"app": "cache"})
    assert nodes_of(*objects) == {"web": "a", "cache": "a"}
    assert nodes_of(*objects, retry=False) == {"web": None, "cache": "a"}


def test_the_result_has_no_stale_status_and_loads_again():
    status = {"phase": "Running", "hostIP": "10.0.0.2"}
    world = kuberth.load(*NODES, pod("web", on="b", status=status), new(deployment("db", 2)))
    after = kuberth.load(simulate(world).world)
    assert [each["status"] for each in after.objects("Pod")] == [{"phase": "Pending"}] * 3
    assert kuberth.schedule(after).decisions == []


@pytest.mark.filterwarnings("ignore::kuberth.InputWarning")
@pytest.mark.parametrize("seed", range(8))
def test_every_pod_is_accounted_for_once(seed):
    world = kuberth.load(*random_world(seed))
    result = simulate(world, drop_terminating_pods=False)
    decided = Counter(f"{each.namespace}/{each.name}" for each in result.decisions)
    assert set(decided.values()) == {1}
    assert result.came_from.keys() <= decided.keys()
    running = [
        p
        for p in world.objects("Pod")
        if p.get("status", {}).get("phase") not in ("Succeeded", "Failed")
    ]
    assert len(result.world.objects("Pod")) == len(running)
