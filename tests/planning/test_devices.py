"""DRA in every offline answer: claims come and go with their pods, and devices with their nodes."""

import json

import pytest

import kuberth
from tests import builders as b
from tests.builders import node, pod
from tests.device_builders import gpu_claim, gpu_class, gpu_template, gpus, held, using


def cluster(each=1, **devices):
    nodes = [obj for name, n in devices.items() for obj in (node(name, "64"), gpus(name, n))]
    return [*nodes, gpu_class(), gpu_template(each)]


def app(replicas, claim=None, **spec):
    return b.deployment("app", replicas, "1", **using(claim), **spec)


def running(*objects):
    result = kuberth.schedule(kuberth.load(*objects))
    assert all(each.node for each in result.decisions)
    return result.world


def homes(decisions):
    return sorted(each.node or "-" for each in decisions)


def saved(world, tmp_path):
    world.save(path := tmp_path / "saved.json")
    return path, json.loads(path.read_text())["items"]


def test_each_replica_gets_a_claim_and_a_saved_world_keeps_its_devices(tmp_path):
    path, items = saved(running(*cluster(2, a=4, b=3), app(3)), tmp_path)
    devices = [device for each in items if each["kind"] == "ResourceClaim" for device in held(each)]
    assert len(set(devices)) == len(devices) == 6
    assert homes(kuberth.schedule(kuberth.load(path, app(4))).decisions) == ["-"]


def test_a_rollout_frees_the_devices_of_the_old_pods(tmp_path):
    path, _ = saved(running(*cluster(a=2), app(2)), tmp_path)
    changed = kuberth.load(path, app(2, hostname="changed"))
    assert homes(kuberth.schedule(changed).decisions) == ["a", "a"]


def test_a_victims_devices_are_free_for_later_pods():
    low = b.new(pod("low", "64", **using()))
    world = running(*cluster(a=1), low)
    later = b.new(pod("later", **using()))
    result = kuberth.schedule(kuberth.load(world, pod("high", "1", priority=9), later))
    assert {each.name: each.node for each in result.decisions} == {"high": "a", "later": "a"}


@pytest.mark.parametrize(("claim", "copies"), [(None, 3), ("shared", 64)])
def test_copies_get_claims_of_their_own_or_share_one(claim, copies):
    world = kuberth.load(*cluster(2, a=4, b=3), gpu_claim("shared"))
    for _ in range(2):
        assert kuberth.capacity(world, app(1, claim))[0].count == copies


@pytest.mark.parametrize(("spare", "feasible"), [(2, True), (1, False)])
def test_a_drain_needs_devices_for_the_replacements(spare, feasible):
    world = kuberth.load(running(*cluster(a=2), app(2)), node("b"), gpus("b", spare))
    assert kuberth.drain(world, "a").feasible == feasible
    losses = kuberth.resilience(world).losses
    assert sum(len(each.stranded) for each in losses) == 2 - spare


def test_a_shared_claim_moves_once_its_last_pod_has_gone():
    world = running(*cluster(a=1), gpu_claim("shared"), app(2, "shared"))
    assert kuberth.drain(kuberth.load(world, node("b"), gpus("b", 1)), "a").feasible


def test_extended_resources_that_dra_serves_are_saved_and_move_too(tmp_path):
    release, resource = {"kubernetes_version": "1.36"}, "example.com/gpu"
    served = node("a"), gpus("a", 2), gpu_class(extendedResourceName=resource)
    plain = b.deployment("app", 2, asks={resource: "1"})
    world = kuberth.schedule(kuberth.load(*served, plain), **release).world
    path, items = saved(world, tmp_path)
    named = [
        each["status"]["extendedResourceClaimStatus"] for each in items if each["kind"] == "Pod"
    ]
    made = [each["metadata"]["name"] for each in items if each["kind"] == "ResourceClaim"]
    assert sorted(each["resourceClaimName"] for each in named) == sorted(made)
    for spare in (1, 2):
        larger = kuberth.load(path, node("b"), gpus("b", spare))
        assert kuberth.drain(larger, "a", **release).feasible == (spare == 2)
        assert homes(kuberth.simulate(larger, **release).decisions).count("-") == 0


def test_compression_keeps_enough_devices():
    plan = kuberth.compress(running(*cluster(a=2, b=2, c=2, d=2), app(5)))
    assert (len(plan.removed), plan.lower_bound) == (1, 3)


def test_a_simulation_allocates_afresh():
    world = kuberth.load(running(*cluster(a=2), app(2)), node("b", "64"), gpus("b", 2))
    assert homes(kuberth.simulate(world).decisions) == ["a", "b"]


def test_a_new_node_copies_the_devices_of_its_model():
    world = kuberth.load(*cluster(2, few=2, many=8), node("none", "64"), app(17))
    answer = kuberth.size(world)
    assert [(each.shape, each.count) for each in answer.additions] == [("many", 3)]
    assert (answer.lower_bound, answer.unplaced) == (3, ())
    grown = kuberth.schedule(kuberth.load(world, *answer.manifests))
    assert "-" not in homes(grown.decisions)


def test_a_daemon_on_a_new_node_takes_its_devices():
    daemons = b.deployment("daemon", 1, **using()) | {"kind": "DaemonSet"}
    del daemons["spec"]["replicas"]
    answer = kuberth.size(kuberth.load(running(*cluster(a=2), daemons), app(4)))
    assert sum(each.count for each in answer.additions) == 3


def test_no_device_is_free_beside_a_running_pod_without_its_claim():
    with pytest.warns(kuberth.InputWarning, match="default/p, have no allocated ResourceClaim"):
        world = kuberth.load(*cluster(a=2, b=1), pod("p", on="a", **using("absent")), app(2))
    with pytest.warns(kuberth.InputWarning, match="not modelled: the devices of running pods"):
        assert homes(kuberth.schedule(world).decisions) == ["-", "b"]


def test_nor_beside_a_handwritten_pod_whose_extended_resource_has_no_claim():
    asks = {"asks": {"example.com/gpu": "1"}}
    served = node("a"), gpus("a", 1), gpu_class(extendedResourceName="example.com/gpu")
    world = kuberth.load(*served, b.new(pod("old", on="a", **asks)), pod("new", **asks))
    with pytest.warns(kuberth.InputWarning, match="not modelled: the devices of running pods"):
        assert homes(kuberth.schedule(world, kubernetes_version="1.36").decisions) == ["-"]
