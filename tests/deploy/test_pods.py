"""The pod scheduler, as the chart runs it and under the rights that it grants."""

import json

import yaml

from tests import builders as b
from tests.deploy.chart import CHART
from tests.deploy.release import Release
from tests.device_builders import gpu_claim, gpu_class, gpus, using
from tests.pods.teams import teams


def ours(name, *arguments, **spec):
    return b.pod(name, *arguments, schedulerName="kuberth", **spec)


def node_of(pod):
    return pod["spec"].get("nodeName")


def with_definitions(plane, **values):
    for path in (CHART / "crds").iterdir():
        plane.api.create(yaml.safe_load(path.read_text()))
    return Release(plane, **values)


def test_it_does_all_its_work_under_the_charts_rights(plane):
    unasked = {"urlPrefix": "http://me:secret@127.0.0.1:1"}  # It has no verbs.
    release, api = Release(plane, config={"extenders": [unasked]}), plane.api
    release.add(
        b.node("only"),
        b.resource("scheduling.k8s.io/v1", "PriorityClass", "high", value=100),
        b.storage_class(),
    )
    (scheduler,) = release.start("kuberth")

    (low,) = release.add(ours("low", "3", terminationGracePeriodSeconds=0))
    assert scheduler.wait("a binding", low, node_of) == "only"
    assert release.holder("kube-system", "kuberth")

    (high,) = release.add(ours("high", "3", priorityClassName="high"))
    scheduler.wait("a preemption", high, node_of)
    assert [pod["metadata"]["name"] for pod in api.list("v1", "Pod")] == ["high"]

    volume, static, dynamic, user = release.add(
        b.volume("disk", on="only"),
        b.claim("static"),
        b.claim("dynamic", "9Gi"),
        ours("user", claims=["static", "dynamic"]),
    )
    scheduler.wait("a volume's binding", volume, lambda found: found["spec"].get("claimRef"))
    scheduler.wait("a selected node", dynamic, lambda found: found["metadata"].get("annotations"))
    # No provisioner or volume controller runs here.
    reference = {key: dynamic["metadata"][key] for key in ("namespace", "name", "uid")}
    release.add(b.volume("made", "9Gi", claimRef=reference))
    for claim, name in (static, "disk"), (dynamic, "made"):
        bound = b.claim("any", bound_to=name)
        annotations = {"annotations": bound["metadata"]["annotations"]}
        api.patch(claim, {"metadata": annotations, "spec": {"volumeName": name}})
        api.patch(claim, {"status": bound["status"]}, "status")
    scheduler.wait("a binding with volumes", user, node_of)

    *_, user = release.add(
        gpu_class(), gpus("only", 1), gpu_claim("gpu"), ours("gpu", **using("gpu"))
    )
    scheduler.wait("a binding with devices", user, node_of)

    (huge,) = release.add(ours("huge", "99"))
    scheduler.wait("a condition", huge, lambda found: found["status"].get("conditions"))
    reasons = {"Scheduled", "Preempted", "FailedScheduling"}
    scheduler.process.until(
        lambda: reasons <= {e["reason"] for e in api.list("v1", "Event")}, "events"
    )

    assert "scheduler_schedule_attempts_total" in scheduler.get("/metrics", "admin").text
    shown = json.loads(scheduler.get("/configz", "admin").text)["componentconfig"]
    assert shown["leaderElection"]["resourceName"] == "kuberth"
    assert shown["extenders"][0]["urlPrefix"] == "http://127.0.0.1:1"
    assert scheduler.get("/metrics").status == 401
    scheduler.stop()
    assert not release.holder("kube-system", "kuberth")


def test_it_places_a_gang_and_writes_its_pools_status(plane):
    release = with_definitions(plane)
    pool, _ = release.add(teams.pool("a"), teams.node("a1"))
    (scheduler,) = release.start("kuberth")
    _, *pods = release.add(*teams.gang("g", 2, "a", "1500m", schedulerName="kuberth"))
    assert [scheduler.wait("a binding", each, node_of) for each in pods] == ["a1", "a1"]

    def amounts(found):
        return [found.get("status", {}).get(each, {}).get("cpu") for each in ("deserved", "free")]

    scheduler.wait("the pool's status", pool, lambda found: amounts(found) == ["3", "1"])
    scheduler.stop()


def test_a_dry_run_needs_no_right_to_write(plane):
    release = with_definitions(plane, dryRun=True, tls={"secret": "serving"})
    release.tls_secret("serving")
    _, *untouched = release.add(b.node("only"), teams.pool("a"), ours("trial"))
    (scheduler,) = release.start("kuberth")
    scheduler.process.until(lambda: "trial" in scheduler.process.output(), "a decision")
    assert scheduler.get("/metrics", "bob", verify=True).status == 403
    scheduler.stop()
    assert list(map(plane.api.get, untouched)) == untouched
