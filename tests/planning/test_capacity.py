import pytest

import kuberth
from kuberth.api.capacity import capacity
from tests.builders import (
    HOSTNAME,
    ZONE,
    apart,
    claim,
    config,
    container,
    deployment,
    disable,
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

NODES = node("a", "4", zone="east"), node("b", "2", zone="west")
CLAIM = {"metadata": {"name": "data"}, "spec": claim("data")["spec"]}


def count(objects, *templates, **options):
    [found] = capacity(kuberth.load(*objects), *templates, **options)
    return found


def stateful_set(name, replicas, cpu=None):
    made = deployment(name, replicas, cpu) | {"kind": "StatefulSet"}
    return made | {"spec": made["spec"] | {"volumeClaimTemplates": [CLAIM]}}


def limit_range(**limit):
    return resource("v1", "LimitRange", "bounds", "default", spec={"limits": [limit]})


def test_it_says_where_copies_go_and_what_stops_each_node():
    nodes = node("a"), node("b", offers={"pods": "2"}), node("c", taints=["gpu:NoSchedule"])
    found = count([*nodes, pod("old", "1", on="a")], pod("web", "1"))
    assert (found.count, found.stop) == (5, "Unschedulable")
    assert found.pods[0].nodes == {"a": 3, "b": 2}
    assert found.pods[0].stopped_by == {
        "a": ("Insufficient cpu",),
        "b": ("Too many pods",),
        "c": ("node(s) had untolerated taint(s)",),
    }


def test_nobody_is_evicted():
    assert count([node("a"), pod("low", "3", on="a")], pod("high", "1", priority=9)).count == 1


def test_terminating_and_nominated_pods_hold_room_and_other_pending_ones_do_not():
    leaving = pod("leaving", "1", on="a", meta={"deletionTimestamp": "2026-01-01T00:00:00Z"})
    nominee = pod("nominee", "1", status={"nominatedNodeName": "a"})
    assert count([node("a"), leaving, nominee, pod("waits", "1")], pod("web", "1")).count == 2


def test_a_limit_places_copies_in_the_schedulers_order():
    found = count(NODES, pod("web", "1"), limit=1)
    assert (found.count, found.stop, found.pods[0].nodes) == (1, "LimitReached", {"a": 1})
    assert count(NODES, pod("web", "1"), limit=7).stop == "Unschedulable"


def test_each_template_has_the_cluster_to_itself():
    templates = pod("small", "1"), deployment("large", 9, "2"), pod("small-too", "1")
    assert [each.count for each in capacity(kuberth.load(*NODES), *templates)] == [6, 3, 6]


@pytest.mark.parametrize("kind", ["Deployment", "ReplicaSet", "StatefulSet", "Job", "CronJob"])
def test_a_workload_stands_for_its_pod(kind):
    made = deployment("web", 2, "1") | {"kind": kind}
    if "Job" in kind:
        spec = {"parallelism": 5, "completions": 2, "template": made["spec"]["template"]}
        spec = spec if kind == "Job" else {"jobTemplate": {"spec": spec}}
        made |= {"apiVersion": "batch/v1", "spec": spec}
    assert (count(NODES, made).count, count(NODES, made, together=True).count) == (6, 3)


def test_a_template_leaves_its_running_namesake_alone():
    running = kuberth.schedule(kuberth.load(*NODES, deployment("web", 2, "1"))).world
    assert capacity(running, deployment("web", 2, "500m"))[0].count == 8


def test_copies_of_a_running_deployment_join_its_revision():
    rule = pod_term(HOSTNAME, "web", matchLabelKeys=["pod-template-hash"])
    web = deployment("web", 1, affinity=apart(rule))
    running = kuberth.schedule(kuberth.load(*NODES, web)).world
    assert capacity(running, from_cluster=["deploy/default/web"])[0].count == 1


def test_a_running_pod_loses_its_node_and_stays():
    assert count([*NODES, pod("web", "1", on="b")], from_cluster=["web"]).count == 5


def test_spreading_couples_the_nodes():
    web = deployment("web", 1, "1", topologySpreadConstraints=[spread(ZONE, "web")])
    assert count(NODES, web).pods[0].nodes == {"a": 3, "b": 2}


def test_only_whole_sets_count():
    found = count(NODES, deployment("web", 3, "500m"), deployment("db", 1, "1"), together=True)
    assert found.count == 2
    assert [sum(each.nodes.values()) for each in found.pods] == [6, 2]


def test_a_member_waits_for_the_one_that_it_must_be_near():
    web = deployment("web", 1, "1", affinity=near(pod_term(HOSTNAME, "cache")))
    assert count([node("a")], web, deployment("cache", 1, "1"), together=True).count == 2


def test_each_copy_of_a_stateful_set_needs_its_own_volume():
    disks = [volume(f"disk-{n}", on="a") for n in range(3)]
    world = kuberth.load(*NODES, storage_class(provisioner="kubernetes.io/no-provisioner"), *disks)
    first, again = capacity(world, stateful_set("db", 1), stateful_set("db", 1))
    assert first == again
    assert first.pods[0].nodes == {"a": 3}


def test_each_ephemeral_volume_counts_against_the_attach_limit():
    driver = {"name": "csi.example.com", "nodeID": "a", "allocatable": {"count": 2}}
    limits = resource("storage.k8s.io/v1", "CSINode", "a", spec={"drivers": [driver]})
    scratch = {"name": "tmp", "ephemeral": {"volumeClaimTemplate": {"spec": CLAIM["spec"]}}}
    found = count([node("a"), limits, storage_class()], pod("job", volumes=[scratch]))
    assert found.count == 2
    assert found.pods[0].stopped_by == {"a": ("node(s) exceed max volume count",)}


def test_other_objects_of_a_template_join_the_world():
    objects = [new(claim("data")), pod("web", "1", claims=["data"])]
    found = count([*NODES, storage_class()], {"kind": "List", "items": objects})
    assert found.pods[0].nodes == {"a": 4}


def test_a_limit_range_gives_defaults():
    defaults = limit_range(type="Container", defaultRequest={"cpu": "2"})
    assert count([*NODES, defaults], new(pod("web"))).count == 3
    assert count([*NODES, defaults, pod("web", on="a")], from_cluster=["web"]).count == 3


def test_a_limit_range_that_refuses_the_pod_is_named():
    found = count([*NODES, limit_range(type="Container", min={"cpu": "2"})], pod("web", "1"))
    assert (found.count, found.stop) == (0, "LimitRangeViolated")
    assert found.message.endswith("minimum cpu usage per Container is 2, but request is 1")


def test_a_limit_range_bounds_claims():
    small = limit_range(type="PersistentVolumeClaim", max={"storage": "512Mi"})
    found = count([*NODES, storage_class(), small], stateful_set("db", 1))
    assert found.message.endswith("per PersistentVolumeClaim is 512Mi, but request is 1Gi")


def test_requests_come_from_limits_and_sidecars():
    sidecar = container("1", name="proxy", restartPolicy="Always")
    main = {"name": "main", "resources": {"limits": {"cpu": "1"}}}
    assert count(NODES, new(pod("web", containers=[main], initContainers=[sidecar]))).count == 3


def test_what_is_not_modelled_is_said():
    with pytest.warns(kuberth.InputWarning, match="not modelled"):
        found = count(NODES, pod("web", workloadRef={"name": "w"}))
    assert (found.count, found.stop) == (0, "SchedulerError")


def test_a_plugin_judges_every_copy_and_gets_back_what_it_reserved():
    seats = set()

    class Seats(kuberth.PodPlugin):
        def filter(self, pod, nodes):
            yield kuberth.Reject(len(seats) >= 3, "no seat")

        def reserve(self, pod, node):
            seats.add(pod.name)

        def unreserve(self, pod, node):
            seats.remove(pod.name)

    found = count(NODES, pod("web", "1"), plugins=[Seats])
    assert (found.count, found.pods[0].stopped_by["a"], seats) == (3, ("no seat",), set())


def test_a_count_without_end_needs_a_limit():
    lax = config(profile(filter=disable("NodeResourcesFit")))
    with pytest.raises(kuberth.InputError, match="no node ever fills up"):
        count(NODES, pod("web", "1"), config=lax)
    assert count(NODES, pod("web", "1"), config=lax, limit=300).count == 300


def test_excluded_nodes_take_no_copy():
    assert count(NODES, pod("web", "1"), exclude_nodes=["a"]).count == 2


@pytest.mark.parametrize(
    ("templates", "options", "problem"),
    [
        ([], {}, "nothing to copy"),
        ([7], {}, "template 1: expected a path or a mapping"),
        ([pod("web")], {"limit": 0}, "limit"),
        ([], {"from_cluster": "web"}, "from_cluster"),
    ],
)
def test_bad_arguments(templates, options, problem):
    with pytest.raises(kuberth.InputError, match=problem):
        count(NODES, *templates, **options)
