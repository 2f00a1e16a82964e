"""OCM's controller and debug server, as the chart runs them and under the rights that it grants."""

import json

from tests.deploy.chart import OFF, ON
from tests.deploy.release import Release
from tests.ocm import hubs
from tests.serve.ocm.hub import Hub, small_definitions

LEASE = "open-cluster-management-hub", "placement-lock"


def hub_with(release, *objects):
    release.add(*small_definitions())
    hub = Hub(release.plane)
    hub.create(*hubs.everything(), *(hubs.cluster(n, {"ring": n}) for n in "ab"), *objects)
    return hub


def test_both_do_all_their_work_under_the_charts_rights(plane):
    release = Release(plane, pods=OFF, ocm=ON, ocmDebug=ON | {"tls": {"secret": "serving"}})
    release.tls_secret("serving")
    canary = hubs.groups(None, hubs.group("canary", ring="b"))
    app, stray = hubs.placement(decisionStrategy=canary), hubs.decision("app")
    del stray["metadata"]["labels"]  # To take it back, the controller must get and patch it.
    hub = hub_with(release, stray, app)
    controller, debug = release.start("kuberth-ocm", "kuberth-ocm-debug")
    hub.process = controller.process

    hub.holds("b", "a")
    assert release.holder(*LEASE)
    hub.change(app, decisionStrategy=None)
    hub.holds("a b")
    for reason in "DecisionCreate", "DecisionUpdate", "DecisionDelete":
        hub.event(reason)

    path = "/debug/placements/default/app"
    hub.grant("alice", [{"nonResourceURLs": [path, "/metrics"], "verbs": ["get"]}])
    hub.grant("alice", [{"apiGroups": [hubs.GROUP], "resources": ["placements"], "verbs": ["get"]}])
    scores = json.loads(debug.get(path, "alice", verify=True).text)["aggregatedScores"]
    assert [each["clusterName"] for each in scores] == ["a", "b"]
    assert "scheduling_bind_duration_seconds" in controller.get("/metrics", "alice").text
    assert [debug.get(path, user).status for user in (None, "bob")] == [401, 403]
    controller.stop()
    debug.stop()
    assert not release.holder(*LEASE)


def test_a_dry_run_needs_no_right_to_write(plane):
    release = Release(plane, pods=OFF, ocm=ON, dryRun=True)
    hub = hub_with(release, hubs.placement())
    (controller,) = release.start("kuberth-ocm")
    controller.process.until(lambda: "would write" in controller.process.output(), "a decision")
    controller.stop()
    assert not hub.decisions()
