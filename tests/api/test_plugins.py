import re
import sys

import numpy as np
import pytest

import kuberth
from kuberth import PodPlugin, Reject
from tests.builders import (
    ZONE,
    config,
    deployment,
    disable,
    enable,
    near,
    node,
    pod,
    pod_term,
    profile,
)

NODES = node("a", labels={"tier": "gold"}), node("b", "8")
SOURCE = """\
import kuberth

class Avoid(kuberth.PodPlugin):
    def filter(self, pod, nodes):
        yield kuberth.Reject(nodes.has_label("tier"), "node(s) had a tier")
"""


def plugin(**members):
    return type("Mine", (PodPlugin,), members)


def decide(plugins, *manifests, **options):
    return kuberth.schedule(kuberth.load(*NODES, *manifests), plugins=plugins, **options).decisions


def places(*arguments, **options):
    return [each.node for each in decide(*arguments, **options)]


def test_a_filter_gives_its_reason():
    [decision] = decide([plugin(filter=lambda *_: [Reject(True, "node(s) were shy")])], pod("p"))
    assert decision.message.startswith("0/2 nodes are available: 2 node(s) were shy.")


def test_what_a_plugin_sees():
    seen = []

    def look(self, pod, nodes):
        seen.append((pod.namespace, pod.name, pod.labels, pod.annotations, pod.priority))
        seen.append((pod.requests["cpu"], pod.manifest["kind"], len(nodes), nodes.names))
        seen.append([each["metadata"]["name"] for each in nodes.objects("Node")])
        columns = nodes.label("tier"), nodes.has_label("tier", "gold"), nodes.allocatable("cpu")
        columns += nodes.free("cpu"), nodes.count_pods({"x": "y"}), nodes.count_pods({}, "other")
        seen.append([column.tolist() for column in columns])

    subject = pod("p", "500m", labels={"k": "v"}, meta={"annotations": {"n": "1"}}, priority=7)
    decide([plugin(filter=look)], pod("old", "1", on="b", labels={"x": "y"}), subject)
    assert seen[:4] == [
        ("default", "p", {"k": "v"}, {"n": "1"}, 7),
        (500, "Pod", 2, ("a", "b")),
        ["a", "b"],
        [["gold", ""], [True, False], [4000, 8000], [4000, 7000], [0, 1], [0, 0]],
    ]


@pytest.mark.parametrize("method", ["filter", "score"])
def test_pods_that_look_alike_are_each_asked_about(method):
    def wanted(pod, nodes):
        return np.array(nodes.names) == pod.annotations["on"]

    methods = {
        "filter": lambda self, pod, nodes: [Reject(~wanted(pod, nodes), "no")],
        "score": lambda self, pod, nodes: 100 * wanted(pod, nodes),
    }
    wishes = list("aababbbaabab")
    pods = [pod(f"p{i}", meta={"annotations": {"on": on}}) for i, on in enumerate(wishes)]
    assert places([plugin(**{method: methods[method]})], *pods) == wishes


@pytest.mark.parametrize(("reads", "calls"), [("allocatable", 1), ("free", 10)])
def test_a_cache_key_shares_answers_that_do_not_depend_on_other_pods(reads, calls):
    asked = []

    def check(self, pod, nodes):
        asked.append(pod.name)
        yield Reject(getattr(nodes, reads)("cpu") < 5000, "small")

    mine = plugin(filter=check, cache_key=lambda self, pod: pod.namespace)
    assert places([mine], deployment("web", 10)) == ["b"] * 10
    assert len(asked) == calls


@pytest.mark.parametrize(("helps", "victims"), [(True, ("default/loud",)), (False, ())])
def test_preemption_sees_a_plugins_filter_without_the_victims(helps, victims):
    def check(self, pod, nodes):
        yield Reject(nodes.count_pods({"loud": "yes"}) > 0, "noisy", helps)
        yield Reject(nodes.has_label("tier"), "tiered")

    running = pod("loud", on="b", labels={"loud": "yes"}), pod("quiet", on="b")
    assert decide([plugin(filter=check)], *running, pod("p", priority=9))[0].victims == victims


@pytest.mark.parametrize(
    ("points", "score"),
    [({}, 120), ({"score": enable(Mine=2)}, 80), ({"score": disable("Mine")}, None)],
)
def test_configuration_gives_arguments_and_weights(points, score):
    mine = plugin(weight=3, score=lambda self, pod, nodes: self.args["points"])
    written = config(profile(args={"Mine": {"points": 40.9}}, **points))
    world = kuberth.load(*NODES, pod("p"))
    explanation = kuberth.explain(world, "pod/p", plugins=[mine], config=written)
    assert explanation.candidates["a"].scores.get("Mine") == score


def test_offline_it_reserves_and_never_binds():
    calls = []

    def hook(name):
        return lambda self, pod, node: calls.append((name, pod.name, node))

    mine = plugin(**{name: hook(name) for name in ("reserve", "pre_bind", "bind", "post_bind")})
    decide([mine], pod("p", "6"), pod("q", "3"), pod("r", "9"))
    assert calls == [("reserve", "p", "b"), ("reserve", "q", "a")]


def test_a_pod_that_loses_its_place_is_unreserved():
    lost = []
    mine = plugin(unreserve=lambda self, pod, node: lost.append((pod.name, node)))
    follower = pod("follower", "6", priority=9, affinity=near(pod_term(ZONE, "db")))
    zone = node("a", zone="z"), node("b", "8", zone="z")
    db = pod("db", "4", labels={"app": "db"})
    decisions = decide([mine], *zone, follower, pod("filler", "5"), db)
    assert {each.name: each.node for each in decisions}["follower"] == "b"
    assert lost == [("filler", "b")]


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """A package whose entry point Tiers names the class Avoid, in the working folder."""
    (tmp_path / "tiers.py").write_text(SOURCE)
    (info := tmp_path / "tiers-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: tiers\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[kuberth.plugins]\nTiers = tiers:Avoid\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    yield
    sys.modules.pop("tiers", None)


@pytest.mark.usefixtures("installed")
@pytest.mark.parametrize(
    ("plugins", "written", "place"),
    [
        (["tiers:Avoid"], None, "b"),
        (["tiers.py:Avoid", "tiers.py:Avoid"], None, "b"),
        (["Tiers"], None, "b"),
        ([], config(profile(filter=enable("Tiers"))), "b"),
        ([], None, "a"),
    ],
)
def test_a_plugin_runs_only_when_it_is_named(plugins, written, place):
    assert places(plugins, node("b", "1"), pod("p"), config=written) == [place]


@pytest.mark.parametrize(
    ("plugins", "error"),
    [
        (["Absent"], "no installed package has that entry point"),
        (["absent.py:X"], "FileNotFoundError"),
        (["json:Absent"], "AttributeError"),
        (["json:JSONDecoder"], "expected a class that extends kuberth.PodPlugin"),
        ([type("NodePorts", (PodPlugin,), {})], "a built-in plugin has that name"),
        ([plugin(), plugin()], "two plugins have that name"),
        ([plugin()], "defines none of filter, score"),
        ([plugin(score=max, kinds="Pool")], "kinds: expected a list"),
        ([plugin(score=max, kinds=[1])], "expected a string"),
        ([plugin(score=max, weight=0)], "weight: "),
        ([plugin(score=max, __init__=lambda self, args: args["x"])], "KeyError: 'x'"),
        ([plugin(filter=lambda *_: 1 / 0)], f"filter for default/p: {__file__}:"),
        ([plugin(filter=lambda *_: sys.exit(0))], "SystemExit"),
        ([plugin(filter=lambda *_: [True])], "it must yield kuberth.Reject"),
        ([plugin(filter=lambda *_: [Reject([0, 1], "r")])], "must hold booleans"),
        ([plugin(filter=lambda *_: [Reject([True], "r")])], "one value for each of 2 nodes"),
        ([plugin(filter=lambda _, pod, nodes: nodes.objects("Secret"))], "plugin's kinds"),
        ([plugin(score=lambda *_: [0, 101])], "scores must be from 0 to 100"),
        ([plugin(score=lambda *_: None)], "scores must be from 0 to 100"),
        ([plugin(reserve=lambda *_: 1 / 0)], "reserve for default/p"),
    ],
)
def test_a_faulty_plugin_is_named(plugins, error):
    with pytest.raises(kuberth.InputError, match=f"plugin .*{re.escape(error)}"):
        decide(plugins, pod("p"))
