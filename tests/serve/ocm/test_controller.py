import re
from datetime import UTC, datetime, timedelta

from tests.ocm import hubs
from tests.ocm.hubs import GROUP, cluster, placement, policy, predicate
from tests.serve.running import logged

SATISFIED, MISCONFIGURED = "PlacementSatisfied", "PlacementMisconfigured"


def in_seconds(seconds):
    return f"{datetime.now(UTC) + timedelta(seconds=seconds):%Y-%m-%dT%H:%M:%SZ}"


def writes(proxy):
    return [r for r in proxy.requests if r.method != "GET" and GROUP in r.path]


def passes(hub):
    counted = r"scheduling_scheduling_duration_seconds_count\S* (\S+)"
    return float(re.search(counted, hub.call("/metrics").text)[1])


def test_it_writes_what_upstream_does_and_then_nothing(hub):
    proxy = hub.behind_proxy()
    hub.create(*hubs.everything(), cluster("a", {"ring": "0"}), cluster("b"))
    app = hub.create(placement(decisionStrategy=hubs.groups(None, hubs.group("canary", ring="0"))))
    first = hub.start()
    status = hub.holds("a", "b")
    assert status["decisionGroups"][0] == {
        "decisionGroupIndex": 0,
        "decisionGroupName": "canary",
        "decisions": ["app-decision-1"],
        "clusterCount": 1,
    }
    metadata = hub.decisions()[1]["metadata"]
    assert metadata["labels"] == {
        f"{GROUP}/placement": "app",
        f"{GROUP}/decision-group-name": "",
        f"{GROUP}/decision-group-index": "1",
    }
    (owner,) = metadata["ownerReferences"]
    assert (owner["uid"], owner["controller"]) == (app["metadata"]["uid"], True)
    created = hub.event("DecisionCreate")
    assert created["action"] == "DecisionCreated"
    assert created["reportingController"] == "placement-controller"
    assert hub.event("ScoreUpdate")["note"] == "a:100 b:100 "
    assert len(writes(proxy)) == 5

    hub.until(lambda: passes(hub) == 2, "its second look")
    assert 'plugin_name="Steady",plugin_type="prioritizer"' in hub.call("/metrics").text
    assert [hub.call(path, None).status for path in ("/healthz", "/metrics")] == [200, 401]
    first.terminate()
    assert first.wait() == 0
    hub.start()
    hub.until(lambda: passes(hub) == 1, "its first pass")
    hub.report(cluster("a"), allocatable={"cpu": "1"}, conditions=[{"type": "Beat"}])
    hub.relabel(cluster("b"), unread="yes")
    hub.create(cluster("c"))
    hub.holds("a", "b c")
    # The proxy lists a write only once it is answered, which can be after the server shows it.
    hub.until(lambda: len(writes(proxy)) >= 7, "its last write")
    assert len(writes(proxy)) == 7
    assert passes(hub) <= 3


def test_each_kind_of_change_is_followed(hub):
    hub.start()
    app = hub.create(placement(predicates=[predicate({"env": "prod"})]))
    hub.condition(SATISFIED, "NoManagedClusterSetBindings")
    hub.create(hubs.binding("team"), team := hubs.cluster_set("team", {"matchLabels": {"t": "1"}}))
    hub.condition(SATISFIED, "AllManagedClusterSetsEmpty")
    hub.create(a := cluster("a", {"t": "1"}, cpu=1), b := cluster("b", {"env": "prod"}, cpu=2))
    hub.condition(SATISFIED, "NoManagedClusterMatched")
    hub.relabel(a, env="prod")
    hub.holds("a")
    hub.change(team, clusterSelector={"labelSelector": {"matchLabels": None}})
    hub.holds("a b")
    hub.change(b, taints=[hubs.taint("down")])
    hub.holds("a")
    hub.change(b, taints=None)
    hub.change(app, numberOfClusters=1, prioritizerPolicy=policy("Exact", ResourceAllocatableCPU=1))
    hub.holds("b")
    hub.report(a, allocatable={"cpu": "3"})
    hub.holds("a")
    hub.change(app, prioritizerPolicy=policy("Exact", **{"load/free": 1}))
    hub.create(hubs.score("b", "load", free=5))
    hub.holds("b")
    hub.change(app, predicates=[predicate(claims={"zone": ["1"]})])
    hub.holds("")
    hub.report(a, clusterClaims=[{"name": "zone", "value": "1"}])
    hub.holds("a")
    hub.change(app, predicates=[predicate(cel=["managedCluster.scores('gpu')[0].value > 0"])])
    hub.holds("")
    hub.create(hubs.score("b", "gpu", count=1))
    hub.holds("b")
    for damage in (
        lambda decision: hub.api.delete(decision),
        lambda decision: hub.relabel(decision, **{f"{GROUP}/placement": None}),
        lambda decision: hub.report(decision, decisions=[]),
    ):
        damage(hub.decisions()[0])
        hub.holds("b")
        hub.until(lambda: len(hub.decisions()[0]["metadata"]["labels"]) == 3, "its labels")
    hub.api.delete(b)
    hub.holds("")
    hub.api.delete(hubs.binding("team"))
    hub.condition(SATISFIED, "NoManagedClusterSetBindings")


def test_tolerations_and_scores_run_out_by_themselves(hub):
    hub.create(*hubs.everything(), cluster("a"), cluster("b"))
    hub.start()
    hub.create(
        hubs.score("b", "load", until=in_seconds(3), free=50),
        cluster("c", {"env": "edge"}, taints=[hubs.taint("down", added=in_seconds(0))]),
        placement(numberOfClusters=1, prioritizerPolicy=policy("Exact", **{"load/free": 1})),
        placement(
            "edge",
            predicates=[predicate({"env": "edge"})],
            tolerations=[{"key": "down", "tolerationSeconds": 3}],
        ),
    )
    hub.holds("b")
    hub.holds("c", name="edge")
    hub.holds("a")
    hub.holds("", name="edge")
    note = hub.event("DecisionUpdate", "Warning")["note"]
    assert note.endswith(": AddOnPlacementScores b/load expired in plugin AddOn/load/free")


def test_one_bad_placement_stops_no_other(hub):
    hundred = list(range(99))
    costly = f"{hundred}.all(x, {hundred}.all(y, managedCluster.metadata.name.matches('.')))"
    hub.create(*hubs.everything(), *(cluster(f"c{n:02}") for n in range(40)))
    disabled = placement("disabled")
    disabled["metadata"]["annotations"] = {f"{GROUP}/experimental-scheduling-disable": "true"}
    hub.create(placement("a-costly-one", predicates=[predicate(cel=[costly])]), disabled)
    hub.create(placement("typo", numberOfClusters="two"), placement("x" * 64))
    app = hub.create(placement(numberOfClusters=1, prioritizerPolicy=policy("Exact")))
    hub.start()
    hub.holds("c00")
    assert "status" not in hub.api.get(placement("a-costly-one"))
    assert "spec.numberOfClusters: expected" in hub.condition(
        MISCONFIGURED, "Misconfigured", "typo"
    )
    assert "63" in hub.condition(MISCONFIGURED, "Misconfigured", "x" * 64)
    hub.api.delete(placement("a-costly-one"))

    hub.change(app, numberOfClusters=-1)
    assert "negative" in hub.condition(MISCONFIGURED, "Misconfigured")
    hub.holds("c00")
    hub.change(app, numberOfClusters=2)
    hub.holds("c00 c01")
    hub.report(cluster("c00"), allocatable={"cpu": "lots"})
    logged(hub.process, "its last version stands")
    hub.change(app, numberOfClusters=3)
    hub.holds("c00 c01 c02")
    hub.change(app, prioritizerPolicy={"mode": "Exactly"})
    hub.holds("")
    assert "status" not in hub.api.get(disabled)


def test_the_gates(hub):
    hub.create(*hubs.everything(), cluster("a", cpu=1), cluster("b", cpu=2), cluster("c", cpu=3))
    by_cpu = policy("Exact", ResourceAllocatableCPU=1)
    hub.start("--feature-gates=SortByScore=true,KeepLastGoodDecision=true")
    app = hub.create(placement(sortBy="Score", scoreRateLimit="2s", prioritizerPolicy=by_cpu))
    first = hub.holds("c b a")["lastScoreUpdateTime"]
    assert [each.get("score") for each in hub.decisions()[0]["status"]["decisions"]] == [
        100,
        None,
        -100,
    ]
    hub.report(cluster("a"), allocatable={"cpu": "9"})
    hub.holds("a c b")
    second = hub.until(
        lambda: {hub.holds("a c b")["lastScoreUpdateTime"]} - {first}, "a time"
    ).pop()
    assert datetime.fromisoformat(second) - datetime.fromisoformat(first) >= timedelta(seconds=2)
    hub.change(app, predicates=[predicate(cel=["1 +"])])
    assert "decisions are kept" in hub.condition(SATISFIED, "NotAllDecisionsScheduled")
    hub.holds("a c b")


def test_a_dry_run_only_logs_and_a_changed_file_stops_it(hub):
    proxy, watched = hub.behind_proxy(), hub.plane.write("watched", "one")
    hub.create(*hubs.everything(), cluster("a"), placement())
    process = hub.start("--dry-run", f"--terminate-on-files={watched}")
    logged(process, 'msg="would write"')
    watched.write_text("two")
    assert process.wait(30) == 0
    assert {request.method for request in proxy.requests} == {"GET"}
