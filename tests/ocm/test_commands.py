import json
import re

import pytest

from kuberth.cel.program import Program
from kuberth.ocm.hub import VIEWS
from kuberth.ocm.settings import GATES
from kuberth.planning.fleets.table import FLEET_OF
from tests.ocm import hubs
from tests.ocm.hubs import GROUP, cluster, placement, predicate

HUB = *hubs.everything(), cluster("a"), cluster("b")
PLUGIN = """
from kuberth import ClusterPlugin
class Last(ClusterPlugin):
    def score(self, subject, clusters):
        return [-100, 1 / (subject.name != "fatal")]
"""


def clusters_in(result):
    return {
        entry["name"]: [
            c for g in entry["decision"]["groups"] for d in g["decisions"].values() for c in d
        ]
        for entry in result.data["decisions"]
    }


def test_the_table_of_fleets_has_every_kind_and_gate():
    fleet = FLEET_OF[next(iter(VIEWS))]
    assert (set(fleet.kinds), set(fleet.gates)) == (set(VIEWS), set(GATES))


def test_each_sees_the_earlier_ones_and_a_saved_hub_is_settled(run, tmp_path):
    saved, again = tmp_path / "saved.json", tmp_path / "again.json"
    world = *HUB, hubs.decision("two", "gone", number=5)
    world += tuple(placement(name, numberOfClusters=1) for name in ("one", "two"))
    result = run("schedule", "-o", "json", "--save", saved, *world)
    assert clusters_in(result) == {"one": ["a"], "two": ["b"]}
    items = {each["metadata"]["name"]: each for each in json.loads(saved.read_text())["items"]}
    assert items["two-decision-1"]["status"]["decisions"] == [{"clusterName": "b", "reason": ""}]
    assert "two-decision-5" not in items
    assert items["one"]["status"]["numberOfSelectedClusters"] == 1
    assert run("schedule", "-f", saved, "--save", again).err == ""
    assert json.loads(again.read_text()) == json.loads(saved.read_text())
    after = run("explain", "--after-schedule", "placement/default/two", *world)
    assert after.out.startswith("Placement default/two stays on b.")


def test_a_manifest_gets_what_the_hub_would_add(run):
    down = cluster("down", taints=[hubs.taint("k", added=None)])
    world = hubs.cluster_set("default"), hubs.binding("default"), down
    patient = placement(tolerations=[{"key": "k", "tolerationSeconds": 1}])
    assert clusters_in(run("schedule", "-o", "json", *world, patient)) == {"app": ["down"]}


def with_cel(**expressions):
    return [placement(n, predicates=[predicate(cel=[e])]) for n, e in expressions.items()]


def test_a_snapshot_keeps_what_cel_names_and_no_other_annotation(run, tmp_path):
    path, notes = tmp_path / "snapshot.json", "managedCluster.metadata.annotations"
    applied = "kubectl.kubernetes.io/last-applied-configuration"
    blue, plain = cluster("blue", version="v1"), cluster("plain")
    blue["metadata"]["annotations"] = {"team": "blue", "x.io/on": "", "token": "hush"}
    plain["metadata"]["annotations"] = {applied: '{"hush": 1}'}
    other = hubs.binding("all")
    other["metadata"]["annotations"] = {"team": "hush"}
    named = with_cel(
        version="managedCluster.status.version.kubernetes == 'v1'",
        team=f"{notes}.team == 'blue'",
        off=f"!('x.io/on' in {notes})",
        broken=f"{notes}.token ==",
    )
    world = *HUB, other, blue, plain, *named
    expected = {"version": ["blue"], "team": ["blue"], "off": ["plain"], "broken": []}
    assert clusters_in(run("schedule", "-o", "json", *world)) == expected
    assert run("snapshot", path, *world, *with_cel(spy=f"'{applied}' in {notes}")).status == 0
    assert "hush" not in path.read_text()

    later = with_cel(token=f"has({notes}.token)", whole=f"size({notes}) > 9")
    result = run("schedule", "-o", "json", "-f", path, *later)
    assert expected.items() <= clusters_in(result).items()
    assert re.findall(r"default/(\w+): CEL reads", result.err) == ["spy", "token", "whole"]
    assert "CEL reads" not in run("schedule", *world, *later).err


@pytest.mark.parametrize("is_over", [True, False])
def test_a_costly_expression_is_cut_short_and_says_so(run, monkeypatch, is_over):
    costs, real = [], Program.evaluate
    monkeypatch.setattr(Program, "evaluate", lambda *a: costs.append(real(*a)) or costs[-1])
    costly = f"['{'a' * 999}']" + ".map(a, a+a+a+a)" * (9 if is_over else 6) + ".size() == 0"
    clusters = [cluster(f"c{n:02}") for n in range(60)]
    placements = with_cel(
        costly=f"managedCluster.metadata.name == 'c59' || {costly}",
        cheap="managedCluster.metadata.name == 'c30'",
    )
    result = run("schedule", "-o", "json", *HUB, *clusters, *placements)
    assert clusters_in(result) == {"costly": ["c59"], "cheap": ["c30"]}
    assert re.findall(r"default/(\w+): .* cut short", result.err) == ["costly"]
    assert sum(each.cost > 100_000 for each in costs) in ([3] if is_over else range(20, 40))


@pytest.mark.parametrize(
    ("spec", "status", "said"),
    [
        ({"numberOfClusters": "2"}, 2, "Placement default/app: spec.numberOfClusters: expected"),
        ({"prioritizerPolicy": hubs.policy(Steady=11)}, 2, "weight: must be from -10 to 10"),
        ({"numberOfCluster": 1}, 0, "unknown field, ignored; did you mean numberOfClusters?"),
        ({"predicates": [{"labelSelector": {}}]}, 0, "spec.predicates[0].labelSelector: unknown"),
        ({"numberOfClusters": -1}, 1, "numberOfClusters must not be negative"),
        ({"sortBy": "Score"}, 0, "--feature-gates SortByScore=true"),
        ({"numberOfClusters": 3}, 1, ""),
    ],
)
def test_mistakes(run, spec, status, said):
    result = run("schedule", "--check", *HUB, placement(**spec))
    assert result.status == status
    assert said in result.err


def test_a_disabled_placement_is_left_alone(run):
    disabled = placement()
    disabled["metadata"]["annotations"] = {f"{GROUP}/experimental-scheduling-disable": "true"}
    result = run("schedule", "-o", "json", *HUB, disabled)
    assert (clusters_in(result), "is left as it is" in result.err) == ({}, True)


def test_a_plugins_score_is_a_prioritizer(run, tmp_path):
    (path := tmp_path / "last.py").write_text(PLUGIN)
    policies = {"default": None, "exact": hubs.policy("Exact"), "negated": hubs.policy(Last=-5)}
    world = [placement(n, numberOfClusters=1, prioritizerPolicy=p) for n, p in policies.items()]
    command = "schedule", "-o", "json", "--plugin", f"{path}:Last", *HUB
    assert clusters_in(run(*command, *world)) == {
        "default": ["b"],
        "exact": ["a"],
        "negated": ["a"],
    }
    failed = run(*command, placement("fatal"))
    assert (failed.status, "last.py:5: ZeroDivisionError" in failed.err) == (2, True)
