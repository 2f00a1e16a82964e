"""What quotas, LimitRanges and Namespaces refuse, and how a refused pod is reported."""

import json
import random

import pytest

import kuberth
from kuberth.admission.creation import PodCreator
from kuberth.admission.quotas import QuotaLedger
from kuberth.admission.refusals import Excess
from kuberth.objects.decode import from_manifest
from kuberth.objects.pod import Pod
from kuberth.objects.storage import PersistentVolumeClaim
from tests.admission.worlds import (
    KINDS,
    admitted,
    bare_pod,
    claim_template,
    names,
    policy,
    running,
    scratch_volume,
    warnings_of,
    workload,
)
from tests.builders import claim, container, new, node, pod, resource, storage_class
from tests.controlplane.client import ApiError
from tests.controlplane.processes import eventually

pytestmark = pytest.mark.filterwarnings("ignore::kuberth.InputWarning")

SELECTOR = "scheduler.alpha.kubernetes.io/node-selector"
DEFAULTS = "scheduler.alpha.kubernetes.io/defaultTolerations"
ALLOWED = "scheduler.alpha.kubernetes.io/tolerationsWhitelist"
TEAM = {"key": "team", "value": "a", "effect": "NoSchedule"}


def quota(hard, used=None):
    """A new one, or with `used` a stored one."""
    made = policy("ResourceQuota", "team", spec={"hard": hard})
    if used is not None:
        made["metadata"]["uid"], made["status"] = "q", {"hard": hard, "used": used}
    return made


def limits(kind, **bounds):
    return policy("LimitRange", "limits", spec={"limits": [{"type": kind, **bounds}]})


def namespace(annotations, name="default"):
    return new(resource("v1", "Namespace", name, None, meta={"annotations": annotations}))


def sized(name="main", **resources):
    return {"name": name, "image": "app", "resources": resources}


def refusals(*manifests):
    return [each.source.refusal for each in admitted(*manifests, warnings=[]).all(Pod)]


def let_in(*manifests):
    return refusals(*manifests).count("")


def test_a_refused_pod_is_not_placed_and_not_saved(tmp_path):
    world = kuberth.load(
        node("a"), quota({"cpu": "2"}), workload("Deployment", 3, pods={"cpu": "1"})
    )
    done = kuberth.schedule(world)
    [left] = done.unplaced
    assert left.message.endswith(
        "exceeded quota: team, requested: cpu=1, used: cpu=2, limited: cpu=2"
    )
    assert kuberth.explain(world, "Deployment/web").decision.message == left.message
    for each in (world, done.world):
        each.save(tmp_path / "world.json")
        items = json.loads((tmp_path / "world.json").read_text())["items"]
        assert [obj["kind"] for obj in items].count("Pod") == 2
        again = kuberth.schedule(kuberth.load(tmp_path / "world.json"))
        assert [decision.message for decision in again.unplaced] == [left.message]


def test_a_larger_quota_lets_a_refused_pod_in():
    world = kuberth.load(node("a"), quota({"pods": "0"}), bare_pod(), workload("Job"))
    assert len(kuberth.schedule(world).unplaced) == 3
    assert not kuberth.schedule(kuberth.load(world, quota({"pods": "3"}))).unplaced


def test_a_refused_pod_evicts_nobody():
    urgent = bare_pod(priority=9, containers=[container("1")])
    world = kuberth.load(node("a", "1"), pod("low", "1", on="a"), quota({"pods": "1"}), urgent)
    [decision] = kuberth.schedule(world).decisions
    assert (decision.node, decision.victims) == (None, ())


def test_old_pods_give_their_share_back_and_unseen_ones_keep_theirs():
    dump = running(workload("Deployment", 2, pods={"cpu": "1"}))
    full = quota({"cpu": "5"}, {"cpu": "3"})
    assert let_in(*dump, full, workload("Deployment", 3, pods={"cpu": "2"})) == 2
    assert let_in(*dump, full, workload("Deployment", 9, pods={"cpu": "1"})) == 4


def test_what_runs_already_is_never_refused():
    assert let_in(quota({"pods": "0"}), pod("waits"), bare_pod(nodeName="a")) == 2


@pytest.mark.parametrize(
    ("kind", "counted"),
    [
        ("Deployment", "deployments.apps"),
        ("Deployment", "replicasets.apps"),
        ("StatefulSet", "statefulsets.apps"),
        ("CronJob", "jobs.batch"),
    ],
)
def test_a_workload_beyond_its_count_has_no_pods(kind, counted):
    found = refusals(quota({f"count/{counted}": "1"}), workload(kind), workload(kind, 1, "more"))
    assert found[:2] == ["", ""]
    assert found[2].startswith(f'{counted} "more')


def test_a_stateful_set_stops_at_the_claim_that_is_refused():
    db = workload("StatefulSet", 4, volumeClaimTemplates=[claim_template("data")])
    world = admitted(storage_class(), quota({"requests.storage": "2Gi"}), db, warnings=[])
    assert names(world, PersistentVolumeClaim) == ["data-web-0", "data-web-1"]
    heads = [each.source.refusal.partition(" is ")[0] for each in world.all(Pod)]
    assert heads == ["", "", *['persistentvolumeclaims "data-web-2"'] * 2]


def test_a_pod_waits_for_a_claim_that_is_refused():
    small = limits("PersistentVolumeClaim", max={"storage": "1Mi"})
    manifests = node("a"), storage_class(), small, bare_pod(volumes=[scratch_volume()])
    assert "is not created" in warnings_of(*manifests)[0]
    [left] = kuberth.schedule(kuberth.load(*manifests)).unplaced
    assert "solo-scratch" in left.message


def test_openshift_keeps_daemons_to_the_projects_nodes():
    nodes = node("a", labels={"pool": "team"}), node("b")
    for annotation, pods in {SELECTOR: 2, "openshift.io/node-selector": 1}.items():
        world = kuberth.load(*nodes, namespace({annotation: "pool=team"}), workload("DaemonSet"))
        assert [each.node for each in kuberth.schedule(world).decisions].count("a") == 1
        assert len(world.objects("Pod")) == pods


@pytest.mark.parametrize("notes", [{SELECTOR: "pool"}, {DEFAULTS: "{"}, {ALLOWED: "[3]"}])
def test_a_faulty_annotation_is_named(notes):
    with pytest.raises(kuberth.InputError, match=r"Namespace default: metadata.annotations\["):
        admitted(namespace(notes), bare_pod())


@pytest.mark.parametrize("kind", KINDS)
def test_a_pod_made_alone_is_like_those_of_a_load(kind):
    rules = node("a"), storage_class(), limits("Container", default={"cpu": "1"})
    more = {"volumeClaimTemplates": [claim_template("data")]} if kind == "StatefulSet" else {}
    manifest = workload(kind, 1, **more)
    [loaded] = admitted(*rules, manifest).all(Pod)
    world = admitted(*rules, quota({"cpu": "1500m"}))
    creator, quotas, subject = (
        PodCreator(world, pytest.fail),
        QuotaLedger(world),
        from_manifest(manifest),
    )
    place = {"StatefulSet": {"ordinal": 0}, "DaemonSet": {"node": "a"}}.get(kind, {})
    made = creator.create(subject, quotas, **place)
    assert (made.pod.metadata, repr(made.pod.spec)) == (loaded.metadata, repr(loaded.spec))
    assert [each.name for each in made.claims] == ["data-web-0"] * len(more)
    refused = creator.create(subject, quotas, **place).refusal
    assert refused.excesses == (Excess("team", "cpu", 1500, 1000, 1000),)


def test_a_ledger_never_exceeds_a_quota_and_its_copies_are_apart():
    rng = random.Random(1)
    quotas, held = QuotaLedger(admitted(quota({"cpu": "20"}, {"cpu": "3"}))), []
    for _ in range(300):
        cpu = rng.randint(1, 6)
        one = from_manifest(bare_pod(containers=[container(str(cpu))]))
        quotas.copy().charge(one)
        fits = 3 + sum(size for size, _ in held) + cpu <= 20
        assert (quotas.admit(one) is None) == fits
        held += [(cpu, one)] * fits
        if held and rng.random() < 0.4:
            quotas.release(held.pop(rng.randrange(len(held)))[1])


BURST = sized(requests={"cpu": "0.5", "memory": "1Gi"}, limits={"cpu": "2000m"})
ANY_FAILURE = {"operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}
PRESSURE = {"key": "node.kubernetes.io/memory-pressure", "operator": "Exists"}
# A namespace's annotations or its one rule, and what is then asked for.
CASES = [
    (
        quota({"pods": "1", "requests.memory": "2Gi"}, {"pods": "1", "requests.memory": "1536Mi"}),
        bare_pod(containers=[BURST]),
    ),
    (
        quota({"cpu": "1", "limits.cpu": "1"}, {"cpu": "0", "limits.cpu": "0"}),
        bare_pod(containers=[sized("b"), sized("a")]),
    ),
    (quota({"requests.storage": "1Gi"}, {"requests.storage": "1Mi"}), new(claim("data"))),
    (quota({"count/jobs.batch": "1"}, {"count/jobs.batch": "1"}), workload("Job")),
    (limits("Container", min={"cpu": "1"}, max={"cpu": "1500m"}), bare_pod(containers=[BURST])),
    (limits("Container", default={"cpu": "1"}), bare_pod(containers=[container("2")])),
    (
        limits("Container", maxLimitRequestRatio={"cpu": "2"}),
        bare_pod(containers=[BURST, sized("b")]),
    ),
    (limits("Pod", max={"memory": "4Gi"}), bare_pod(containers=[BURST])),
    (limits("Pod", min={"cpu": "1"}), bare_pod()),
    (limits("PersistentVolumeClaim", min={"storage": "2Gi"}), new(claim("data"))),
    ({SELECTOR: "pool=a, disk = ssd"}, bare_pod(nodeSelector={"zone": "x"})),
    ({SELECTOR: "pool=a"}, bare_pod(nodeSelector={"pool": "b"})),
    ({DEFAULTS: json.dumps([TEAM])}, bare_pod(containers=[BURST])),
    ({ALLOWED: json.dumps([TEAM])}, bare_pod(tolerations=[TEAM])),
    ({ALLOWED: json.dumps([TEAM, ANY_FAILURE, PRESSURE])}, bare_pod(tolerations=[TEAM])),
]


def test_the_api_server_says_the_same(new_plane):
    api = new_plane(
        flags=["--enable-admission-plugins=PodNodeSelector,PodTolerationRestriction"]
    ).api

    def moved(obj, name):
        return obj | {"metadata": obj["metadata"] | {"namespace": name}}

    def placement(made):
        return made.spec.node_selector, set(made.spec.tolerations)

    def real(obj):
        path = api.collection(obj["apiVersion"], obj["kind"], obj["metadata"]["namespace"])
        try:
            made = from_manifest(api.request("POST", f"{path}?dryRun=All", obj))
        except ApiError as error:
            return json.loads(str(error).split(": ", 2)[2])["message"]
        return isinstance(made, Pod) and placement(made)

    for number, (rule, asked) in enumerate(CASES):
        name, is_object = f"case-{number}", "kind" in rule
        rules = [namespace({}, name), moved(rule, name)] if is_object else [namespace(rule, name)]
        for each in rules:
            api.create(each | {"metadata": each["metadata"] | {"uid": None}})
        subject, said = moved(asked, name), []
        world = admitted(*rules, subject, warnings=said)
        ours = said[0].partition("not created: ")[2] if said else placement(*world.all(Pod))
        eventually(
            lambda subject=subject, ours=ours: real(subject) == ours,
            f"{ours}, and not {real(subject)}",
            seconds=10,
        )


def test_a_quota_counts_the_devices_that_pods_claim():
    request = {"name": "gpu", "exactly": {"deviceClassName": "gpu", "count": 2}}
    spec = {"spec": {"devices": {"requests": [request]}}}
    template = new(
        resource("resource.k8s.io/v1", "ResourceClaimTemplate", "two", "default", spec=spec)
    )
    job = workload(
        "Job", 3, pods={"resourceClaims": [{"name": "a", "resourceClaimTemplateName": "two"}]}
    )
    five = quota({"gpu.deviceclass.resource.k8s.io/devices": "5"})
    assert len(kuberth.load(five, template, job).objects("ResourceClaim")) == 2
    [found] = kuberth.capacity(kuberth.load(node("a"), five, template), job)
    assert found.quotas[0].allows == 2


def test_a_plugin_can_be_turned_off():
    sources = node("a"), quota({"pods": "0"}), bare_pod()
    world = kuberth.load(*sources, admission_plugins={"ResourceQuota": False})
    assert not kuberth.schedule(world).unplaced
    with pytest.raises(kuberth.InputError, match="admission plugin 'Quota': expected one of"):
        kuberth.load(*sources, admission_plugins={"Quota": False})
