from datetime import datetime
from types import MappingProxyType

import numpy as np
import pytest

import kuberth
from tests.builders import deployment, node, pod, write


def test_schedule_leaves_its_world_as_it_was():
    world = kuberth.load(node("a"), deployment("web", 2, "3"))
    result = kuberth.schedule(world)
    assert [each.node for each in result.decisions] == ["a", None]
    assert result.unplaced == result.decisions[1:]
    assert repr(result) == "<Schedule: 1 of 2 pods placed>"
    assert [p["spec"].get("nodeName") for p in result.world.objects("Pod")] == ["a", None]
    assert kuberth.schedule(world).decisions == result.decisions


def test_a_world_takes_further_changes():
    after = kuberth.schedule(kuberth.load(node("a"), deployment("web", 2, "3"))).world
    grown = kuberth.load(after, node("b"), node("c"), deployment("web", 3, "3"))
    assert [each.node for each in kuberth.schedule(grown).decisions] == ["b", "c"]
    assert len(grown.objects("Deployment.apps")) == 1


@pytest.mark.parametrize("spec", [{}, {"on": "a"}], ids=["scheduled", "pinned"])
def test_a_world_is_saved_and_loaded(tmp_path, spec):
    world = kuberth.load(write(tmp_path / "in.json", node("a"), deployment("web", 2, "3", **spec)))
    world.save(tmp_path / "out.yaml")
    for again in kuberth.load(tmp_path / "out.yaml"), kuberth.load(world):
        assert kuberth.schedule(again).decisions == kuberth.schedule(world).decisions


@pytest.mark.parametrize(
    "source",
    [
        {"apiVersion": "v1", "kind": "List", "items": [node("a")]},
        {"apiVersion": "v1", "kind": "NodeList", "items": [{"metadata": {"name": "a"}}]},
        {"items": [{"kind": "List", "items": [node("a")]}]},
        MappingProxyType(node("a", np.int64(4))),
    ],
)
def test_a_mapping_is_read_as_a_file_is(source):
    assert [each["metadata"]["name"] for each in kuberth.load(source).objects("Node")] == ["a"]


@pytest.mark.parametrize(
    "mapping",
    [
        {},
        {"metadata": {"name": "x"}},
        {"apiVersion": "v1", "kind": "Pod", "metadata": {}},
        {"apiVersion": "v1", "kind": "List", "items": 3},
        {"apiVersion": "v1", "kind": "List", "items": [node("a", "many")]},
        node("a") | {"kind": "node"},
    ],
)
def test_a_bad_mapping_is_refused_as_a_file_is(mapping, tmp_path):
    with pytest.raises(kuberth.InputError) as from_file:
        kuberth.load(write(tmp_path / "x.json", mapping))
    with pytest.raises(kuberth.InputError, match=r"^source 1: ") as from_data:
        kuberth.load(mapping)
    assert str(from_file.value).endswith(str(from_data.value).removeprefix("source 1"))


def _endless():
    mapping = {}
    mapping["spec"] = mapping
    return mapping


@pytest.mark.parametrize(
    ("source", "error"),
    [
        ([node("a")], "expected a path, a mapping or a World, got list"),
        (node("a", object()), "holds a value of type object"),
        (node("\udcff"), ".*surrogates"),
        (_endless(), "is nested too deeply"),
    ],
)
def test_what_no_file_could_hold_is_refused(source, error):
    with pytest.raises(kuberth.InputError, match=f"source 2: {error}"):
        kuberth.load(node("b"), source)


@pytest.mark.parametrize(
    "options",
    [
        {"now": datetime(2026, 1, 1)},
        {"plugins": "module:Class"},
        {"feature_gates": {"PodLevelResources": "false"}},
    ],
)
def test_a_bad_option_is_named(options):
    with pytest.raises(kuberth.InputError, match=f"^{next(iter(options))}: "):
        kuberth.schedule(kuberth.load(node("a")), **options)


def test_warnings_are_python_warnings():
    world = kuberth.load(node("a"), pod("p", tolerations=[{"key": "k", "operator": "Gt"}]))
    with pytest.warns(kuberth.InputWarning, match="Lt and Gt"):
        assert kuberth.explain(world, "Pod/default/p").decision.node is None
