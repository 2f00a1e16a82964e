import random
from itertools import product

import pytest

import kuberth
from kuberth import InputError, InputWarning, load
from kuberth.api.size import size
from tests.builders import (
    HOSTNAME,
    ZONE,
    apart,
    claim,
    config,
    container,
    deployment,
    near,
    new,
    node,
    pod,
    pod_term,
    profile,
    resource,
    spread,
    storage_class,
    volume,
)

TYPE = "node.kubernetes.io/instance-type"
GPU = "nvidia.com/gpu"


def daemon_set(name, cpu, **spec):
    made = deployment(name, 1, cpu, **spec) | {"kind": "DaemonSet"}
    del made["spec"]["replicas"]
    return made


def full(name, cpu="4", **fields):
    return node(name, cpu, **fields), pod(f"on-{name}", cpu, on=name)


def sized(*manifests, shapes=(), like=(), zones=(), prices=None, **options):
    """Also checks that `schedule` agrees, once the new nodes are added."""
    world = load(*manifests)
    answer = size(world, shapes=shapes, like=like, zones=zones, prices=prices, **options)
    again = kuberth.schedule(load(world, *answer.manifests), **options)
    assert [each for each in again.decisions if each.node] == list(answer.placed)
    assert len(again.unplaced) == len(answer.unplaced)
    assert answer.lower_bound <= (answer.count if prices is None else answer.cost)
    return answer


def by_zone(answer):
    return {each.zone: each.count for each in answer.additions}


def by_shape(answer):
    return {each.shape: each.count for each in answer.additions}


def test_nothing_is_added_if_all_fits():
    answer = sized(node("a"), deployment("web", 4, "1"))
    assert (answer.count, answer.lower_bound, len(answer.placed)) == (0, 0, 4)


def test_the_room_that_there_is_counts():
    answer = sized(node("a"), deployment("web", 13, "1"))
    assert (by_shape(answer), answer.lower_bound) == ({"a": 3}, 3)
    assert repr(answer) == "<Sizing: 3 new node(s), 13 of 13 pods placed>"


def test_new_nodes_pay_for_the_daemon_sets_that_select_them():
    elsewhere = daemon_set("driver", "2", nodeSelector={"gpu": "yes"})
    linux = daemon_set("agent", "500m", nodeSelector={"kubernetes.io/os": "linux"})
    answer = sized(linux, elsewhere, deployment("web", 12, "1"), shapes=[node("s")])
    assert (answer.count, answer.lower_bound) == (4, 4)
    assert [each["kind"] for each in answer.manifests] == ["Node", "Pod"] * 4


def test_static_pods_and_the_pods_of_absent_daemon_sets_are_copied():
    owner = {"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "agent", "controller": True}
    world = (
        node("a"),
        pod("agent-x", "1", on="a", meta={"ownerReferences": [owner]}),
        pod("proxy-a", "1", on="a", meta={"annotations": {"kubernetes.io/config.mirror": "x"}}),
        deployment("web", 14, "1"),
    )
    with pytest.warns(InputWarning, match="such as default/agent, are not in the input"):
        counts = sized(*world).count, sized(*world, shapes=[node("s")]).count
    assert counts == (6, 4)


def test_a_copy_is_healthy_and_keeps_its_other_taints():
    taints = ["node.kubernetes.io/unschedulable:NoSchedule", "team=ml:NoSchedule"]
    model = node("a", taints=taints, unschedulable=True, images={"app": 10**9})
    answer = sized(model, pod("p", "1", tolerations=[{"key": "team", "operator": "Exists"}]))
    [added] = answer.manifests
    assert added["spec"] == {"taints": [{"key": "team", "value": "ml", "effect": "NoSchedule"}]}
    assert added["metadata"]["labels"] == {HOSTNAME: "new-a-1"}
    assert "images" not in added["status"]


def test_the_control_plane_is_copied_on_request_or_if_it_is_all_there_is():
    master = full("master", "64", labels={"node-role.kubernetes.io/control-plane": ""})
    world = *master, *full("worker"), deployment("web", 8, "1")
    assert by_shape(sized(*world)) == {"worker": 2}
    assert by_shape(sized(*world, like=["master"])) == {"master": 1}
    assert by_shape(sized(*master, world[-1])) == {"master": 1}


def test_labels_that_name_one_machine_do_not_make_shapes():
    nodes = [each for n in range(12) for each in full(f"n{n}", labels={"id": f"i-{n}"})]
    answer = sized(*nodes, pod("huge", "9"), pod("small", "1"))
    assert len(answer.unplaced[0].shapes) == 1
    assert "id" not in answer.manifests[0]["metadata"]["labels"]


def test_new_names_are_free():
    answer = sized(*full("new-s-1"), pod("p", "1"), shapes=[node("s")])
    assert answer.additions[0].nodes == ("new-s-v2-1",)


def test_fewest_is_not_cheapest():
    shapes = [node("small", "4"), node("medium", "8"), node("large", "16"), node("vast", "64")]
    prices = {"small": 1, "medium": 1.7, "large": 4, "vast": 20}
    assert by_shape(sized(deployment("web", 12, "1"), shapes=shapes)) == {"large": 1}
    cheapest = sized(deployment("web", 12, "1"), shapes=shapes, prices=prices)
    assert by_shape(cheapest) == {"small": 1, "medium": 1}
    assert cheapest.cost == cheapest.lower_bound == 2.7


def test_free_nodes_are_not_squandered():
    assert sized(deployment("web", 9, "1"), shapes=[node("s")], prices={"s": 0}).count == 3


def test_each_pod_gets_the_shape_that_it_needs():
    gpu = node("gpu", "8", offers={GPU: "2"}, taints=["gpu:NoSchedule"])
    training = deployment("train", 3, "1", asks={GPU: "1"}, tolerations=[{"operator": "Exists"}])
    shapes, prices = [gpu, node("cpu")], {"gpu": 5, "cpu": 1}
    answer = sized(deployment("web", 5, "3"), training, shapes=shapes, prices=prices)
    assert (by_shape(answer), answer.lower_bound) == ({"gpu": 2, "cpu": 5}, 15)


def test_fractions_share_new_gpus():
    meta = {"annotations": {"gpu-fraction": "0.4"}}
    pods = (pod(f"p{n}", "10m", meta=meta) for n in range(12))
    assert sized(*pods, shapes=[node("s", offers={GPU: "2"})]).count == 3


def test_a_resource_that_the_profile_ignores_needs_no_room():
    ignoring = config(profile(args={"NodeResourcesFit": {"ignoredResources": ["a.io/b"]}}))
    web = deployment("web", 8, "1", asks={"a.io/b": "1"})
    assert sized(web, shapes=[node("s")], config=ignoring).count == 2


ZONES = [each for zone in "abc" for each in full(f"in-{zone}", zone=zone)]


def test_a_spread_needs_a_node_in_every_zone():
    web = deployment("web", 4, "100m", topologySpreadConstraints=[spread(ZONE, "web")])
    answer = sized(*ZONES, web)
    assert (by_zone(answer), answer.lower_bound) == ({"a": 1, "b": 1, "c": 1}, 3)


def test_a_zone_that_gets_no_node_holds_the_spread_back():
    web = deployment("web", 6, "100m", topologySpreadConstraints=[spread(ZONE, "web")])
    answer = sized(*ZONES, web, zones=["a", "b"])
    assert (by_zone(answer), len(answer.unplaced)) == ({"a": 1, "b": 1}, 4)
    assert "more than maxSkew 1 ahead" in answer.unplaced[0].shapes["in-a"][0]


def test_min_domains_opens_new_zones():
    rule = spread(ZONE, "web", minDomains=3)
    web = deployment("web", 6, "100m", topologySpreadConstraints=[rule])
    answer = sized(node("old", zone="a"), web, zones=["a", "b", "c"])
    assert (by_zone(answer), answer.unplaced) == ({"b": 1, "c": 1}, ())


def test_zones_are_even_where_that_costs_nothing():
    assert by_zone(sized(*ZONES, deployment("web", 24, "1"))) == {"a": 2, "b": 2, "c": 2}


def test_more_replicas_than_zones():
    answer = sized(*ZONES, deployment("db", 5, "1", affinity=apart(pod_term(ZONE, "db"))))
    assert (answer.count, answer.lower_bound, len(answer.unplaced)) == (3, 3, 2)


@pytest.mark.parametrize(
    "rule",
    [
        {"affinity": apart(pod_term(HOSTNAME, "web"))},
        {"containers": [container("100m", ports=[{"containerPort": 80, "hostPort": 80}])]},
        {"topologySpreadConstraints": [spread(HOSTNAME, "web")]},
    ],
)
def test_pods_that_need_a_node_each(rule):
    answer = sized(*full("a"), deployment("web", 30, "100m", **rule))
    assert (answer.count, answer.lower_bound) == (30, 30)


def test_a_pod_that_must_join_another_needs_a_larger_shape():
    cache = deployment("cache", 1, "3", affinity=near(pod_term(HOSTNAME, "web")))
    shapes, prices = [node("small"), node("large", "8")], {"small": 1, "large": 3}
    answer = sized(cache, deployment("web", 1, "3"), shapes=shapes, prices=prices)
    assert (by_shape(answer), answer.unplaced) == ({"large": 1}, ())


def test_pods_that_cannot_be_helped_do_not_inflate_the_rest():
    cache = deployment("cache", 1, "3", affinity=near(pod_term(HOSTNAME, "web")))
    answer = sized(cache, deployment("web", 4, "2"), shapes=[node("s")])
    assert (answer.count, [each.pod[:13] for each in answer.unplaced]) == (2, ["default/cache"])


def test_a_volume_draws_the_node_into_its_zone():
    key = "topology.ebs.csi.aws.com/zone"
    nodes = [each for z in "ab" for each in full(f"in-{z}", zone=z, labels={key: z})]
    term = {"matchExpressions": [{"key": key, "operator": "In", "values": ["b"]}]}
    reach = {"required": {"nodeSelectorTerms": [term]}}
    disk = volume("pv", nodeAffinity=reach, claimRef={"namespace": "default", "name": "data"})
    world = *nodes, disk, claim("data", bound_to="pv"), pod("db", "1", claims=["data"])
    assert by_zone(sized(*world, shapes=[node("s")])) == {"b": 1}


def test_copies_have_their_models_limit_on_volumes():
    drivers = [{"name": "csi.example.com", "allocatable": {"count": 2}}]
    limit = resource("storage.k8s.io/v1", "CSINode", "a", spec={"drivers": drivers})
    pods = [each for n in "123456" for each in (claim(n), pod(f"p{n}", "100m", claims=[n]))]
    assert sized(*full("a"), limit, storage_class(), *pods).count == 3


def test_a_gang_gets_room_for_all_of_it():
    group = resource(
        "scheduling.x-k8s.io/v1alpha1", "PodGroup", "g", "default", spec={"minMember": 5}
    )
    labels = {"scheduling.x-k8s.io/pod-group": "g"}
    pods = [pod(f"p{n}", "3", labels=labels) for n in range(5)]
    assert sized(node("a"), group, *pods).count == 4
    short = sized(node("a"), group, *pods[:4])
    assert short.count == 0
    assert "needs 5 pods, and has only 4" in short.unplaced[0].message


def test_a_pool_that_may_not_borrow_gets_its_own_nodes():
    spec = {"nodeSelector": {"matchLabels": {"team": "ml"}}, "disableBorrowing": True}
    pool = resource("resource.aibee.cn/v1alpha1", "Pool", "ml", spec=spec)
    member = pod("p", "1", meta={"annotations": {"resource.aibee.cn/pool": "ml"}})
    answer = sized(pool, *full("own", labels={"team": "ml"}), node("other", "2"), member)
    assert by_shape(answer) == {"own": 1}


def test_a_plugin_is_heeded():
    class OnlyLarge(kuberth.PodPlugin):
        def filter(self, pod, nodes):
            yield kuberth.Reject(["large" not in name for name in nodes.names], "is too small")

    shapes = [node("small"), node("large", "8")]
    assert by_shape(sized(pod("p", "1"), shapes=shapes, plugins=[OnlyLarge])) == {"large": 1}


def test_pods_that_no_shape_takes_are_listed_with_the_reason():
    shapes = [node("small"), node("tainted", "16", taints=["spot:NoSchedule"])]
    answer = sized(daemon_set("agent", "500m"), pod("huge", "4"), pod("p", "1"), shapes=shapes)
    [misfit] = answer.unplaced
    assert (by_shape(answer), misfit.pod) == ({"small": 1}, "default/huge")
    assert misfit.message == "0/1 nodes are available: 1 Insufficient cpu."
    assert misfit.shapes == {
        "small": ("asks 4 cpu; 3500m is free",),
        "tainted": ("has the taint spot:NoSchedule",),
    }


def test_nobody_is_evicted():
    answer = size(load(*full("a"), pod("urgent", "1", priority=100)))
    assert (answer.count, answer.placed[0].victims) == (1, ())


def test_the_order_of_the_pods_matters():
    world = deployment("small", 4, "1"), deployment("large", 2, "4")
    answer = sized(*world, shapes=[node("s")])
    assert (answer.count, answer.lower_bound) == (6, 3)
    assert size(load(*world), shapes=[node("s")], largest_first=True).count == 3


def test_a_large_order_is_near_the_bound():
    dice = random.Random(1)
    cpus = [dice.randrange(100, 1500) for _ in range(150)]
    workloads = (deployment(f"w{n}", 4, f"{cpu}m", f"{3 * cpu}Mi") for n, cpu in enumerate(cpus))
    shapes = [node("m", "16", "64Gi"), node("c", "16", "32Gi"), node("s", "2", "8Gi")]
    answer = sized(*ZONES, *workloads, shapes=shapes, prices={"m": 8, "c": 7, "s": 1.05})
    assert not answer.unplaced
    assert 4 * sum(cpus) / 16_000 * 7 < answer.lower_bound <= answer.cost < 1.1 * answer.lower_bound


def random_workloads(dice):
    for number in range(dice.randint(2, 4)):
        app = f"w{number}"
        rule = dice.choice(
            [
                {},
                {},
                {"topologySpreadConstraints": [spread(dice.choice([ZONE, HOSTNAME]), app, 2)]},
                {
                    "affinity": apart(
                        pod_term(dice.choice([ZONE, HOSTNAME]), dice.choice([app, "w0"]))
                    )
                },
                {"affinity": near(pod_term(dice.choice([ZONE, HOSTNAME]), "w0"))},
            ]
        )
        cpu, memory = dice.choice(["500m", "1", "2", "3"]), dice.choice(["1Gi", "2Gi", "6Gi"])
        yield deployment(app, dice.randint(1, 3), cpu, memory, **rule)


def check_against_every_cheaper_set(seed):
    dice = random.Random(seed)
    kinds = {"s": ("4", "8Gi"), "l": ("8", "24Gi")}
    prices = {"s": 1, "l": dice.choice([1.5, 2.2, 3])}
    old = node("old-a", dice.choice("12"), zone="a"), node("old-b", dice.choice("13"), zone="b")
    world = load(*old, daemon_set("agent", "200m"), *random_workloads(dice))
    answer = sized(world, shapes=[node(name, *kinds[name]) for name in kinds], prices=prices)

    offers, best = list(product(kinds, "ab")), answer.cost
    placed = {each.name for each in answer.placed}
    for counts in product(range(6), repeat=len(offers)):
        added = [
            (*offer, n + 1)
            for offer, count in zip(offers, counts, strict=True)
            for n in range(count)
        ]
        if (cost := sum(prices[kind] for kind, _, _ in added)) < best - 1e-6:
            nodes = (node(f"new-{k}-{zone}-{n}", *kinds[k], zone=zone) for k, zone, n in added)
            left = kuberth.schedule(load(world, *nodes)).unplaced
            if len(left) <= len(answer.unplaced) and not placed & {each.name for each in left}:
                best = cost
    assert answer.lower_bound <= best + 1e-6
    return answer.cost, best


@pytest.mark.parametrize("seed", range(12))
def test_no_cheaper_set_works(seed):
    found, best = check_against_every_cheaper_set(seed)
    assert found == pytest.approx(best)


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ({"like": ["b"]}, "cannot copy the node b: the input has no such node"),
        ({"like": "a"}, "like"),
        ({"shapes": node("s")}, "shapes: expected a list"),
        ({"shapes": [3]}, r"shapes\[0\]: expected a path"),
        ({"shapes": [node("s"), node("s")]}, "Node s: metadata.name: another shape has that name"),
        ({"shapes": [new(resource("v1", "Node", "s"))]}, r"status\.allocatable\.cpu: is required"),
        ({"shapes": [node("s", zone="a")], "zones": ["b"]}, "no shape is in b"),
        ({"shapes": [node("s")], "prices": {"t": 1}}, "there is none for s"),
        ({"prices": {"t": 1}}, f"Node a: metadata.labels: has no {TYPE}"),
    ],
)
def test_bad_arguments(arguments, problem):
    with pytest.raises(InputError, match=problem):
        size(load(node("a"), pod("p", "1")), **arguments)


def test_an_empty_world_is_refused():
    with pytest.raises(InputError, match="no nodes and no pods"):
        size(load(), shapes=[node("s")])
    with pytest.raises(InputError, match="no node to copy"):
        size(load(pod("p")))


@pytest.mark.parametrize("seed", range(8))
def test_the_search_for_very_large_inputs_places_as_many_with_hardly_more(seed, monkeypatch):
    dice = random.Random(seed)
    workloads = [
        deployment(f"w{n}", dice.randint(10, 40), f"{dice.randint(3, 20)}00m") for n in range(8)
    ]
    objects = *full("old"), *workloads, *[pod("huge", "64")] * (seed % 2)
    thorough = sized(*objects)
    monkeypatch.setattr("kuberth.planning.sizing.trials._COSTLY", 0)
    quick = sized(*objects)
    assert len(quick.unplaced) == len(thorough.unplaced) == seed % 2
    assert quick.lower_bound == thorough.lower_bound <= quick.count <= 1.05 * thorough.count + 1


def test_a_very_large_input_gets_no_node_that_does_not_help(monkeypatch):
    monkeypatch.setattr("kuberth.planning.sizing.trials._COSTLY", 0)
    answer = sized(node("old", "4"), pod("small", "1"), pod("huge", "64"))
    assert (answer.count, [each.pod for each in answer.unplaced]) == (0, ["default/huge"])
