import re

import pytest

import kuberth
from tests.builders import (
    config,
    disable,
    enable,
    node,
    node_term,
    pod,
    profile,
    write,
)

PACK = {"NodeResourcesFit": {"scoringStrategy": {"type": "MostAllocated"}}}
NODES = node("empty"), node("used"), pod("old", "2", "4Gi", on="used")


def places(configured, *manifests):
    result = kuberth.schedule(kuberth.load(*manifests), config=configured)
    return [each.node for each in result.decisions]


def scores(**points):
    world = kuberth.load(node("a"), pod("p", "2", "4Gi"))
    return kuberth.explain(world, "pod/p", config=config(profile(**points))).candidates["a"].scores


def test_each_pod_gets_its_own_profile(tmp_path):
    path = write(tmp_path / "c.json", config(profile("default-scheduler"), profile("pack", PACK)))
    pods = pod("p", "1", "2Gi"), pod("q", "1", "2Gi", schedulerName="pack")
    assert places(path, *NODES, *pods) == ["empty", "used"]


def test_an_unknown_scheduler_name_gets_the_first_profile_and_one_warning():
    pods = [pod(name, "1", "2Gi", schedulerName="other") for name in "pq"]
    with pytest.warns(kuberth.InputWarning, match="no profile is named other") as warned:
        assert places(config(profile("pack", PACK), profile("x")), *NODES, *pods) == ["used"] * 2
    assert len(warned) == 1


@pytest.mark.parametrize(
    ("points", "weight"),
    [
        ({}, 3),
        ({"score": enable(TaintToleration=7)}, 7),
        ({"multiPoint": enable(TaintToleration=5)}, 5),
        ({"multiPoint": enable(TaintToleration=5), "score": enable(TaintToleration=7)}, 7),
        ({"score": enable("TaintToleration")}, 1),
    ],
)
def test_weights(points, weight):
    assert scores(**points)["TaintToleration"] == 100 * weight


def test_disabling_scores():
    assert scores().keys() - scores(score=disable("ImageLocality")).keys() == {"ImageLocality"}
    assert scores(score=disable("*") | enable(NodeResourcesFit=2)) == {"NodeResourcesFit": 100}


@pytest.mark.parametrize("point", ["filter", "multiPoint"])
def test_disabling_a_filter(point):
    world = node("a", taints=["k:NoSchedule"]), pod("p")
    assert places(config(), *world) == [None]
    assert places(config(profile(**{point: disable("TaintToleration")})), *world) == ["a"]


def test_disabling_preemption():
    world = node("a"), pod("low", "3", on="a"), pod("high", "3", priority=9)
    assert places(config(profile(postFilter=disable("DefaultPreemption"))), *world) == [None]


def test_arguments_reach_filters():
    terms = {"nodeSelectorTerms": [node_term("pool", "In", "x")]}
    args = {
        "NodeAffinity": {
            "addedAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}
        },
        "NodeResourcesFit": {"ignoredResourceGroups": ["example.com"]},
    }
    world = node("a"), node("b", labels={"pool": "x"}), pod("p", asks={"example.com/dongle": "1"})
    assert places(config(profile(args=args)), *world) == ["b"]


def test_every_node_is_scored_whatever_the_percentage():
    nodes = [node(f"n{i:03}") for i in range(300)] + [node("z", "64", "128Gi")]
    assert places(config(percentageOfNodesToScore=1), *nodes, pod("p", "1", "2Gi")) == ["z"]


def test_a_profile_with_an_unknown_plugin_places_nothing():
    both = config(profile("default-scheduler"), profile("gang", permit=enable("Trimaran")))
    with pytest.warns(kuberth.InputWarning, match="Trimaran"):
        assert places(both, node("a"), pod("p"), pod("q", schedulerName="gang")) == ["a", None]


@pytest.mark.parametrize(
    ("written", "warning"),
    [
        (profile(score=disable("ImageLocalty")), "there is no plugin ImageLocalty"),
        (profile(args={"Other": {}}), "no plugin Other is enabled"),
    ],
)
def test_what_has_no_effect_gets_a_warning(written, warning):
    with pytest.warns(kuberth.InputWarning, match=warning):
        places(config(written), node("a"))


@pytest.mark.parametrize(
    ("written", "field"),
    [
        (config(apiVersion="kubescheduler.config.k8s.io/v1beta3"), "apiVersion"),
        (config(profile=[]), "profile"),
        (config(percentageOfNodesToScore=101), "percentageOfNodesToScore"),
        (config(profile("a"), profile("a")), "schedulerName is repeated"),
        (config(profile("a"), profile()), "profiles[1]"),
        (config(profile(scores={})), "scores"),
        (config(profile(score=enable(ImageLocality=-1))), "score.enabled[0].weight"),
        (config(profile(score=enable("NodePorts"))), "NodePorts is not a score plugin"),
        (config(profile(filter=enable("NodePorts", "NodePorts"))), "listed twice"),
        (config(profile(args={"NodeResourcesFit": {"strategy": {}}})), "pluginConfig[0].args"),
        (
            config(profile(args={"NodeResourcesFit": {"scoringStrategy": {"type": "Most"}}})),
            "scoringStrategy.type",
        ),
    ],
)
def test_an_error_names_the_file_and_the_field(tmp_path, written, field):
    path = write(tmp_path / "scheduler.json", written)
    with pytest.raises(kuberth.InputError, match=f"scheduler.json: .*{re.escape(field)}"):
        places(path, node("a"))


@pytest.mark.parametrize(
    ("point", "plugin", "partner"),
    [
        ("queueSort", "PrioritySort", None),
        ("preFilter", "NodeResourcesFit", "filter"),
        ("preScore", "PodTopologySpread", "score"),
        ("preBind", "VolumeBinding", "reserve"),
    ],
)
def test_a_stage_that_cannot_be_disabled_alone_gets_a_warning(point, plugin, partner):
    world, off = kuberth.load(node("a"), pod("p")), {point: disable(plugin)}
    with pytest.warns(kuberth.InputWarning, match=f"{point}.disabled: {plugin} runs all the same"):
        kuberth.schedule(world, config=config(profile(**off)))
    if partner:  # Any warning would fail the test.
        kuberth.schedule(world, config=config(profile(**off, **{partner: disable(plugin)})))
