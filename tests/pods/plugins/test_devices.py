import sys

import pytest

import kuberth
from kuberth.pods.plugins.devices import search, selectors
from tests.builders import config, disable, node, node_term, pod, profile, resource
from tests.pods.loop.driver import Driver
from tests.pods.plugins.devices import (
    API,
    ATTRIBUTES,
    DRIVER,
    allocated,
    ask,
    asking,
    device,
    device_claim,
    device_class,
    publish,
    user,
)
from tests.pods.plugins.judging import explain, feasible, message, reasons, scores

AB = node("a"), node("b"), device_class()
OLD, NEW = {"kubernetes_version": "1.34"}, {"kubernetes_version": "1.36"}
PLAIN, BIG, SMALL = device(), device(model="big"), device(model="small")
IS_BIG = f"{ATTRIBUTES}.model == 'big'"
SAME_NUMA = [{"matchAttribute": f"{DRIVER}/numa"}]


def given(*objects, **settings):
    """The devices that `explain` gives the pod."""
    return [each.device for each in explain(*objects, **settings).decision.devices]


def schedule(*objects, **settings):
    """For each pod that `schedule` places, its devices as `pool/device`."""
    decisions = kuberth.schedule(kuberth.load(*objects), **settings).decisions
    return {d.name: [f"{e.pool}/{e.device}" for e in d.devices] for d in decisions if d.node}


def details(*objects, **settings):
    return [o.detail for group in explain(*objects, **settings).rejected for o in group.obstacles]


def test_a_pod_goes_where_enough_devices_are_free():
    world = *AB, publish("a", PLAIN, PLAIN), publish("b", PLAIN, PLAIN), allocated("x", "a", "d0")
    assert reasons(*asking(ask(2)), *world) == {"a": ["cannot allocate all claims"]}
    [found] = explain(*asking(ask()), *world).decision.devices
    assert (found.claim, found.request, found.driver) == ("p", "r0", DRIVER)
    assert (found.pool, found.device) == ("a", "d1")


@pytest.mark.parametrize(
    "expression",
    [
        IS_BIG,
        f"{ATTRIBUTES}.version.isGreaterThan(semver('1.9.0'))",
        f"device.capacity['{DRIVER}'].memory.compareTo(quantity('40Gi')) >= 0",
        f"cel.bind(a, {ATTRIBUTES}, a.model == 'big' && cel.bind(a, [1], a[0] == 1))",
        f"cel.bind(d, device, d.attributes['{DRIVER}'].?ecc.orValue(false))",
        f"{ATTRIBUTES}.exists(name, name == 'ecc')",
        "device.attributes[device.driver].model == 'big'",
        "device.attributes['other.example.com'].size() > 0",
        "device.attributes['other' + '.example.com'].size() > 0",
        "has(device.attributes['other.example.com'].rack)",
        "'other.example.com' in device.attributes",
    ],
)
def test_selectors_tell_devices_apart(expression):
    def card(memory, version, **attributes):
        capacity = {"capacity": {"memory": {"value": memory}}}
        return device(capacity, version={"version": version}, **attributes)

    small = card("24Gi", "1.2.0", model="small")
    big = card("80Gi", "1.10.0", model="big", ecc=True, **{"other.example.com/rack": 1})
    assert given(*asking(ask(1, expression)), *AB, publish("a", small, big)) == ["d1"]


def test_a_selector_runs_once_for_devices_that_agree_in_what_it_reads(monkeypatch):
    from kuberth.cel.program import Program

    runs, evaluate = [], Program.evaluate
    monkeypatch.setattr(Program, "evaluate", lambda *args: runs.append(1) or evaluate(*args))
    cards = [device(uuid=f"id-{n}", rare=n % 2) for n in range(20)]
    expression = f"cel.bind(a, {ATTRIBUTES}, a.rare == 1)"
    assert len(given(*asking(ask(0, expression)), *AB, publish("a", *cards))) == 10
    assert len(runs) == 2


@pytest.mark.parametrize("expression", ["device.driver ==", "1 + 1", "device.vendor == 'x'"])
def test_a_selector_that_does_not_compile_is_an_error(expression):
    field = r"ResourceClaim default/p: spec.devices.requests\[0\].exactly.selectors\[0\].cel"
    with pytest.raises(kuberth.InputError, match=field):
        explain(*asking(ask(1, expression)), *AB)


@pytest.mark.filterwarnings("ignore::kuberth.InputWarning")
def test_a_selector_that_fails_on_a_device_fails_the_pod_if_the_node_is_looked_at():
    slices = publish("a", PLAIN), publish("b", BIG)
    assert "CEL runtime error" in message(*asking(ask(1, IS_BIG)), *AB, *slices)
    assert schedule(*asking(ask(1, IS_BIG)), *AB, *slices) == {}
    picky = user("p", nodeSelector={"kubernetes.io/hostname": "b"})
    assert schedule(picky, device_claim("p", ask(1, IS_BIG)), *AB, *slices) == {"p": ["b/d0"]}


def test_without_the_cel_engine_the_answer_is_unknown(monkeypatch):
    monkeypatch.setitem(sys.modules, "cel_expr_python", None)
    monkeypatch.delitem(sys.modules, "kuberth.cel.program", raising=False)
    monkeypatch.setattr(selectors, "_selector", selectors.Selector)
    with pytest.warns(kuberth.InputWarning, match="not modelled: .* cel-expr-python"):
        assert schedule(*asking(ask(1, IS_BIG)), *AB, publish("a", BIG)) == {}


def test_the_search_takes_back_a_device_that_a_later_request_needs():
    assert given(*asking(ask(), ask(1, IS_BIG)), *AB, publish("a", BIG, SMALL)) == ["d1", "d0"]


def test_constraints():
    cards = publish("a", device(numa=0), PLAIN, device(numa=1), device(numa=1))
    assert given(*asking(ask(2), constraints=SAME_NUMA), *AB, cards) == ["d2", "d3"]
    assert feasible(*asking(ask(3), constraints=SAME_NUMA), *AB, cards) == ""
    first = [SAME_NUMA[0] | {"requests": ["r0"]}]
    assert given(*asking(ask(2), ask(), constraints=first), *AB, cards) == ["d2", "d3", "d0"]
    apart = [{"distinctAttribute": f"{DRIVER}/numa"}]
    assert given(*asking(ask(), ask(), constraints=apart), *AB, cards, **NEW) == ["d0", "d2"]


def test_all_means_at_least_one_and_every_one():
    world = *AB, node("c"), publish("a", BIG, BIG), publish("b", BIG, BIG)
    assert feasible(*asking(ask(0)), *world, allocated("x", "b", "d1")) == "a"
    assert given(*asking(ask(0)), *world) == ["d0", "d1"]


def test_admin_access_neither_needs_nor_takes_a_device():
    watcher = asking(ask(0, adminAccess=True), name="admin")
    world = *AB, publish("a", PLAIN, PLAIN), allocated("x", "a", "d0")
    assert schedule(*watcher, *asking(ask()), *world) == {"admin": ["a/d0", "a/d1"], "p": ["a/d1"]}


def test_the_first_available_alternative_scores_from_1_35():
    world = *asking([ask(1, IS_BIG), ask(2)]), *AB, publish("a", SMALL, SMALL), publish("b", BIG)
    assert scores("DynamicResources", *world, **OLD) == [0, 0]
    assert scores("DynamicResources", *world, **NEW) == [174, 200]
    assert schedule(*world, **NEW) == {"p": ["b/d0"]}
    assert [each.request for each in explain(*world, **OLD).decision.devices] == ["r0/s1"] * 2


def test_only_the_newest_generation_counts_and_from_1_35_only_if_complete():
    old = publish("a", PLAIN, PLAIN, name="old")
    assert feasible(*asking(ask(2)), *AB, old, publish("a", PLAIN, generation=2)) == ""
    half = publish("a", PLAIN, slices=2)
    assert feasible(*asking(ask()), *AB, half, **OLD) == "a"
    assert feasible(*asking(ask()), *AB, half, **NEW) == ""


def test_a_pool_that_names_a_device_twice_is_not_used():
    twice = publish("a", PLAIN, slices=2), publish("a", PLAIN, slices=2, name="again")
    found = reasons(*asking(ask()), *AB, *twice, publish("b", PLAIN), **NEW)
    assert found == {"a": ["invalid resource pools were encountered"]}


def test_devices_that_serve_many_nodes_are_given_once():
    only_b = {"nodeSelectorTerms": [node_term("kubernetes.io/hostname", "In", "b")]}
    assert feasible(*asking(ask()), *AB, publish("net", PLAIN, nodeSelector=only_b)) == "b"
    each = publish("net", device({"nodeName": "b"}), perDeviceNodeSelection=True)
    assert feasible(*asking(ask()), *AB, each, **NEW) == "b"
    pods = *asking(ask()), *asking(ask(), name="q")
    assert schedule(*pods, *AB, publish("net", PLAIN, allNodes=True)) == {"p": ["net/d0"]}


def test_pods_that_share_a_claim_follow_the_first():
    world = kuberth.load(
        *AB,
        publish("a", PLAIN),
        publish("b", PLAIN),
        device_claim("c", ask()),
        user("p", "c", cpu="1"),
        user("q", "c", cpu="1"),
    )
    assert [each.node for each in kuberth.schedule(world).decisions] == ["a", "a"]


def test_a_claim_that_nobody_uses_is_deallocated_if_its_node_is_no_good():
    nodes = node("a", cpu="1"), node("b"), device_class(), publish("a", PLAIN), publish("b", PLAIN)
    assert schedule(user("p", cpu="2"), allocated("p", "a", "d0"), *nodes) == {"p": ["b/d0"]}
    never = config(profile(postFilter=disable("*")))
    assert schedule(user("p", cpu="2"), allocated("p", "a", "d0"), *nodes, config=never) == {}
    in_use = user("p", cpu="2"), allocated("p", "a", "d0", users=["other"]), *nodes
    assert schedule(*in_use) == {}
    assert reasons(*in_use)["b"] == ["resourceclaim not available on the node"]


def test_a_missing_claim_or_class():
    assert message(user("p"), *AB) == 'could not find ResourceClaim "default/p"'
    assert message(*asking(ask(deviceClassName="tpu")), *AB) == (
        "0/2 nodes are available: request r0: device class tpu does not exist."
    )


def test_taints_of_slices_and_of_rules():
    taint = {"key": "broken", "effect": "NoSchedule"}
    spec = {"deviceSelector": {"pool": "b"}, "taint": taint}
    rule = resource(f"{API}beta2", "DeviceTaintRule", "r", spec=spec)
    world = *AB, publish("a", device({"taints": [taint]})), publish("b", PLAIN)
    assert feasible(*asking(ask()), *world, **NEW) == "b"
    assert feasible(*asking(ask()), *world, rule, **NEW) == ""
    tolerant = ask(tolerations=[{"key": "broken", "operator": "Exists"}])
    assert feasible(*asking(tolerant), *world, rule, **NEW) == "ab"


def test_partitions_share_counters():
    def part(size, **attributes):
        takes = [{"counterSet": "card", "counters": {"memory": {"value": size}}}]
        return device({"consumesCounters": takes}, **attributes)

    counters = [{"name": "card", "counters": {"memory": {"value": "8Gi"}}}]
    world = (
        *AB,
        publish("a", name="counters", slices=2, sharedCounters=counters),
        publish("a", part("8Gi", model="big"), *[part("4Gi", model="small")] * 2, slices=2),
    )
    assert given(*asking(ask(2)), *world, **NEW) == ["d1", "d2"]
    assert feasible(*asking(ask(1, IS_BIG)), *world, allocated("x", "a", "d1"), **NEW) == ""


def test_shared_capacity_is_rounded_up_by_the_policy():
    policy = {"default": "1Gi", "validRange": {"min": "1Gi", "step": "2Gi", "max": "5Gi"}}
    memory = {"memory": {"value": "7Gi", "requestPolicy": policy}}
    world = *AB, publish("a", device({"allowMultipleAllocations": True, "capacity": memory}))

    def placed(*sizes):
        asks = [ask(capacity={"requests": {"memory": s}}) if s else ask() for s in sizes]
        pods = [each for n, one in enumerate(asks) for each in asking(one, name=f"p{n}")]
        return sorted(schedule(*pods, *world, **NEW))

    assert placed("2Gi", "2Gi", "2Gi", None, None) == ["p0", "p1", "p3"]
    assert placed("6Gi") == []


def test_a_class_serves_an_extended_resource_where_no_device_plugin_does():
    gpu = "example.com/gpu"
    plugged = node("b")
    plugged["status"]["allocatable"][gpu] = "1"
    world = node("a"), plugged, device_class(extendedResourceName=gpu), publish("a", *[PLAIN] * 3)
    pods = [pod(name, asks={gpu: count}) for name, count in zip("pqrs", "2111", strict=True)]
    found = schedule(*pods, *world, **NEW)
    assert sorted(found.values()) == [[], ["a/d0", "a/d1"], ["a/d2"]]
    assert feasible(pods[1], *world, **OLD) == "b"
    strategy = {"type": "MostAllocated", "resources": [{"name": gpu}]}
    packing = {"NodeResourcesFit": {"scoringStrategy": strategy}}
    used = allocated("x", "a", "d0")
    assert scores("NodeResourcesFit", pods[1], *world, used, args=packing, **NEW) == [66, 100]


def test_an_init_container_borrows_the_devices_of_later_containers():
    def asks(name, count):
        amounts = {"deviceclass.resource.kubernetes.io/gpu": count}
        return {"name": name, "resources": {"requests": amounts, "limits": amounts}}

    subject = pod("p", initContainers=[asks("init", 3)], containers=[asks("main", 2)])
    found = explain(subject, *AB, publish("a", *[PLAIN] * 3), **NEW).decision.devices
    assert [each.request[:11] for each in found] == ["container-0", "container-1", "container-1"]


def test_preemption_frees_no_devices():
    victim = user("low", on="a"), allocated("low", "a", "d0", users=["low"])
    found = explain(
        user("p", priority=9), device_claim("p", ask()), *AB, publish("a", PLAIN), *victim
    )
    assert (found.decision.node, found.decision.victims) == (None, ())


def test_a_search_that_runs_out_is_unknown_and_no_refusal(monkeypatch):
    monkeypatch.setattr(search, "BUDGET", 5)
    hard = publish("a", *[device(numa=n) for n in range(9)])
    world = *asking(ask(2), constraints=SAME_NUMA), *AB, hard
    with pytest.warns(kuberth.InputWarning, match="not modelled: .* ran out of its budget"):
        assert schedule(*world) == {}
    assert schedule(*world, publish("b", device(numa=0), device(numa=0))) == {"p": ["b/d0", "b/d1"]}


def test_explain_says_which_request_failed_and_why():
    slices = publish("a", BIG, SMALL, BIG), publish("b", BIG, BIG, SMALL), allocated("x", "a", "d0")
    assert details(*asking(ask(), ask(4, IS_BIG)), *AB, *slices) == [
        "request r1 of the claim p asks 4 devices of class gpu; the most free is 2 on b; "
        f"2 more fail the selector {IS_BIG}; 1 more is in use"
    ]
    apart = node("a"), device_class(), publish("a", device(numa=0), device(numa=1))
    assert details(*asking(ask(2), constraints=SAME_NUMA), *apart) == [
        "request r0 of the claim p asks 2 devices of class gpu; 2 are free; "
        f"no choice of them would agree in {DRIVER}/numa"
    ]


def test_a_time_out_that_is_no_duration_is_an_error():
    configured = config(profile(args={"DynamicResources": {"bindingTimeout": "soon"}}))
    with pytest.raises(kuberth.InputError, match="bindingTimeout: 'soon' is not a duration"):
        kuberth.schedule(kuberth.load(node("a")), config=configured)


def test_live_a_selector_that_does_not_compile_fails_only_its_pod():
    live = Driver(*AB, publish("a", PLAIN), *asking(ask(1, "1 +")), *asking(ask(), name="q"))
    actions = {each.pod.pod.name: each for each in live.run()}
    assert "selectors[0].cel.expression: does not compile" in actions["p"].result.message
    assert actions["q"].node == "a"


def test_live_a_pod_is_held_until_its_claim_comes():
    subject, claim = asking(ask())
    live = Driver(*AB, publish("a", PLAIN), subject)
    assert live.refusal().cause == "SchedulingGated"
    live.show(claim)
    assert [each.node for each in live.run()] == ["a"]
